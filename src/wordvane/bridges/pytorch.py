"""Vectors as a PyTorch embedding layer."""

from typing import Any, NamedTuple

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.arrays import Longs
from wordvane.bridges.matrix import mean_vector
from wordvane.errors import import_extra
from wordvane.options import checked
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Key, Splitter
from wordvane.vectors.embedding import Coverage, Tally
from wordvane.vectors.texts import Texts, number_texts
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.vocabulary import Vocabulary

_FIRST_WORD = 2


class TextToIds:
    """Turns texts into ids for the layer that `to_torch` returns with it.

    It pickles without the vectors, so it can be a `DataLoader`'s `collate_fn`.

    Args:
        vectors: the vectors of the layer.
        tokenizer: a function from a line to its tokens, in place of the model's own rules.

    Attributes:
        padding_id: the id that fills a row after the end of its text.
        unknown_id: the id of every out-of-vocabulary word.
    """

    padding_id = 0
    unknown_id = 1

    def __init__(self, vectors: Vectors, tokenizer: Splitter | None = None) -> None:
        self._vocabulary = Vocabulary(
            vectors.keys, tokenizer=vectors.tokenizer, splitter=tokenizer or vectors.splitter, phrases=vectors.phrases
        )

    @property
    def words(self) -> list[Key]:
        """The word of each id."""
        return ["<pad>", "<unk>", *self._vocabulary.words]

    def __call__(self, texts: Texts, *, length: int | None = None, coverage: Coverage | None = None) -> Any:
        """Split texts as `Vectors.embed` does, and replace each word by its id.

        Args:
            texts: strings or lists of tokens.
            length: the width to which every row is padded or cut. Default: that of the longest text.
            coverage: a `Coverage` to which the known and unknown words are added.

        Returns:
            An int64 tensor with a row for each text, padded on the right.
        """
        length = checked("length", length, int | None, at_least=1)
        tally = Tally(coverage)
        ids, lengths = self._flat(texts, tally)
        tally.finish()
        width = length or max(int(lengths.max(initial=0)), 1)
        columns = np.arange(len(ids)) - np.repeat(lengths.cumsum() - lengths, lengths)
        table = np.full((len(lengths), width), self.padding_id, np.int64)
        table[np.arange(width) < lengths[:, None]] = ids[columns < width]
        return import_extra("torch", "torch").from_numpy(table)

    def _flat(self, texts: Texts, tally: Tally) -> tuple[Longs, Longs]:
        size, parts, lengths = len(self._vocabulary), [], []
        for batch in number_texts(self._vocabulary, texts):
            known = batch.ids < size
            tally.add(batch, batch.only(known), size)
            parts.append(np.where(known, batch.ids + _FIRST_WORD, self.unknown_id))
            lengths.append(np.diff(batch.starts))
        return np.concatenate(parts, dtype=np.int64), np.concatenate(lengths)


class TorchEmbedding(NamedTuple):
    """The result of `to_torch`.

    Attributes:
        embedding: a `torch.nn.Embedding`.
        to_ids: the function from texts to that layer's ids.
    """

    embedding: Any
    to_ids: TextToIds


def to_torch(vectors: Vectors | PathLike, *, freeze: bool = True, tokenizer: Splitter | None = None) -> TorchEmbedding:
    """Make a PyTorch `nn.Embedding` with a copy of the vectors, and the function that turns texts into its ids.

    Row 0 is padding, which is zeros and stays so. Row 1, the mean of all vectors, stands for unknown words.
    The words follow in their order.

    Args:
        vectors: vectors, or their file.
        freeze: False lets training fine-tune the vectors.
        tokenizer: a function from a line to its tokens, in place of the model's own rules.

    Returns:
        The pair `(embedding, to_ids)`.

    Examples:
        >>> import wordvane
        >>> embedding, to_ids = wordvane.to_torch(wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]]))
        >>> to_ids(["cat and dog", "dog"]).tolist()
        [[2, 1, 3], [3, 0, 0]]
        >>> embedding(to_ids(["dog"])).tolist()
        [[[3.0, 4.0]]]
    """
    torch, source = import_extra("torch", "torch"), as_vectors(vectors)
    weight = np.vstack([np.zeros(source.dim, np.float32), mean_vector(source), source.matrix])
    layer = torch.nn.Embedding.from_pretrained(
        torch.from_numpy(weight), freeze=checked("freeze", freeze, bool), padding_idx=TextToIds.padding_id
    )
    return TorchEmbedding(layer, TextToIds(source, tokenizer))
