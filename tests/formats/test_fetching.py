"""Pretrained vectors by name, from a loopback server."""

import gzip
import hashlib
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from support import disk_with_room_for

import wordvane
from wordvane import WordvaneError
from wordvane.formats import catalogue
from wordvane.storage import temporary_beside

WORDS = ["cat", "\x85", "<user>", "кот_NOUN", "/c/en/dog"]
TEXT = "5 2\n" + "".join(f"{word} {row}.5 1.0\n" for row, word in enumerate(WORDS))
BODY = gzip.compress(TEXT.encode())
TINY = catalogue.Pretrained("tiny-2", 5, 2, len(BODY), hashlib.md5(BODY).hexdigest(), "Made up", "CC0", "Nobody")
REAL = wordvane.list_pretrained()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDVANE_VECTORS", str(tmp_path / "vectors"))
    return tmp_path / "vectors"


@pytest.fixture(autouse=True)
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            self.send_response(served.status)
            self.send_header("Content-Length", str(served.length or len(served.body)))
            self.end_headers()
            self.wfile.write(served.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.status, served.body, served.length = [], 200, BODY, None
        thread = threading.Thread(target=served.serve_forever, args=(0.01,))
        thread.start()
        monkeypatch.setattr(catalogue, "ADDRESS", f"http://127.0.0.1:{served.server_port}/")
        monkeypatch.setitem(catalogue.CATALOGUE, TINY.name, TINY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        served.shutdown()
        thread.join()


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_vectors_are_downloaded_and_converted_once(server, cache, capsys):
    events = []
    first = wordvane.fetch("tiny-2", progress=events.append)
    assert (first.words, first["\x85"].tolist()) == (WORDS, [1.5, 1])
    assert "Licence: CC0. Credit: Nobody" in events[0].stage
    assert [event.done for event in events if event.stage == "Downloading"] == [0, len(BODY)]
    assert names_in(cache) == ["tiny-2.safetensors"]
    again = wordvane.fetch("tiny-2")
    np.testing.assert_array_equal(again.matrix, first.matrix)
    assert again.mapped
    assert server.requests == ["/tiny-2/tiny-2.gz"]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": BODY[:-1] + b"x"}, "wrong checksum"),
        ({"body": BODY[:20], "length": len(BODY)}, "broke off|wrong checksum"),
        ({"body": BODY * 50}, "sends more than"),
        ({"status": 404}, "answered 404"),
    ],
)
def test_a_broken_download_leaves_nothing(server, cache, fault, cause):
    vars(server).update(fault)
    with pytest.raises(WordvaneError, match=rf"({cause}).*download http://127\S+tiny-2.gz in another way"):
        wordvane.fetch("tiny-2")
    assert names_in(cache) == []


def test_a_disk_that_fills_during_the_download_or_the_conversion(server, cache):
    with disk_with_room_for(20), pytest.raises(WordvaneError, match=r"Cannot fetch.*File too large"):
        wordvane.fetch("tiny-2", progress=False)
    assert names_in(cache) == []
    with disk_with_room_for(200), pytest.raises(WordvaneError, match=r"File too large.*download is kept"):
        wordvane.fetch("tiny-2", progress=False)
    assert names_in(cache) == ["tiny-2.gz"]
    assert wordvane.fetch("tiny-2").words == WORDS
    assert len(server.requests) == 2


def test_an_interrupted_download_leaves_nothing(cache):
    def interrupt(event):
        if event.stage == "Downloading" and event.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wordvane.fetch("tiny-2", progress=interrupt)
    assert names_in(cache) == []


def test_a_copy_that_was_put_in_the_folder_is_checked_used_and_kept(server, tmp_path):
    server.status, folder = 404, tmp_path / "own"
    folder.mkdir()
    (folder / "tiny-2.gz").write_bytes(BODY[:-1])
    with pytest.raises(WordvaneError, match="the copy there has the wrong checksum"):
        wordvane.fetch("tiny-2", folder=folder)
    (folder / "tiny-2.gz").write_bytes(BODY)
    assert wordvane.fetch("tiny-2", folder=folder).words == WORDS
    assert (len(server.requests), names_in(folder)) == (1, ["tiny-2.gz", "tiny-2.safetensors"])


