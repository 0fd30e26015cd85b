"""The .model and .kv files of gensim 3 and 4: word2vec, fastText, Doc2Vec and keyed vectors."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.formats.gensim_doc2vec import with_documents
from wordvane.formats.gensim_objects import MissingArrayError, Saved, read_objects
from wordvane.formats.numpy_arrays import pickled_list
from wordvane.formats.pickles import Record, as_dict
from wordvane.formats.reading import LONGEST_WORD, KeptWords, LoadOptions, Source, WordDecoder, check_room
from wordvane.methods.word2vec import CBOW, SkipGram, Word2Vec
from wordvane.methods.word2vec.model import Word2VecModel
from wordvane.text.tokenizer import Key, plain_keys
from wordvane.training.model import Position
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.vocabulary import Keys

_SETTINGS = (
    *("sg", "hs", "negative", "ns_exponent", "cbow_mean", "window", "shrink_windows", "alpha", "min_alpha", "epochs"),
    *("sample", "min_count", "max_vocab_size", "max_final_vocab", "sorted_vocab", "seed", "workers", "batch_words"),
    *("corpus_count", "corpus_total_words", "train_count", "dbow_words", "dm_concat", "dm_tag_count"),
)
_WIDEST_WINDOW = 10_000  # gensim's longest sentence, so a wider window is the whole line
_LONGEST_NGRAM = 1000
_LONGEST_PATH = 200
_WORDS_A_BLOCK, _NGRAMS_A_BLOCK = 1024, 5_000_000


class _NoVectorsError(Exception):
    """Keyed vectors have no matrix, or an empty one."""


def recognise(source: Source) -> bool:
    return re.match(rb"\x80[\x02-\x05]", source.head) is not None


@contextmanager
def faults(source: Source) -> Iterator[None]:
    """Report what reading a pickle finds wrong with it."""
    try:
        yield
    except _NoVectorsError as error:
        raise source.fault("holds no vectors. It may have been saved before its vocabulary was built.") from error
    except MissingArrayError as error:
        raise source.fault(
            f"needs the file {error}, in which gensim saved a large array. Put it in the same folder. "
            "If the model was renamed, rename its other files to match."
        ) from error
    except ValueError as error:
        raise source.fault(f"is a pickle that is damaged, or is not gensim's: {error}. Copy it again.") from error


def read(source: Source) -> Vectors:
    with faults(source):
        saved = read_objects(source)
        vectors = _MODELS.get(saved.kind, _read_keyed)(saved)
    vectors.mapped = saved.mapped if saved.mapped.files else None
    return vectors


def _integer(value: object, name: str, least: int = 0, most: int = 2**62) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"{name} is not a whole number from {least:,} to {most:,}")
    return int(value)


def _listed_keys(keyed: Saved, rows: int) -> list[Any]:
    """The key of each row, as it was saved."""
    if (tags := keyed.get("offset2doctag")) is not None:  # gensim 3 puts integer tags first, and does not list them
        listed = [*range(_integer(keyed.get("max_rawint"), "max_rawint", -1, rows) + 1), *pickled_list(tags)]
    else:
        listed = pickled_list(keyed.get("index_to_key", "index2word", "index2entity"))
    if len(listed) != rows:
        raise ValueError(f"it has {len(listed):,} words for {rows:,} vectors")
    while listed and listed[-1] is None:  # rows that were reserved and never filled
        listed.pop()
    # gensim looks words up in a dict and lists them from a list, and programs sometimes edit only one.
    for key, entry in as_dict(keyed.get("key_to_index", "vocab")).items():
        row = entry.get("index") if type(entry) is Record else entry
        if type(key) is not Record and not (type(row) is int and 0 <= row < len(listed) and listed[row] == key):
            raise keyed.source.fault(
                f"gives {key!r:.60} one row in its index of words and another in its list of them, so it is damaged, "
                "or a program changed only one of the two."
            )
    return listed


def _as_words(listed: list[Any], source: Source) -> list[Key]:
    """Keys of one kind: integers if all are, and otherwise strings."""
    kinds = set(map(type, listed))
    if not kinds <= {str, bytes, int}:
        strange = min(kind.__name__ for kind in kinds - {str, bytes, int}).replace("Record", "object")
        raise source.fault(f"has keys of the type {strange}. Only strings and integers can be words.")
    if int in kinds and any(type(key) is int and not -(2**63) <= key < 2**63 for key in listed):
        raise source.fault("has integer keys of over 64 bits. Save them as strings.")
    # A pickle can list one long word any number of times, at two bytes each.
    lengths = [len(key) for key in listed if type(key) is not int]
    source.check_unpacked(sum(lengths))
    if max(lengths, default=0) > LONGEST_WORD:
        raise ValueError("a word is over a megabyte long")
    if bytes in kinds:  # Python 2's strings
        decoder = WordDecoder(source.name, source.options.encoding)
        decoded = iter(decoder.decode([key for key in listed if type(key) is bytes]))
        decoder.finish()
        listed = [next(decoded) if type(key) is bytes else key for key in listed]
    return plain_keys(map(str, listed) if len(kinds) > 1 else listed)


def _of_each_word(keyed: Saved, listed: list[Any], name: str) -> list[Any] | None:
    """An attribute of the words, which gensim 4 keeps in an array and gensim 3 in an object for each."""
    if (column := as_dict(keyed.get("expandos")).get(name)) is not None:
        values = pickled_list(column)[: len(listed)]
    else:
        entries = as_dict(keyed.get("vocab"))
        values = [entry.get(name) if type(entry := entries.get(key)) is Record else None for key in listed]
    return values if len(values) == len(listed) and all(value is not None for value in values) else None


def _counts(keyed: Saved, listed: list[Any], *, trained: bool) -> Longs | None:
    values = _of_each_word(keyed, listed, "count")
    if not values or not all(type(value) in (int, float) and 0 <= value < 2**53 for value in values):
        return None
    counts = np.array(values, np.int64)
    # For vectors from a file without counts, gensim makes some up by counting down to 1.
    known = counts[counts > 0]
    made_up = not trained and np.array_equal(known, np.arange(len(known), 0, -1))
    return None if made_up or not len(known) else counts


def _subwords(keyed: Saved, dim: int) -> Subwords | None:
    """fastText's n-gram rows, if there are any that can be used."""
    if keyed.kind != "FastTextKeyedVectors":
        return None
    shortest, longest = (_integer(keyed.get(name), name, most=_LONGEST_NGRAM) for name in ("min_n", "max_n"))
    if longest < max(shortest, 1) or keyed.get("bucket") == 0:
        return None
    if not keyed.get("compatible_hash"):
        warnings.warn(
            f"{keyed.source.name} has the n-gram hashing of gensim before 3.7, which is not fastText's. Its words "
            "have their vectors, but out-of-vocabulary words get none.",
            stacklevel=2,
        )
        return None
    buckets, matrix = _integer(keyed.get("bucket"), "bucket", 1, 2**31 - 1), keyed.matrix("vectors_ngrams")
    if matrix is None or matrix.shape[1] != dim:
        raise ValueError("the n-gram vectors are missing or have another dimension")
    if len(matrix) == buckets:
        return Subwords(max(shortest, 1), longest, buckets, matrix)
    # gensim 3.7.0 kept rows only for the buckets of the vocabulary.
    rows = as_dict(keyed.get("hash2index"))
    if len(rows) != len(matrix) or not rows:
        raise ValueError(f"it has {len(matrix):,} n-gram vectors for {buckets:,} buckets")
    used = sorted(_integer(bucket, "a bucket", most=buckets - 1) for bucket in rows)
    order = [_integer(rows[bucket], "a bucket's row", most=len(matrix) - 1) for bucket in used]
    return Subwords(max(shortest, 1), longest, buckets, sealed(matrix[order]), np.array(used, np.int64))


