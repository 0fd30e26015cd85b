"""Write a static-embedding folder, which model2vec and sentence-transformers both load."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.formats.folder import atomic_folder, write_text
from wordvane.formats.spelling import SURROGATES, writable_words
from wordvane.storage import write_tensors
from wordvane.text import tokenizer as rules
from wordvane.text.tokenizer import Tokenizer
from wordvane.vectors.vectors import Vectors

FILES = _TENSORS, _TOKENIZER, _CONFIG, _MODULES = "model.safetensors", "tokenizer.json", "config.json", "modules.json"

_FINAL_SIGMA = r"(?<=\p{Cased})Σ(?!\p{Case_Ignorable}*\p{Cased})"  # Python's lower() knows it; theirs does not


def _replace(pattern: dict[str, str], content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": pattern, "content": content}


def _tokenizer_file(tokenizer: Tokenizer, words: list[str]) -> dict[str, Any]:
    """The model's rules for splitting text, as a Hugging Face tokenizer whose ids are the rows."""
    ids = {word: row for row, word in enumerate(words)}
    unknown = "[UNK]"
    while unknown in ids:
        unknown = f"[{unknown}]"
    steps, added = [_replace({"String": "\n"}, " ")], []
    pattern = r"[^ \t\n\v\f\r]+" if tokenizer.kind == "whitespace" else rules.WORD_PATTERN
    if tokenizer.kind != "whitespace":
        lower = not tokenizer.keep_case
        if tokenizer.kind == "tokens":
            # The rules are unknown. Words that ours would break up, such as "u.s.", are looked for first.
            lower = all(word == word.lower() for word in words)
            spelling = Tokenizer("words", keep_case=True)
            unusual = (word for word in words if not (word.isascii() and word.isalnum()))
            added = [word for word in unusual if spelling.split(word) != [word] and any(map(str.isalnum, word))]
        steps += [_replace({"String": form}, plain) for form, plain in rules.PLAIN_FORMS.items()]
        steps += [_replace({"Regex": _FINAL_SIGMA}, "ς"), {"type": "Lowercase"}] * lower + [{"type": "NFC"}]
    flags = {"single_word": True, "lstrip": False, "rstrip": False, "normalized": False, "special": False}
    return {
        "version": "1.0",
        "added_tokens": [{"id": ids[word], "content": word, **flags} for word in added],
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True},
        "model": {"type": "WordLevel", "vocab": {**ids, unknown: len(ids)}, "unk_token": unknown},
    }


def write_static(vectors: Vectors, path: Path) -> None:
    if vectors.tokenizer.kind == "callable":
        raise WordvaneError(
            "A static-embedding folder cannot hold your own tokenizer. "
            "To split text by general rules instead, export wordvane.Vectors(model.words, model.matrix)."
        )
    words = writable_words(vectors, SURROGATES, "A static-embedding folder")
    if vectors.phrases:
        warnings.warn("The folder's tokenizer does not join phrases: write them as new_york.", stacklevel=2)
    if vectors.tokenizer.segment:
        warnings.warn("The folder's tokenizer needs spaces between Chinese, Japanese or Thai words.", stacklevel=2)
    # sentence-transformers averages the unknown token's row in. Zeros leave the direction as it is.
    matrix = np.vstack([vectors.matrix, np.zeros((1, vectors.dim), np.float32)])
    documents = {
        _TOKENIZER: _tokenizer_file(vectors.tokenizer, words),
        _CONFIG: {"normalize": False, "embedding_dtype": "float32", "max_length": None},
        _MODULES: [{"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"}],
    }
    with atomic_folder(path, FILES) as folder:
        write_tensors(folder / _TENSORS, {"embeddings": matrix}, {"export": "static"})
        for name, document in documents.items():
            write_text(folder / name, json.dumps(document, ensure_ascii=False))
