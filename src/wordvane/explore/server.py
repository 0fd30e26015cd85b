"""The explorer's web page: its answers as JSON, and a server that listens on loopback only and requires a token.

Words are sent as strings, since JavaScript would round a large integer.
"""

import itertools
import json
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import UnknownWordError, WordvaneError, import_extra
from wordvane.explore import projection
from wordvane.explore.plots import Sources, common_words, named_vectors
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Ranking, Vectors

LISTED = 15
_NEIGHBOURS_MAPPED, _ANSWERS_MAPPED, _COMMONEST_MAPPED = 120, 30, 250
_COMPLETIONS = 8


ADDRESS = "127.0.0.1"
USUAL_PORTS = range(8642, 8662)  # the same one each time where possible, so that bookmarks last
LONGEST_WORD = 1000

_LONGEST_REQUEST = 1 << 16
_MOST_CONNECTIONS = 64
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_NO_TOKEN = "Open the full address that wordvane explore printed, or Server.url. Its token is new at each start."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # another model may be on this port tomorrow
}


class WordPoint(TypedDict):
    """A word on the page's map."""

    word: str
    score: float | None
    count: int | None
    known: bool
    x: float
    y: float


class Answer(TypedDict):
    """One model's answer, and the share of the variance that its map keeps."""

    asked: list[WordPoint]
    found: list[WordPoint]
    variance: float | None


class Unknown(TypedDict):
    """The answer of a model that lacks a word."""

    unknown: str


class View(TypedDict):
    """An answer for each model, and the number of words to list beside its map."""

    panels: list[Answer | Unknown]
    listed: int


class ModelFacts(TypedDict):
    """A model's name, and what its `describe` gives."""

    name: str
    facts: dict[str, Any]


def _folded(text: str) -> str:
    return text.casefold().replace("\n", " ").replace("_", " ")


@dataclass
class _Panel:
    """One model's answer: the words asked about, and then those found."""

    asked: list[Key]
    found: Sequence[tuple[Key, float | None]]
    points: Array
    variance: float | None = None

    @property
    def words(self) -> list[Key]:
        return [*self.asked, *(word for word, _ in self.found)]


class _ModelView:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors

    @cached_property
    def _spellings(self) -> tuple[str, Longs]:
        """All words in one string, each after a line feed, and where those are. One `find` then scans them all."""
        folded = [_folded(str(word)) for word in self.vectors.words]
        return "\n" + "\n".join(folded) + "\n", np.cumsum([0, *(len(word) + 1 for word in folded)])

    def starting_with(self, prefix: str) -> list[str]:
        """The first words that start with the prefix in any case. In most files those are the commonest."""
        (text, starts), places = self._spellings, [-1]
        while len(places) <= _COMPLETIONS and (place := text.find(f"\n{prefix}", places[-1] + 1)) >= 0:
            places.append(place)
        places[0] = text.find(f"\n{prefix}\n")
        return [str(self.vectors.keys[int(starts.searchsorted(place))]) for place in places if place >= 0]

    def key(self, typed: str) -> Key:
        """The vocabulary's spelling of what was typed, if it has one."""
        forms = map(self.vectors.as_key, (typed, typed.strip(), "_".join(typed.split())))
        rows = (row for form in forms if (row := self.vectors.find(form)) is not None)
        return next((self.vectors.keys[row] for row in rows), typed.strip())

    def _mapped(self, asked: list[Key], found: Sequence[tuple[Key, float | None]]) -> _Panel:
        return _Panel(asked, found, *projection.pca(self.vectors[[*asked, *(word for word, _ in found)]]))

    def panel(self, typed: Sequence[str]) -> _Panel:
        asked = [self.key(word) for word in typed]
        if not asked:
            return self._mapped([], [(word, None) for word in common_words(self.vectors, _COMMONEST_MAPPED)])
        if len(asked) == 1:
            return self._mapped(asked, self.vectors.most_similar(asked[0], topn=_NEIGHBOURS_MAPPED))
        found: Ranking = self.vectors.analogy(*asked, topn=_ANSWERS_MAPPED)
        rows = self.vectors[[*asked, *(word for word, _ in found)]]
        return _Panel(asked, found, projection.along_arrows(rows, [(0, 1), (2, 3)] if found else [(0, 1)]))

    def as_json(self, panel: _Panel) -> Answer:
        scores, counts = [None] * len(panel.asked) + [score for _, score in panel.found], self.vectors.counts
        records: list[WordPoint] = [
            {
                "word": str(word),
                "score": score,
                "count": None if counts is None or row is None else int(counts[row]),
                "known": row is not None,
                "x": x,
                "y": y,
            }
            for word, row, score, (x, y) in zip(
                panel.words, map(self.vectors.find, panel.words), scores, panel.points.round(5).tolist(), strict=True
            )
        ]
        asked = len(panel.asked)
        return {"asked": records[:asked], "found": records[asked:], "variance": panel.variance}


