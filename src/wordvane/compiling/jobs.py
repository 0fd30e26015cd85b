"""Tiny jobs that reach the kernels through the public interface, with the argument types that real jobs have."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from wordvane.api.files import export, load
from wordvane.api.training import train
from wordvane.errors import WordvaneError
from wordvane.formats.text import KERNEL_FROM, KERNEL_VALUES
from wordvane.methods.registry import METHODS, Preset
from wordvane.tasks.classifier import Classifier
from wordvane.tasks.search import Index
from wordvane.text.corpus import Corpus, as_utf8
from wordvane.training.model import Model
from wordvane.vectors.texts import KERNEL_CHARACTERS
from wordvane.vectors.vectors import Vectors

Job = Callable[[Path], None]  # it gets a scratch folder

_QUIET: dict[str, Any] = {"progress": False, "threads": 2}
_SMALL: dict[str, Any] = {"dim": 8, "epochs": 1}
_MANY = 100_000  # distinct words or items, so that hash tables grow


@cache
def _rows() -> list[list[int]]:
    """Enough words and lines for the iterative solver of the SVD."""
    rng = np.random.default_rng(0)
    return [[*(rng.integers(20, size=10) + row % 20 * 20).tolist(), 400, 401] for row in range(600)]


def _texts(*, bulk: bool = False) -> list[str]:
    """Kernels take over from NumPy only for texts in `bulk`."""
    texts = [" ".join(f"word{number}" for number in row) for row in _rows()]
    return texts * (2 * KERNEL_CHARACTERS // sum(map(len, texts)) + 1 if bulk else 1)


def _read(scratch: Path) -> Path:
    """Read a file with many words, and return a small one."""
    large, small = scratch / "large.txt", scratch / "small.txt"
    if not small.exists():
        large.write_text("".join(f"word{number}, it's one\n" for number in range(_MANY)))
        small.write_text("\n".join(_texts()))
        for threads in (1, 2):
            Corpus(large, threads=threads, progress=False)
    return small


def _use(model: Vectors, scratch: Path) -> None:
    """A loaded model's arrays are read-only, which to Numba is another type."""
    model.save(path := scratch / "model.safetensors")
    for vectors in (model, load(path, progress=False)):
        vectors.embed(_texts(bulk=True))
        for query in ("perplexity", "coherence"):
            with suppress(WordvaneError):  # not every model of a family has it
                getattr(vectors, query, lambda _: None)(_texts())
    path.unlink()


def _variants(method: str) -> Iterator[dict[str, Any]]:
    """Each switch and each choice of a method, one at a time."""
    usual, hints = METHODS[method](), get_type_hints(METHODS[method])
    for name in sorted(usual.names()):
        for hint in (hints[name], *get_args(hints[name])):
            values = (False, True) if hint is bool else get_args(hint) if get_origin(hint) is Literal else ()
            yield from ({name: value} for value in values if value != getattr(usual, name))


def _method(method: str, scratch: Path) -> None:
    small = {name: value for name, value in _SMALL.items() if name in METHODS[method].names()}
    fit = partial(train, _read(scratch), method, **_QUIET, **small)
    _use(fit(), scratch)
    fit(threads=1, phrases=True)
    for memory in (1, "4MB"):  # so that counts spill to disk
        with suppress(WordvaneError):  # some methods need more
            train(Corpus(_read(scratch), **_QUIET), method, memory=memory, **_QUIET, **small)
    for options in _variants(method):
        with suppress(WordvaneError):  # some options need another
            _use(fit(**options), scratch)
    with suppress(WordvaneError):  # not every method can be updated
        fit().save(path := scratch / "first.safetensors")
        train(_read(scratch), update=path, **_QUIET)


def _preset(preset: Preset, scratch: Path) -> None:
    _use(train(_read(scratch), preset=preset, **_QUIET), scratch)


def _corpora(scratch: Path) -> None:
    list(as_utf8(Corpus(_read(scratch), **_QUIET)))
    for source in (_texts(), [text.split() for text in _texts()], _rows(), np.array(_rows())):
        Corpus(source, **_QUIET)
    Corpus([np.arange(_MANY) << 32] * 2, min_count=1, **_QUIET)
    edges = [row[:2] for row in _rows()]
    for q in (1, 2):
        Corpus(edges, graph=True, q=q, **_QUIET)
        Corpus([(*edge, 1.5 + edge[0]) for edge in edges], graph=True, weighted=True, q=q, **_QUIET)


def _random_vectors(rows: int, dim: int) -> Vectors:
    matrix = np.random.default_rng(0).standard_normal((rows, dim), np.float32)
    return Vectors([f"word{number}" for number in range(rows)], matrix)


def _formats(scratch: Path) -> None:
    vectors = _random_vectors(max(KERNEL_VALUES, KERNEL_FROM // 8) // 100, 100)  # a value takes over 8 bytes of text
    vectors.save(path := scratch / "vectors.safetensors")
    for source in (vectors, load(path, progress=False)):
        for normalize in (False, True):
            export(source, scratch / "vectors.txt", "word2vec", normalize=normalize, **_QUIET)
    load(scratch / "vectors.txt", **_QUIET)


def _queries(scratch: Path) -> None:
    vectors = _random_vectors(20_000, 256)  # enough for a sketch
    vectors.warm_up()
    vectors.most_similar("word0")
    _use(vectors, scratch)
    _use(train(_read(scratch), phrases=True, dim=8, epochs=1, **_QUIET), scratch)


def _recommend(scratch: Path) -> None:
    for source in (_read(scratch), _rows()):
        model: Model = train(source, items=True, dim=8, epochs=1, **_QUIET)
        model.recommend(model.words[:2])


def _classify(scratch: Path) -> None:
    texts = _texts()
    for labels, unlabelled in ((2, None), (20, texts)):
        fitted = Classifier(**_QUIET).fit(texts, [row % labels for row in range(len(texts))], unlabelled=unlabelled)
        fitted.save(path := scratch / f"classifier-{labels}.safetensors")
        for classifier in (fitted, Classifier.load(path)):
            classifier.predict(texts[:1])
            classifier.predict(_texts(bulk=True))


def _search(scratch: Path) -> None:
    _read(scratch)
    Index(_texts(bulk=True), **_QUIET).save(path := scratch / "index.safetensors")
    index = Index.load(path)
    index.warm_up()
    index.search_each(_texts())
    index.add(_texts(bulk=True), **_QUIET)


def named(names: Sequence[str]) -> dict[str, Job]:
    """The jobs of these names. With no names, all that need no PyTorch."""
    jobs: dict[str, Job] = {name: partial(_method, name) for name in METHODS}
    jobs |= {name: partial(_preset, name) for name in get_args(Preset)}
    jobs |= {job.__name__[1:]: job for job in (_corpora, _formats, _queries, _recommend, _classify, _search)}
    if unknown := [name for name in names if name not in jobs]:
        raise WordvaneError(f"There is nothing named {unknown[0]!r} to compile. The names are: {', '.join(jobs)}.")
    neural = {name for name, method in METHODS.items() if method.__module__.startswith("wordvane.methods.neural")}
    return {name: jobs[name] for name in names or jobs if names or name not in neural}
