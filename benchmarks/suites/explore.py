"""The page on 400,000 words of 300 dimensions, in headless Chromium. It has no peer."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call, wordvane

WORDS, DIM, SEARCHES = 400_000, 300, 30
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]

# Milliseconds from an action until the page has changed, and has been laid out.
TIMED = """([action, word]) => new Promise((done) => {
  const input = document.querySelector("input");
  const changing = document.querySelector(action === "search" ? ".ranking" : "[role=listbox]");
  new MutationObserver((_, observer) => {
    observer.disconnect();
    document.body.getBoundingClientRect();
    done(performance.now() - started);
  }).observe(changing, { childList: true });
  const started = performance.now();
  input.value = word;
  if (action === "search") input.form.requestSubmit();
  else input.dispatchEvent(new Event("input"));
})"""


def spelling(row: int) -> str:
    return f"{row * 2654435761 % 2**32:x}"


def make_model(path: str, size: int) -> None:
    import numpy as np

    import wordvane

    if not Path(path).exists():
        matrix = np.random.default_rng(0).random((size, DIM), np.float32) - 0.5
        wordvane.Vectors(map(spelling, range(size)), matrix, counts=np.arange(size, 0, -1)).save(path)


@contextmanager
def opened(path: str) -> Iterator[tuple[Any, float]]:
    """The page once it shows its first list and map, and when the command started. The browser was open before."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        started = time.perf_counter()
        with subprocess.Popen(wordvane("explore", path, "--port", "0"), stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline().strip())
                page.wait_for_selector(".map circle")
                yield page, started
            finally:
                server.terminate()


def start(path: str) -> dict[str, float]:
    """From the command until the page has completed a word and answered a first search."""
    with opened(path) as (page, started):
        shown = time.perf_counter() - started
        for action in ("complete", "search"):
            page.evaluate(TIMED, [action, spelling(1)])
        return {"seconds": time.perf_counter() - started, "seconds to the first map": shown}


def search(path: str, size: int) -> dict[str, float]:
    """The median time from Enter until the neighbours and their map are on the page."""
    with opened(path) as (page, _):
        page.evaluate(TIMED, ["complete", "a"])
        words = [spelling(row) for row in range(1, size, size // SEARCHES)]
        searches = [page.evaluate(TIMED, ["search", word]) for word in words]
        completions = [page.evaluate(TIMED, ["complete", word[:5]]) for word in words]
    return {
        "seconds": statistics.median(searches) / 1000,
        "slowest search, ms": max(searches),
        "completion, ms": statistics.median(completions),
    }


def cases(setup: Setup) -> dict[str, list[Contender]]:
    path = setup.scratch / "explore.safetensors"
    prepare = call(make_model, path, WORDS)
    return {
        "explore-start": [Contender("wordvane", call(start, path), prepare=prepare)],
        "explore-search": [Contender("wordvane", call(search, path, WORDS), prepare=prepare)],
    }
