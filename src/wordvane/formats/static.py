"""A static-embedding folder, which model2vec and sentence-transformers both load."""

import json
import warnings
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from wordvane.errors import WordvaneError, file_errors
from wordvane.formats.reading import Source, collect
from wordvane.formats.writing import SURROGATES, atomic_folder, writable_words, write_text
from wordvane.options import checked, hints
from wordvane.run import Run
from wordvane.storage import starts_as_tensors, write_tensors
from wordvane.text import tokenizer as rules
from wordvane.text.tokenizer import Tokenizer
from wordvane.vectors.vectors import Vectors

FILES = _TENSORS, _TOKENIZER, _CONFIG, _MODULES = "model.safetensors", "tokenizer.json", "config.json", "modules.json"
PLACES = (_TENSORS, f"0_StaticEmbedding/{_TENSORS}")

Json = dict[str, Any]

_COMMONEST = 100_000  # words whose other spellings the tokenizer knows
_PIECES = Tokenizer("whitespace")
_SPACES = r" \t\n\v\f\r"
_MARK = "\ufdd0"  # a noncharacter, which no text holds
_FINAL_SIGMA = r"(?<=\p{Cased})Σ(?!\p{Case_Ignorable}*\p{Cased})"  # Python's lower() knows it; theirs does not


def recognise(source: Source) -> bool:
    """The tensors of a folder that we, model2vec or sentence-transformers saved."""
    header = source.head[: 8 + int.from_bytes(source.head[:8], "little")] if starts_as_tensors(source.head) else b""
    return source.size is not None and (b'"embeddings":' in header or b'"embedding.weight":' in header)


def read(source: Source) -> Vectors:
    beside = source.path.with_name(_TOKENIZER)
    try:
        with file_errors("read", beside):
            model = json.loads(beside.read_bytes())["model"]
        with safe_open(source.path, "numpy") as tensors:
            if model["type"] != "WordLevel" or len(names := tensors.keys()) > 1:
                raise source.fault(
                    "holds weighted tokens or pieces of words, not word vectors. "
                    "Open its folder with model2vec or sentence-transformers."
                )
            matrix, ours = tensors.get_tensor(names[0]), json.loads((tensors.metadata() or {}).get("wordvane", "{}"))
        ids = model["vocab"]
        tokens = sorted(ids, key=ids.get)
        if sorted(ids.values()) != list(range(len(matrix))) or matrix.ndim != 2:
            raise ValueError(f"{_TOKENIZER} has {len(ids):,} tokens for a matrix of the shape {matrix.shape}")
        unknown = ids.get(model["unk_token"], len(ids))
        settings = {
            name: checked(name, value, hints(Tokenizer)[name]) for name, value in ours.get("tokenizer", {}).items()
        }
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise source.fault(f"is in a static-embedding folder that is damaged ({error}). Export it again.") from error
    # In our own export, only case variants follow the unknown token.
    parts = [slice(unknown)] if ours else [slice(unknown), slice(unknown + 1, None)]
    vectors = collect(source, ((tokens[part], matrix[part].astype(np.float32, copy=False)) for part in parts))
    vectors.tokenizer = Tokenizer(**settings)
    return vectors


def _replace(pattern: dict[str, str], content: str) -> Json:
    return {"type": "Replace", "pattern": pattern, "content": content}


def _case_variants(words: list[str]) -> dict[str, int]:
    """Forms with capitals that are not among the words, each with the row of its lower-case word.

    `embed` tries a word as written and then in lower case. A Hugging Face tokenizer can only do one or the other.
    """
    known = set(words)
    return {
        form: row
        for row, word in enumerate(words[:_COMMONEST])
        for form in (word.capitalize(), word.title(), word.upper())
        if form not in known and form.lower() == word
    }