def _composed(own: Floats, words: list[Key], subwords: Subwords) -> Floats:
    """The mean of each word's own row and its n-grams' rows, which gensim 4 does not save."""
    check_room(own.nbytes)
    matrix = np.empty_like(own)
    for start in range(0, len(words), _WORDS_A_BLOCK):
        block = slice(start, start + _WORDS_A_BLOCK)
        spellings = [str(word).encode("utf-8", "surrogatepass") for word in words[block]]
        if sum(len(word) * min(len(word), subwords.longest) for word in spellings) > _NGRAMS_A_BLOCK:
            raise ValueError(f"{len(spellings):,} of its words have over {_NGRAMS_A_BLOCK:,} n-grams")
        sums, sizes = subwords.sums(spellings)
        with np.errstate(over="ignore", invalid="ignore"):  # `Vectors` checks the result
            matrix[block] = (own[block] + sums) / (sizes + 1).astype(np.float32)[:, None]
    return sealed(matrix)


class Parts(NamedTuple):
    """A model or keyed vectors, with all that `wordvane.gensim` needs to train as gensim would."""

    kind: str
    settings: dict[str, Any]  # under gensim 4's names
    words: Vectors
    contexts: Floats | None = None
    nodes: Floats | None = None
    tree: Ids | None = None
    documents: Vectors | None = None
    keys: list[Any] | None = None  # as they were saved: the documents' if there are any, and else the words'