def test_a_sound_download_outlives_a_failed_conversion(server):
    def run_out(event):
        if event.stage == "Loading":
            raise MemoryError

    with pytest.raises(WordvaneError, match=r"not enough memory.*download is kept"):
        wordvane.fetch("tiny-2", progress=run_out)
    assert wordvane.fetch("tiny-2").words == WORDS
    assert len(server.requests) == 1


def test_several_fetches_at_once(cache):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda name: wordvane.fetch(name, progress=False).words, ["tiny-2"] * 3)) == [WORDS] * 3
    assert names_in(cache) == ["tiny-2.safetensors"]


def test_what_a_killed_fetch_left_is_removed_but_not_a_slow_download(cache):
    cache.mkdir()
    (left := temporary_beside(cache / "tiny-2.gz")).mkdir()
    os.utime(left, (0, 0))

    def another_fetch_starts(event):
        if event.stage == "Downloading" and event.done:
            os.utime(next(cache.iterdir()), (0, 0))  # as if the download had taken long
        elif event.stage == "Loading":
            temporary_beside(cache / "tiny-2.gz")
            assert len(names_in(cache)) == 1

    assert wordvane.fetch("tiny-2", progress=another_fetch_starts).words == WORDS
    assert names_in(cache) == ["tiny-2.safetensors"]


def test_a_damaged_file_says_how_to_get_a_new_one(cache):
    wordvane.fetch("tiny-2")
    (cache / "tiny-2.safetensors").write_bytes(b"")
    with pytest.raises(WordvaneError, match="If you delete that file"):
        wordvane.fetch("tiny-2")


def test_mistakes_are_refused_before_any_request(server, monkeypatch, tmp_path):
    with pytest.raises(WordvaneError, match=r"Choose among: glove-twitter-25, .*glove-twitter-200\. "):
        wordvane.fetch("GloVe-twitter")
    with pytest.raises(WordvaneError, match="no pretrained vectors named"):
        wordvane.fetch("../tiny-2")
    (tmp_path / "file").touch()
    with pytest.raises(WordvaneError, match="Cannot write"):
        wordvane.fetch("tiny-2", folder=tmp_path / "file")
    monkeypatch.setitem(catalogue.CATALOGUE, "huge", TINY._replace(name="huge", size=10**20))
    with pytest.raises(WordvaneError, match="MB free"):
        wordvane.fetch("huge")
    with pytest.raises(WordvaneError, match=r'never downloads.*wordvane\.fetch\("tiny-2"\)'):
        wordvane.load("tiny-2")
    assert not server.requests


def test_a_file_that_has_such_a_name_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tiny-2").write_bytes(BODY)
    assert wordvane.load("tiny-2").words == WORDS


def test_the_command_lists_and_prints_a_path_for_other_commands(cli, server):
    listing = cli("fetch").out
    assert re.search(r"glove-wiki-gigaword-100 +400,000 +100 +134 MB +PDDL\n", listing)
    assert "Credit: Stanford NLP" in listing
    assert not server.requests
    fetched = cli("fetch", "tiny-2")
    assert "Downloading" in fetched.err
    assert "<user>" in cli("similar", fetched.out.strip(), "cat").out
    paths = {entry["name"]: entry["path"] for entry in json.loads(cli("fetch", "--json").out) if entry["path"]}
    assert paths == {"tiny-2": fetched.out.strip()}
    assert json.loads(cli("fetch", "tiny-2", "--json").out)["path"] == paths["tiny-2"]


def test_the_manual_lists_the_catalogue():
    manual = (Path(__file__).parents[2] / "docs/pretrained.md").read_text("utf-8")
    assert len({entry.md5 for entry in REAL if re.fullmatch("[0-9a-f]{32}", entry.md5)}) == 12
    for entry in REAL:
        assert f"| `{entry.name}` | {entry.words:,} | {entry.size / 1e6:,.0f} MB |" in manual
