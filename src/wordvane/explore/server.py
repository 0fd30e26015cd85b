"""The explorer's web server, which listens on loopback only and requires a token."""

import json
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError, import_extra
from wordvane.explore.answers import Explorer
from wordvane.explore.plots import Sources, named_vectors
from wordvane.options import checked, spelled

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
        question("models", (0,), lambda _: explorer.models),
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
        labels: a dict of the title of each id, to show beside it and to search.
        port: the port on 127.0.0.1, or 0 for any free one. Default: the first free one from 8642.

    Attributes:
        url: the page's address, with the random token that gives access to it.
    """

    def __init__(self, models: Sources, *, labels: Mapping[Any, str] | None = None, port: int | None = None) -> None:
        if labels is not None and not (
            isinstance(labels, Mapping) and all(isinstance(title, str) for title in labels.values())
        ):
            raise WordvaneError("labels must be a dict from ids to strings, such as {318: 'Shawshank Redemption'}.")
        uvicorn, named = import_extra("uvicorn", "explore"), named_vectors(models)
        if len(named) not in (1, 2):
            raise WordvaneError(f"The page shows one or two models, not {len(named)}. For more, use wordvane compare.")
        self._explorer, token = Explorer(named, labels), secrets.token_hex(16)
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