def read_parts(source: Source) -> Parts:
    with faults(source):
        saved = read_objects(source)
        if saved.kind not in ("Word2Vec", "FastText", "Doc2Vec"):
            table = _read_table(saved, trained=True)
            return Parts("KeyedVectors", {}, table.vectors, keys=table.listed)
        keyed, settings = saved.part("wv") or saved, _settings(saved)
        table, tagged = _read_table(keyed, trained=True), saved.part("dv", "docvecs")
        shape, tags = table.vectors.matrix.shape, _read_table(tagged, trained=True) if tagged else None
        contexts, nodes = (_output_weights(saved, name, shape) for name in ("syn1neg", "syn1"))
        tree = None if nodes is None else _tree(keyed, table.listed)
        nodes = None if nodes is None or tree is None else nodes[-2::-1]
        documents, keys = (tags.vectors, tags.listed) if tags else (None, table.listed)
        return Parts(saved.kind, settings, table.vectors, contexts, nodes, tree, documents, keys)


class _Table(NamedTuple):
    """Keyed vectors, and their keys as they were saved."""

    vectors: Vectors
    listed: list[Any]


def _read_table(keyed: Saved, options: LoadOptions | None = None, *, trained: bool) -> _Table:
    source, options = keyed.source, options or keyed.source.options
    finished = keyed.matrix("vectors_docs", "doctag_syn0", "vectors", "syn0")
    matrix = keyed.matrix("vectors_vocab") if finished is None else finished
    if matrix is None or not len(matrix):
        raise _NoVectorsError
    listed = _listed_keys(keyed, len(matrix))
    kept = KeptWords(source, options)
    rows = kept.add(_as_words(listed, source)[: options.limit])
    keys: Keys = kept.keys()
    counts, subwords = _counts(keyed, listed, trained=trained), _subwords(keyed, matrix.shape[1])
    if len(rows) < len(matrix):
        matrix, counts = sealed(matrix[rows]), None if counts is None else counts[rows]
    if finished is None and subwords:
        matrix = _composed(matrix, keys.words, subwords)
    try:
        return _Table(Vectors(keys, matrix, counts=counts, subwords=subwords), listed)
    except WordvaneError as error:
        raise source.fault(f"is damaged. {error}") from error


def _read_keyed(keyed: Saved) -> Vectors:
    return _read_table(keyed, trained=False).vectors


def _settings(model: Saved) -> dict[str, Any]:
    """The model's plain settings, under gensim 4's names."""
    found = {name: model.get(name) for name in _SETTINGS} | {"epochs": model.get("epochs", "iter")}
    return {name: value for name, value in found.items() if isinstance(value, int | float) and abs(value) < 2**63}


def _sample(settings: dict[str, Any], vectors: Vectors) -> float:
    """`sample` as a share of the text. From 1 up, gensim takes it as a count."""
    sample: float = settings.get("sample", 0)
    share = sample if sample < 1 else sample * (3 + 5**0.5) / 2 / max(vectors.total_count, 1)
    return share if share < 1 else 0


def _method(settings: dict[str, Any], vectors: Vectors) -> Word2Vec | None:
    """Our options for gensim's settings, or None if they are beyond ours."""
    options: dict[str, Any] = {"objective": "hierarchical"}
    if settings.get("negative", 0) > 0:
        options = {"negative": settings["negative"], "negative_exponent": settings.get("ns_exponent", 0.75)}
    elif not settings.get("hs"):
        return None
    if ngrams := vectors.subwords:
        options |= {"subwords": True, "buckets": ngrams.buckets}
        options |= {"shortest_ngram": ngrams.shortest, "longest_ngram": ngrams.longest}
    window = settings.get("window", 5)
    try:
        return (SkipGram if settings.get("sg") else CBOW)(
            dim=vectors.dim,
            window="all" if window > _WIDEST_WINDOW else window,
            fixed_window=not settings.get("shrink_windows", True) and window <= _WIDEST_WINDOW,
            epochs=settings.get("epochs") or None,
            # Programs that lower alpha in a loop of their own often leave it at 0 or below.
            learning_rate=settings["alpha"] if settings.get("alpha", 0) > 0 else None,
            sample=_sample(settings, vectors),
            add_context=False,
            **options,
        )
    except WordvaneError:
        return None


