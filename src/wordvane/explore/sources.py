"""Name the models that a plot or the page shows."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from wordvane.api.files import as_vectors
from wordvane.storage import PathLike
from wordvane.vectors.vectors import Vectors

Source = Vectors | PathLike
Sources = Source | Iterable[Source] | Mapping[str, Source]


def named_vectors(sources: Sources) -> dict[str, Vectors]:
    """Each under the name given, its file's or its method's. Names that would be equal are made longer."""
    if isinstance(sources, Mapping):
        return {str(name): as_vectors(source) for name, source in sources.items()}
    listed = [sources] if isinstance(sources, Vectors | str | os.PathLike) else list(sources)
    short = [s.describe().get("method", "vectors") if isinstance(s, Vectors) else Path(s).stem for s in listed]
    full = [name if isinstance(s, Vectors) else os.fspath(s) for name, s in zip(short, listed, strict=True)]
    numbered = [f"{name} ({place})" for place, name in enumerate(short, 1)]
    names = next(names for names in (short, full, numbered) if len(set(names)) == len(names))
    return dict(zip(names, map(as_vectors, listed), strict=True))
