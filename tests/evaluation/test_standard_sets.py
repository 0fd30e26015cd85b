"""The standard sets: fetched once from a loopback server, or found in the cache."""

import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from wordvane import Vectors, WordvaneError, compare, evaluate
from wordvane.evaluation import standard

VECTORS = Vectors(["cat", "dog", "sun"], [[1, 0], [1, 1], [0, 1]])
PAIRS = b"cat dog 8\ncat sun 1\n"


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            self.send_response(served.status)
            self.end_headers()
            self.wfile.write(served.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.status, served.body = [], 200, PAIRS
        thread = threading.Thread(target=served.serve_forever, args=(0.01,))
        thread.start()
        tiny = standard.Standard("Tiny", "tiny.txt", "owner/pairs.txt", hashlib.sha256(PAIRS).hexdigest())
        monkeypatch.setattr(standard, "SETS", (tiny,))
        monkeypatch.setattr(standard, "ADDRESS", f"http://127.0.0.1:{served.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        served.shutdown()
        thread.join()


def test_a_set_is_fetched_once_and_again_if_it_changes(server, sets_folder, capsys):
    assert [(score.name, score.scored) for score in evaluate(VECTORS)] == [("Tiny", 2)]
    assert capsys.readouterr().err == f"Fetching Tiny into {sets_folder}\n"
    evaluate(VECTORS)
    assert server.requests == ["/owner/pairs.txt"]
    (sets_folder / "tiny.txt").write_bytes(PAIRS[:10])
    assert evaluate(VECTORS)[0].scored == 2
    assert len(server.requests) == 2


@pytest.mark.parametrize(("status", "body", "cause"), [(200, b"<html>", "wrong checksum"), (404, b"", "answered 404")])
def test_a_bad_download_is_not_kept(server, sets_folder, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(WordvaneError, match=cause):
        evaluate(VECTORS)
    assert not list(sets_folder.iterdir())


def test_offline_the_message_says_where_to_put_which_file(cli, server, sets_folder, tmp_path):
    server.RequestHandlerClass.do_GET = lambda _: None  # hangs up without an answer
    VECTORS.save(tmp_path / "model")
    outcome = cli("evaluate", tmp_path / "model")
    assert outcome.failed
    for part in ("no connection", str(sets_folder), "tiny.txt from http://127.0.0.1", "WORDVANE_SETS"):
        assert part in outcome.err
    (sets_folder / "tiny.txt").write_bytes(PAIRS)
    assert "Tiny" in cli("evaluate", tmp_path / "model").out


def test_own_sets_replace_the_standard_ones_unless_both_are_asked_for(server, write):
    own = write(PAIRS.decode())
    assert [score.name for score in evaluate(VECTORS, own)] == ["set.txt"]
    assert not server.requests
    assert [score.name for score in evaluate(VECTORS, own, standard=True)] == ["Tiny", "set.txt"]


def test_compare_fetches_them_only_for_english_and_goes_on_without(server, capsys):
    assert not compare([VECTORS, VECTORS]).entries[0].scores
    assert not server.requests
    english = Vectors([*VECTORS, *standard._EVERYDAY], np.random.default_rng(0).normal(size=(15, 4)))
    server.status = 404
    assert not compare([english, english]).entries[0].scores
    assert "Comparing without scores. Cannot fetch Tiny" in capsys.readouterr().err
    with pytest.raises(WordvaneError, match="Cannot fetch"):
        compare([english, english], standard=True)
    server.status = 200
    assert list(compare([english, english]).entries[0].scores) == ["Tiny"]


def test_the_real_files_have_the_checksums_and_sizes(data, sets_folder):
    sets_folder.mkdir()
    for known in standard.SETS:
        shutil.copyfile(data / "eval" / known.file, sets_folder / known.file)
    scores = evaluate(VECTORS)
    assert [score.cases for score in scores] == [19_544, 353, 999, 3000, 2034]
    assert (scores[0].semantic.cases, scores[0].syntactic.cases, len(scores[0].sections)) == (8869, 10_675, 14)