class Explorer:
    """The answers of one or two models, always in the same order."""

    def __init__(self, models: Mapping[str, Vectors]) -> None:
        self._views = {name: _ModelView(vectors) for name, vectors in models.items()}

    def warm_up(self) -> None:
        """Index the words and read the mapped matrix, so that the first search is as quick as the rest."""
        for shown in self._views.values():
            shown.starting_with("a")
            shown.vectors.keys.rows  # noqa: B018
            shown.vectors.most_similar(shown.vectors.keys[0])

    def models(self) -> list[ModelFacts]:
        """The name and the settings of each model."""
        return [{"name": name, "facts": shown.vectors.describe()} for name, shown in self._views.items()]

    def complete(self, typed: str) -> list[str]:
        """A few words that start with what was typed, taken from the models in turn."""
        if not (prefix := _folded(typed.lstrip())):
            return []
        in_turn = itertools.zip_longest(*(shown.starting_with(prefix) for shown in self._views.values()))
        return list(dict.fromkeys(word for words in in_turn for word in words if word is not None))[:_COMPLETIONS]

    def spellings(self, typed: str) -> list[list[str]]:
        """Each model's nearest spellings. They take longer than a search, so the page asks for them separately."""
        return [list(map(str, shown.vectors.keys.nearest_spellings(typed))) for shown in self._views.values()]

    def view(self, typed: Sequence[str]) -> View:
        """The commonest words if `typed` is empty, the neighbours of one word, or the analogy of three."""
        panels: list[Answer | Unknown] = []
        first: _Panel | None = None
        for shown in self._views.values():
            try:
                panel = shown.panel(typed)
            except UnknownWordError as error:
                panels.append({"unknown": str(error.word)})
                continue
            if first and len(typed) < 3:
                _turn_to_match(panel, first)
            first = panel
            panels.append(shown.as_json(panel))
        return {"panels": panels, "listed": LISTED}


def _turn_to_match(panel: _Panel, other: _Panel) -> None:
    theirs = dict(zip(other.words, other.points, strict=True))
    shared = {row: theirs[word] for row, word in enumerate(panel.words) if word in theirs}
    panel.points = projection.turned_to_match(panel.points, list(shared), np.array(list(shared.values())))


