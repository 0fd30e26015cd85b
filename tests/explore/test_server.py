import json
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest

import wordvane
from wordvane import Vectors, WordvaneError
from wordvane.explore.server import Server


def request(url, path, method="GET", headers=()):
    """Send a request, with the token of `url` in a cookie as a browser would."""
    parts = urlsplit(url)
    cookie = {"Cookie": parts.query.replace("token", f"wordvane-{parts.port}")} if parts.query else {}
    with closing(HTTPConnection(parts.netloc, timeout=30)) as connection:
        connection.request(method, path, headers=cookie | dict(headers))
        response = connection.getresponse()
        response.body = response.read()
        return response


def ask(url, question, *words):
    return json.loads(request(url, f"/api/{question}?{urlencode({'word': words}, doseq=True)}").body)


def ranking(panel):
    return [(record["word"], record["score"]) for record in panel["found"]]


def test_answers_are_the_librarys(serve, model_file):
    url, model = serve(model_file), wordvane.load(model_file)
    assert ask(url, "models") == [{"name": "planted", "facts": model.describe()}]
    assert ranking(*ask(url, "view", " G0w1 ")["panels"]) == model.most_similar("g0w1", topn=120)
    question = ("g0w1", "g1w1", "g0w2")
    assert ranking(*ask(url, "view", *question)["panels"]) == model.analogy(*question, topn=30)
    assert [record["count"] for record in ask(url, "view")["panels"][0]["found"]] == model.counts.tolist()
    assert ask(url, "view", "g0w1", "g0w11", "g0w2")["panels"] == [{"unknown": "g0w11"}]
    assert ask(url, "spellings", "g0w11")[0] == [
        {"word": word, "title": None} for word in model.nearest_spellings("g0w11")
    ]


def test_any_word_survives_the_trip(serve, awkward):
    url = serve([awkward, Vectors([2**62 + 1, -7], np.eye(2))])
    for word in awkward.words:
        assert ask(url, "view", word)["panels"][0]["asked"][0]["word"] == word
    assert ranking(ask(url, "view", "-7")["panels"][1]) == [(str(2**62 + 1), 0)]


def test_a_model_of_one_word(serve):
    url = serve(Vectors(["\udc80only"], [[0]]))
    assert ranking(*ask(url, "view")["panels"]) == [("\udc80only", None)]
    assert ask(serve(Vectors(["a"], [[1]])), "view", *"aaa")["panels"][0]["found"] == []


def test_only_its_own_host_and_page_are_answered(serve, awkward):
    url = serve(awkward)
    assert urlsplit(url).hostname == "127.0.0.1"
    for path in ("/", "/api/models"):
        assert request(url, path, headers={"Host": f"localhost:{urlsplit(url).port}"}).status == 200
        for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80", ""):
            assert request(url, path, headers={"Host": host}).status == 400
    assert request(url, "/api/models", headers={"Sec-Fetch-Site": "cross-site"}).status == 403
    assert "default-src 'self'" in request(url, "/").getheader("Content-Security-Policy")


def test_nothing_is_answered_without_the_token(serve, awkward):
    (url, token), (_, another) = (serve(awkward).split("?token=") for _ in range(2))
    for path in ("/", "/app.js", "/api/models", "/api/view", "/api/complete?word=a", "/api/spellings?word=a"):
        refused = request(url, path)
        assert (refused.status, b"Open the full address" in refused.body) == (403, True)
    for wrong in ("", another, token[:-1], "%C3%A9"):
        assert request(url, f"/?token={wrong}").status == request(f"{url}?token={wrong}", "/api/view").status == 403
    assert request(url, f"/api/view?token={token}").status == 200


def test_the_token_moves_to_a_cookie_named_for_the_port(serve, awkward):
    url, token = serve(awkward).split("?token=")
    for port in (urlsplit(url).port, 9000):  # the second as if it were forwarded
        host = {"Host": f"localhost:{port}"}
        first = request(url, f"/?token={token}", headers=host)
        cookie, *attributes = first.getheader("Set-Cookie").split("; ")
        assert (first.status, first.getheader("Location"), cookie) == (303, "./", f"wordvane-{port}={token}")
        assert "HttpOnly" in attributes
        assert request(url, "/api/view", headers=host | {"Cookie": cookie}).status == 200


def test_requests_are_bounded(serve, awkward):
    url = serve(awkward)
    assert "at most 1,000" in ask(url, "view", "9" * 1001)["error"]
    assert "0 or 1 or 3" in ask(url, "view", *"abcd")["error"]
    assert request(url, "/api/view", "POST").status == 405
    assert request(url, "/../server.py").status == 404
    assert request(url, "/app.js").getheader("Content-Type").startswith("text/javascript")


def test_mistakes(awkward, cli, model_file):
    with pytest.raises(WordvaneError, match="one or two models"):
        Server([awkward] * 3)
    with pytest.raises(WordvaneError, match="labels must be a dict"):
        Server(awkward, labels="movies.csv")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "Choose another port" in cli("explore", model_file, "--port", busy.getsockname()[1]).err
    assert "at most 65,535" in cli("explore", model_file, "--port", 70000).err


def test_a_busy_usual_port_is_passed_over(awkward, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        monkeypatch.setattr("wordvane.explore.server.USUAL_PORTS", [busy.getsockname()[1], 0])
        server = Server(awkward)
        assert urlsplit(server.url).port != busy.getsockname()[1]
    server.stop()
    server.run()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_and_stops_at_ctrl_c(model_file, tmp_path):
    (titles := tmp_path / "titles.csv").write_text(
        "id,title\n" + "".join(f"{word},Film {word}\n" for word in wordvane.load(model_file))
    )
    command = [sys.executable, "-m", "wordvane", "explore", model_file, model_file, "--port", "0", "--labels", titles]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            names, completions = [model["name"] for model in ask(url, "models")], ask(url, "complete", "film g1w2")
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert completions == [{"word": "g1w2", "title": "Film g1w2"}]
    assert names == ["planted (1)", "planted (2)"]
    assert (process.returncode, len(errors.splitlines())) == (0, 1)
