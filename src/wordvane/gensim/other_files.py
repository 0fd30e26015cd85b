"""The parts of files that `save` did not write: gensim's pickles, and whatever else `wordvane.load` opens."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from wordvane.api.files import load
from wordvane.formats import gensim
from wordvane.formats.gensim import Parts
from wordvane.formats.gensim_objects import read_record
from wordvane.formats.pickles import Record, as_dict
from wordvane.formats.reading import LoadOptions, Source, open_source
from wordvane.methods.doc2vec.model import Doc2VecModel
from wordvane.methods.word2vec.model import Word2VecModel
from wordvane.run import RunOptions
from wordvane.vectors.vectors import Vectors

_PHRASE_CLASSES = {
    "gensim.models.phrases.Phrases": "Phrases",
    "gensim.models.phrases.Phraser": "FrozenPhrases",
    "gensim.models.phrases.FrozenPhrases": "FrozenPhrases",
}
_SCORERS = {"gensim.models.phrases.original_scorer": "default", "gensim.models.phrases.npmi_scorer": "npmi"}
_PHRASE_NUMBERS = {
    "min_count": 5,
    "threshold": 10.0,
    "max_vocab_size": 40_000_000,
    "corpus_word_count": 0,
    "min_reduce": 1,
    "progress_per": 10_000,
}


class PhraseParts(NamedTuple):
    kind: str
    attributes: dict[str, Any]


def read_other(path: Path, *, phrases: bool) -> Parts | PhraseParts:
    with RunOptions(progress=False).start() as run:
        if path.is_file():
            with open_source(path, LoadOptions(mmap=False), run) as source:
                if gensim.recognise(source):
                    return _read_phrases(source) if phrases else gensim.read_parts(source)
    return _parts_of(load(path, mmap=False))


def _parts_of(found: Vectors) -> Parts:
    """One of wordvane's own models, with its settings under gensim's names."""
    if not isinstance(found, Word2VecModel | Doc2VecModel):
        return Parts("KeyedVectors", {}, found)
    method = found.method.skipgram() if isinstance(found, Doc2VecModel) else found.method
    settings = {
        "sg": int(not method.is_cbow),
        "hs": int(method.objective == "hierarchical"),
        "negative": method.negative or (5 if method.objective == "softmax" else 0),
        "ns_exponent": method.negative_exponent,
        "window": None if method.window == "all" else method.window,
        "shrink_windows": not method.fixed_window,
        "alpha": method.learning_rate,
        "sample": method.sample,
        "epochs": method.epochs,
        "seed": found.origin.get("seed"),
        "min_count": found.origin.get("min_count"),
        "corpus_total_words": found.origin.get("corpus_words"),
    }
    settings = {name: value for name, value in settings.items() if value is not None}
    if isinstance(found, Doc2VecModel):
        settings["dbow_words"] = int(bool(found.method.train_words))
        return Parts("Doc2Vec", settings, found, found.parameters["outputs"], documents=found.documents)
    kind = "FastText" if found.subwords else "Word2Vec"
    return Parts(kind, settings, found, found.context_vectors, found.state.get("nodes"), found.parameters.get("tree"))


def _entries(table: object) -> Iterator[tuple[Any, Any]]:
    """Those of a dict, without the wrapper that the parser puts around keys of unusual types."""
    for key, value in as_dict(table).items():
        yield key.arguments[0] if isinstance(key, Record) and key.arguments else key, value


def _text(value: object) -> str:
    """gensim 3 kept its phrases as UTF-8 bytes."""
    if isinstance(value, Record) and value.name == "_codecs.encode" and value.arguments:  # bytes in protocol 2
        value = text.encode("latin-1") if isinstance(text := value.arguments[0], str) else None
    if not isinstance(value, str | bytes):
        raise ValueError("a phrase is not text")
    return value if isinstance(value, str) else value.decode()


def _number(value: Any) -> Any:
    if not isinstance(value, int | float):
        raise ValueError("a count or a score is not a number")
    return value


def _items(value: Any) -> list[Any]:
    """Those of a list or tuple, also where it is the argument of a call such as `frozenset`."""
    value = value.arguments[0] if isinstance(value, Record) and value.arguments else value
    return list(value) if isinstance(value, list | tuple) else []


def _read_phrases(source: Source) -> PhraseParts:
    with gensim.faults(source):
        saved = read_record(source, _PHRASE_CLASSES | _SCORERS)
        if not isinstance(saved, Record) or saved.name not in _PHRASE_CLASSES:
            raise source.fault("is a pickle, but not of gensim's Phrases or FrozenPhrases.")
        scoring, delimiter = saved.get("scoring", "default"), _text(saved.get("delimiter"))
        scoring = _SCORERS.get(scoring.name) if isinstance(scoring, Record) else _text(scoring)
        if scoring not in _SCORERS.values():
            raise ValueError("its scoring is unknown")
        connectors = frozenset(map(_text, _items(saved.get("connector_words", saved.get("common_terms")))))
        found = {name: _number(saved.get(name, default)) for name, default in _PHRASE_NUMBERS.items()}
        found |= {"_scorer": scoring, "delimiter": delimiter, "connector_words": connectors}
        if (kind := _PHRASE_CLASSES[saved.name]) == "Phrases":
            found["vocab"] = {_text(term): _number(count) for term, count in _entries(saved.get("vocab"))}
        else:
            # Before gensim 4 a phrase was a tuple of words, and at first its score came after its count.
            found["phrasegrams"] = {
                delimiter.join(map(_text, _items(phrase) or [phrase])): _number((_items(score) or [score])[-1])
                for phrase, score in _entries(saved.get("phrasegrams"))
            }
        return PhraseParts(kind, found)
