"""A doc2vec model: a vector for each record that it was trained on, and inference for new texts."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane import machine
from wordvane.arrays import Floats, sealed
from wordvane.errors import WordvaneError
from wordvane.methods.doc2vec.options import Doc2VecOptions
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Key, Splitter, plain_keys
from wordvane.training.model import Model
from wordvane.vectors.embedding import Coverage, Weights, text_rows
from wordvane.vectors.file import Contents
from wordvane.vectors.texts import Texts, as_tokens, records
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from wordvane.methods.doc2vec.inference import Inference


class Doc2VecModel(Model):
    """Document vectors, and the word vectors that were trained with them.

    Without `train_words`, a word's vector is the output vector with which the documents predict it. Two words are
    then near each other if they occur in similar documents.
    """

    method: Doc2VecOptions

    def __init__(self, *arguments: Any, **parts: Any) -> None:
        super().__init__(*arguments, **parts)
        saved = Contents(self.parameters)
        saved.tensor("documents", np.float32, None, self.method.dim)
        saved.tensor("outputs", np.float32, len(self), self.method.dim)
        if self.method.distributed_memory:  # apart from `matrix`, which a user may replace
            saved.tensor("inputs", np.float32, len(self), self.method.dim)
        for name in ("noise", "kept"):
            saved.tensor(name, np.float32, len(self))

    @cached_property
    def documents(self) -> Vectors:
        """A vector for each record of the corpus, whose key is its position, from 0. An update adds its records.

        A record without a word of the vocabulary has a row of zeros.

        Examples:
            >>> import wordvane
            >>> texts = ["cats chase mice", "banks lend money", ""] * 50
            >>> model = wordvane.train(texts, "doc2vec", dim=8, threads=1, progress=False)
            >>> len(model.documents), texts[model.documents.most_similar(0)[0][0]]
            (150, 'cats chase mice')
        """
        matrix = self.parameters["documents"]
        documents = Vectors(range(len(matrix)), sealed(matrix))
        documents.mapped, documents._verify_file = self.mapped, self._verify_file
        return documents

    def by_tag(self, tags: Iterable[Key | Iterable[Key]]) -> Vectors:
        """Name the documents. A tag that several records share gets the mean of their vectors.

        Args:
            tags: for each record, a tag or a list of tags. All are strings, or all are integers.

        Returns:
            A vector for each tag, in order of first appearance. Rows of zeros do not count toward a mean.

        Examples:
            >>> import wordvane
            >>> texts = ["cats chase mice", "banks lend money"] * 50
            >>> model = wordvane.train(texts, "doc2vec", dim=8, threads=1, progress=False)
            >>> subjects = model.by_tag(["pets", "finance"] * 50)
            >>> subjects.most_similar(model.embed(["banks lend"])[0])[0][0]
            'finance'
        """
        if isinstance(tags, str):
            raise WordvaneError("Pass a list with a tag, or a list of tags, for each record.")
        documents = self.documents
        lists = [[given] if (listed := as_tokens(given)) is None else listed for given in records(tags)]
        if len(lists) != len(documents):
            raise WordvaneError(
                f"The model has {len(documents):,} records, but there are tags for {len(lists):,}. "
                "Give an entry for each record, empty ones included."
            )
        index: dict[Key, int] = {}
        places = [index.setdefault(tag, len(index)) for tag in plain_keys(tag for some in lists for tag in some)]
        if not places:
            raise WordvaneError("No record has a tag. Give at least one.")
        rows, owners = np.divmod(
            np.unique(np.repeat(np.arange(len(lists)), list(map(len, lists))) * len(index) + places), len(index)
        )
        sums = np.zeros((len(index), documents.dim))
        np.add.at(sums, owners, documents.matrix[rows])
        return Vectors(list(index), sums / np.maximum(np.bincount(owners, documents.norms[rows] > 0), 1)[:, None])

    @cached_property
    def _inference(self) -> "Inference":
        from wordvane.methods.doc2vec.inference import new_inference

        self.verify()
        return new_inference(self.parameters, self.method)

    def embed(
        self,
        texts: Texts,
        *,
        weights: Weights = "mean",
        tokenizer: Splitter | None = None,
        coverage: Coverage | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        threads: int | None = None,
    ) -> Floats:
        """Infer a document vector for each text. A text always gets the same row, whatever the other texts are.

        Args:
            texts: strings, which are split as they were in training, or lists of tokens.
            weights: only "mean", since words are weighted as in training.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
            coverage: a `Coverage` to which the known and unknown words are added.
            epochs: passes over each text. Default: as in training.
            learning_rate: the first step size. Default: as in training.
            threads: threads to use, which do not change the result. Default: every core.

        Returns:
            A float32 array with a row for each text. The row is zeros if the text has no word of the vocabulary.
        """
        if weights != "mean":
            raise WordvaneError(
                f"A model of doc2vec weights a text's words as it did in training. Leave out {spelled('weights')}."
            )
        passes = checked("epochs", self.method.epochs if epochs is None else epochs, int, at_least=1, below=2**31)
        rate = checked("learning_rate", learning_rate, float | None, above=0, at_most=1e6) or self.method.learning_rate
        workers = checked("threads", threads, int | None, at_least=1, at_most=1024) or machine.cores()
        return self._inference.vectors(*text_rows(self, texts, tokenizer, coverage), passes, rate, workers)

    def describe(self) -> dict[str, Any]:
        """List the facts that `wordvane info` shows: those of `Model.describe`, and the number of documents."""
        return {"words": len(self), "documents": len(self.parameters["documents"])} | super().describe()