def build_app(explorer: Explorer, token: str) -> Any:
    """The ASGI application. It answers GET requests from its own page that carry the token, and nothing else."""
    response = import_extra("starlette.responses", "explore").Response
    from starlette.applications import Starlette
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.routing import Route

    def reply(value: object, status: int = 200) -> Any:
        # Escaping all but ASCII also carries the words that are not valid Unicode.
        return response(json.dumps(value, allow_nan=False), status, _HEADERS, "application/json")

    def is_token(given: str) -> bool:
        return given.isascii() and secrets.compare_digest(given, token)

    def guarded(path: str, endpoint: Callable[[Any], Any]) -> Any:
        def guard(request: Any) -> Any:
            # Browsers share cookies among a host's ports. This is the port as the browser sees it, if it is forwarded.
            cookie = "wordvane-" + "".join(filter(str.isdecimal, request.headers["host"].partition(":")[2]))
            in_address = is_token(request.query_params.get("token", ""))
            if not in_address and not is_token(request.cookies.get(cookie, "")):
                if path.startswith("/api/"):
                    return reply({"error": _NO_TOKEN}, 403)
                return response(_NO_TOKEN, 403, _HEADERS, "text/plain")
            if in_address and path == "/":
                # The redirect keeps the token out of bookmarks and screenshots. "strict" would fail a notebook's link.
                redirect = response(None, 303, _HEADERS | {"Location": "./"})
                redirect.set_cookie(cookie, token, httponly=True, samesite="lax")
                return redirect
            return endpoint(request)

        return Route(path, guard)

    def question(name: str, word_counts: tuple[int, ...], answer: Callable[[list[str]], object]) -> Any:
        def endpoint(request: Any) -> Any:
            words = request.query_params.getlist("word")
            if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
                return reply({"error": "Only the explorer's own page may ask."}, 403)
            if len(words) not in word_counts:
                return reply({"error": f"Give {' or '.join(map(str, word_counts))} words."}, 400)
            if any(len(word) > LONGEST_WORD for word in words):
                return reply({"error": f"A word can have at most {LONGEST_WORD:,} characters."}, 400)
            try:
                return reply(answer(words))
            except WordvaneError as error:
                return reply({"error": str(error)}, 400)

        return guarded(f"/api/{name}", endpoint)

    def static(file: Any) -> Any:
        body, kind = file.read_bytes(), _TYPES[file.name.rpartition(".")[2]]
        return guarded("/" + file.name.removesuffix("index.html"), lambda _: response(body, 200, _HEADERS, kind))

    routes = [
        question("models", (0,), lambda _: explorer.models()),
        question("view", (0, 1, 3), explorer.view),
        question("complete", (1,), lambda words: explorer.complete(*words)),
        question("spellings", (1,), lambda words: explorer.spellings(*words)),
        *(static(file) for file in (files(__package__) / "static").iterdir() if file.name.endswith(tuple(_TYPES))),
    ]
    # Checking Host keeps out a web page whose own name has been pointed at this machine.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[ADDRESS, "localhost"], www_redirect=False)
    return Starlette(routes=routes, middleware=[hosts])


def _listen(port: int | None) -> socket.socket:
    for candidate in USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((ADDRESS, candidate))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
        else:
            # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise WordvaneError(f"Cannot listen on port {candidate}: {cause}. Choose another {spelled('port')}, or 0 for any.")


class Server:
    """A local web page for exploring one or two models. It answers once `run` is called.

    Args:
        models: one or two `Vectors` or files, or a dict of them by the names to show.
        port: the port on 127.0.0.1, or 0 for any free one. Default: the first free one from 8642.

    Attributes:
        url: the page's address, with the random token that gives access to it.
    """

    def __init__(self, models: Sources, *, port: int | None = None) -> None:
        uvicorn, named = import_extra("uvicorn", "explore"), named_vectors(models)
        if len(named) not in (1, 2):
            raise WordvaneError(f"The page shows one or two models, not {len(named)}. For more, use wordvane compare.")
        self._explorer, token = Explorer(named), secrets.token_hex(16)
        config = uvicorn.Config(
            build_app(self._explorer, token),
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            proxy_headers=False,
            limit_concurrency=_MOST_CONNECTIONS,
            h11_max_incomplete_event_size=_LONGEST_REQUEST,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._listener = _listen(checked("port", port, int | None, at_least=0, at_most=65535))
        self.url = f"http://{ADDRESS}:{self._listener.getsockname()[1]}/?token={token}"

    @contextmanager
    def launch_page(self) -> Iterator[Path]:
        """A private HTML file that leads to `url`. Other users could read `url` on a browser's command line."""
        with tempfile.TemporaryDirectory(prefix="wordvane-") as folder:
            page = Path(folder, "explore.html")
            page.write_text(f'<!DOCTYPE html><meta http-equiv="refresh" content="0; url={self.url}">', "utf-8")
            yield page

    def run(self) -> None:
        """Answer until Ctrl-C, or until another thread calls `stop`."""
        threading.Thread(target=self._explorer.warm_up, daemon=True).start()
        with self._listener:
            self._server.run([self._listener])

    def stop(self) -> None:
        """Make `run` return. Any thread may call it."""
        self._server.should_exit = True