def _whole_pieces(words: list[str], version: int) -> tuple[list[str], list[Json]]:
    """The words that splitting would change, such as "u.s." or ",", and the normalizers that keep them apart.

    `embed` finds these only with white space on both sides. So the normalizers put a space at each end of every
    piece of text. They run on added tokens too, which then match only a whole piece.
    """
    cased = Tokenizer("words", keep_case=True, version=version)
    pieces, marked, seen = [], defaultdict(list), Counter[str]()
    for row, word in enumerate(words):
        if (word.isascii() and word.isalnum()) or _PIECES.split(word) != [word] or cased.split(word) == [word]:
            continue
        if (plain := cased.normalize(word)) != word:
            if row >= _COMMONEST:
                continue
            # Words that become the same once normalised, such as curly quotes, get different numbers of marks.
            seen[plain] += 1
            marked[seen[plain]].append("".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in word))
        pieces.append(word)
    steps = [_replace({"Regex": f"[{_SPACES}]+"}, "  "), {"type": "Prepend", "prepend": " "}]
    steps.append(_replace({"Regex": r"(?<=.)\z"}, " "))
    for marks, patterns in marked.items():
        steps.append(_replace({"Regex": f" (?=[!-~]*[^ -~])(?=(?:{'|'.join(patterns)}) )"}, " " + _MARK * marks))
    return pieces, steps


def _tokenizer_file(tokenizer: Tokenizer, tokens: list[str], unknown: str, *, lower: bool) -> Json:
    """The model's rules for splitting text, as a Hugging Face tokenizer whose ids are the rows."""
    ids = {token: row for row, token in enumerate(tokens)}
    steps, added = [_replace({"String": "\n"}, " ")], list[str]()
    pattern = f"[^{_SPACES}]+" if tokenizer.kind == "whitespace" else tokenizer.word_pattern
    lowering = [_replace({"Regex": _FINAL_SIGMA}, "ς"), {"type": "Lowercase"}] * lower
    plain_forms = [_replace({"String": form}, plain) for form, plain in tokenizer.plain_forms.items()]
    if tokenizer.kind == "words":
        steps += [*plain_forms, *lowering, {"type": "NFC"}]
    elif tokenizer.kind == "tokens":
        added, spacing = _whole_pieces(tokens, tokenizer.version)
        steps += [*lowering, *spacing, *plain_forms, {"type": "NFC"}]
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": True, "special": False}
    return {
        "version": "1.0",
        "added_tokens": [{"id": ids[word], "content": word, **flags} for word in added if word != unknown],
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True},
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": unknown},
    }


def write(vectors: Vectors, path: Path, _: Run) -> None:
    if vectors.tokenizer.kind == "callable":
        raise WordvaneError(
            "A static-embedding folder cannot hold your own tokenizer. "
            "To split text by general rules instead, export wordvane.Vectors(model.words, model.matrix)."
        )
    words = writable_words(vectors, SURROGATES, "A static-embedding folder")
    if vectors.phrases:
        warnings.warn("The folder's tokenizer does not join phrases: write them as new_york.", stacklevel=2)
    foreign = vectors.tokenizer.kind == "tokens"
    if vectors.tokenizer.segment or (foreign and rules.hidden_words("".join(words[:100]))):
        warnings.warn("The folder's tokenizer needs spaces between Chinese, Japanese or Thai words.", stacklevel=2)
    lower = all(word == word.lower() for word in words) if foreign else not vectors.tokenizer.keep_case
    variants = _case_variants(words) if foreign and not lower else {}
    unknown, taken = "[UNK]", {*words, *variants}
    while unknown in taken:
        unknown = f"[{unknown}]"
    # sentence-transformers averages the unknown token's row in. Zeros leave the direction as it is.
    zeros = np.zeros((1, vectors.dim), np.float32)
    matrix = np.vstack([vectors.matrix, zeros, vectors.matrix[list(variants.values())]])
    documents = {
        _TOKENIZER: _tokenizer_file(vectors.tokenizer, [*words, unknown, *variants], unknown, lower=lower),
        _CONFIG: {"normalize": False, "embedding_dtype": "float32", "max_length": None},
        _MODULES: [{"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"}],
    }
    with atomic_folder(path, FILES) as folder:
        write_tensors(
            folder / _TENSORS, {"embeddings": matrix}, {"export": "static", "tokenizer": asdict(vectors.tokenizer)}
        )
        for name, document in documents.items():
            write_text(folder / name, json.dumps(document, ensure_ascii=False))