def _tree(keyed: Saved, listed: list[Any]) -> Ids | None:
    """The links of `huffman_links` for gensim's tree, whose nodes and branches are numbered the other way round."""
    size = len(listed)
    codes, points = (_of_each_word(keyed, listed, name) for name in ("code", "point"))
    if codes is None or points is None or size < 2:
        return None
    links = [-1] * (2 * size - 1)
    for word, (code, point) in enumerate(zip(codes, points, strict=True)):
        branches, nodes, below = pickled_list(code), pickled_list(point), word
        if len(nodes) > _LONGEST_PATH:
            return None
        for branch, node in zip(reversed(branches), reversed(nodes), strict=True):
            ours = size - 2 - _integer(node, "a node of the tree", most=size - 2)
            links[below], below = 2 * ours + (not branch), size + ours
            if links[below] >= 0:
                break
    tree = np.array(links, np.int32)
    whole = np.array_equal(np.sort(tree), np.arange(-1, 2 * size - 2))
    return tree if whole and (tree[size:] >> 1 < np.arange(size - 1)).all() else None


def _output_weights(model: Saved, name: str, shape: tuple[int, ...]) -> Floats | None:
    try:
        weights = model.matrix(name)
    except MissingArrayError as error:
        warnings.warn(
            f"{model.source.name} lacks the file {error}. Its vectors are whole, but it cannot be trained further.",
            stacklevel=2,
        )
        return None
    # A program that adds or removes words in model.wv leaves weights that no longer match them.
    if weights is None or weights.shape != shape:
        return None
    if not (math.isfinite(weights.min()) and math.isfinite(weights.max())):
        raise ValueError(f"{name} has values that are not finite")
    return weights


def _training_state(model: Saved, keyed: Saved, table: _Table, method: Word2Vec) -> dict[str, Any]:
    """The arguments of `Model` that further training and `predict` need, if the file has them."""
    position, shape = Position(epoch=method.epochs or 0), table.vectors.matrix.shape
    if method.subwords:
        return {}
    if method.negative:
        contexts = _output_weights(model, "syn1neg", shape)
        return {} if contexts is None else {"context_vectors": contexts, "position": position}
    nodes = _output_weights(model, "syn1", shape)
    if nodes is None or (tree := _tree(keyed, table.listed)) is None:
        return {}
    return {"state": {"nodes": sealed(nodes[-2::-1].copy())}, "parameters": {"tree": tree}, "position": position}


def _origin(model: Saved, vectors: Vectors) -> dict[str, Any]:
    settings = _settings(model)
    return {
        "seed": settings.get("seed"),
        "min_count": max(math.ceil(settings.get("min_count", 1)), 1),
        "max_words": None,
        "corpus_words": settings.get("corpus_total_words", vectors.total_count),
        "gensim": {"class": model.kind, **settings},
    }


def _read_word2vec(model: Saved) -> Vectors:
    keyed = model.part("wv") or model  # before gensim 1, a model held its vectors itself
    table, options = _read_table(keyed, trained=True), model.source.options
    vectors, origin = table.vectors, _origin(model, table.vectors)
    is_part = options.limit is not None or options.words is not None
    lost_ngrams = model.kind == "FastText" and not keyed.get("compatible_hash")
    if is_part or lost_ngrams or (method := _method(origin["gensim"], vectors)) is None:
        return vectors
    return Word2VecModel(
        vectors.keys,
        vectors.matrix,
        norms=vectors.norms,
        counts=vectors.counts,
        subwords=vectors.subwords,
        method=method,
        origin=origin,
        **_training_state(model, keyed, table, method),
    )


def _read_doc2vec(model: Saved) -> Vectors:
    source = model.source
    whole = replace(source.options, limit=None, words=None)
    words, documents, outputs = _read_table(model.part("wv") or model, whole, trained=True).vectors, None, None
    origin = _origin(model, words)
    # gensim 3 could drop the documents before saving.
    if (tags := model.part("dv", "docvecs")) and (tags.get("index_to_key") or tags.get("offset2doctag") is not None):
        with suppress(_NoVectorsError):
            documents = _read_table(tags, whole, trained=False).vectors
            documents.mapped = model.mapped
    settings = origin["gensim"]
    if (settings.get("sg") or not settings.get("dm_concat")) and settings.get("negative", 0) > 0:
        outputs = _output_weights(model, "syn1neg", words.matrix.shape)
    try:
        vectors = with_documents(source.name, words, documents, outputs, origin, _sample(origin["gensim"], words))
    except WordvaneError as error:
        raise source.fault(f"is damaged. {error}") from error
    return source.options.part_of(vectors, source.name)


_MODELS = {"Word2Vec": _read_word2vec, "FastText": _read_word2vec, "Doc2Vec": _read_doc2vec}
