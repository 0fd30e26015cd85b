"""The models of a comparison: loaded, or trained on one corpus that is read once."""

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordvane.api.files import as_vectors
from wordvane.api.scoring import remarker
from wordvane.errors import WordvaneError
from wordvane.methods.method import Method
from wordvane.methods.model import Model
from wordvane.methods.registry import METHODS
from wordvane.options import refuse_rest, spelled
from wordvane.run import RunOptions
from wordvane.storage import PathLike
from wordvane.text.reading import Reading
from wordvane.vectors.vectors import Vectors

Contender = Vectors | Method | PathLike
Contenders = Iterable[Contender] | Mapping[str, Contender]

_USUAL_METHODS = ("skipgram", "cbow", "glove", "svd")


def _opened(given: object, options: Mapping[str, Any], *, training: bool) -> Vectors | Method:
    """A method takes those of the shared options that it has."""
    if isinstance(given, str | os.PathLike) and not (training and given in METHODS) and Path(given).exists():
        return as_vectors(given)
    if isinstance(given, str) and given in METHODS:
        given = METHODS[given]
    if isinstance(given, type) and issubclass(given, Method):
        given = given()
    if isinstance(given, Method):
        if not training:
            raise WordvaneError(f"{given.name} is a method. Name the text to train it on with {spelled('corpus')}.")
        return replace(given, **given.own(dict(options)))
    if isinstance(given, Vectors):
        return given
    raise WordvaneError(f"{str(given)[:200]!r} is neither a file nor a method. The methods are: {', '.join(METHODS)}.")


def _names(given: list[Contender], opened: list[Vectors | Method]) -> list[str]:
    """The shortest of a few ways to name them that tells them apart."""
    methods = [item for item in opened if isinstance(item, Method)]

    def name(source: Contender, item: Vectors | Method, *, full: bool) -> str:
        if isinstance(item, Method):
            peers = [other.as_dict() for other in methods if other.name == item.name]
            own = [f"{key}={value}" for key, value in item.as_dict().items() if any(p[key] != value for p in peers)]
            return " ".join([item.name, *own])
        if isinstance(source, str | os.PathLike):
            return os.fspath(source) if full else Path(source).stem
        return item.method.name if isinstance(item, Model) else "vectors"

    for full in (False, True):
        names = [name(source, item, full=full) for source, item in zip(given, opened, strict=True)]
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


def open_contenders(given: Contenders, options: Mapping[str, Any], *, training: bool) -> dict[str, Vectors | Method]:
    """Load the files, and check the methods with `options`, before any long work."""
    if isinstance(given, str | os.PathLike | Vectors) or not isinstance(given, Iterable):
        raise WordvaneError("compare takes a list of models, files or methods, such as compare([first, second]).")
    sources: list[Any] = list(given.values() if isinstance(given, Mapping) else given)
    if training and not sources:
        given = sources = list(_USUAL_METHODS)
    if len(sources) < 2:
        raise WordvaneError(f"Name two or more models to compare, or methods and a {spelled('corpus')}.")
    opened = [_opened(source, options, training=training) for source in sources]
    methods = [item for item in opened if isinstance(item, Method)]
    if training and not methods:
        raise WordvaneError(f"{spelled('corpus')} is for training, but no method is named, such as skipgram or svd.")
    known = [name for method in methods for name in method.names()]
    known += Reading.names() + RunOptions.names() if training else ["progress"]
    if unused := {name: value for name, value in options.items() if name not in known}:
        if not training:
            raise WordvaneError(f"compare has no option {spelled(next(iter(unused)))}, or needs a corpus to use it.")
        refuse_rest(unused, "Training these methods", dict.fromkeys(known))
    return dict(zip(map(str, given) if isinstance(given, Mapping) else _names(sources, opened), opened, strict=True))


def train_each(
    source: Any, methods: Mapping[str, Method], options: Mapping[str, Any]
) -> dict[str, tuple[Model, float]]:
    """Each method's model, and the seconds that it took, less those spent on compiling or loading kernels."""
    from numba.core.event import install_timer

    from wordvane.api.training import train
    from wordvane.text.corpus import Corpus

    running, reading = RunOptions.own(dict(options)), Reading.own(dict(options))
    if not isinstance(source, Corpus):
        source, reading = Corpus(source, **reading, **running), {}
    trained = {}
    for name, method in methods.items():
        remarker(running.get("progress", True))(f"Training {name}")
        compiling: list[float] = []
        started = time.perf_counter()
        with install_timer("numba:compiler_lock", compiling.append):
            model = train(source, method, **reading, **running)
        trained[name] = model, time.perf_counter() - started - sum(compiling)
    return trained
