"""Texts to features, as a scikit-learn transformer."""

import os
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wordvane import machine
from wordvane.api.files import as_vectors
from wordvane.api.training import train
from wordvane.arrays import Floats
from wordvane.errors import WordvaneError, import_extra
from wordvane.options import checked
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Splitter
from wordvane.training.model import Method
from wordvane.vectors.embedding import Coverage, Tally, Weights
from wordvane.vectors.texts import Text, Texts, clean_texts
from wordvane.vectors.vectors import Vectors

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted


class TextVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer that makes one row of features for each text or list of tokens.

    It averages word vectors, which are either given or trained in `fit`.

    Args:
        vectors: pretrained vectors, or their file. Without them, `fit` trains on its texts.
        method: the method to train, as in `wordvane.train`. Default: skip-gram, or what `preset` or `update` implies.
        weights: "mean" or "sif", as in `embed`.
        remove_common: subtract from every row the direction that the rows of `fit` share most, as the SIF paper does.
        tokenizer: a function from a line to its tokens; for training also "words" or "whitespace".
        **options: any other option of `wordvane.train`. A grid search can set each, given here or not.

    Attributes:
        vectors_: the vectors in use.
        coverage_: how much of the texts of `fit` they know.
        common_: the unit vector that `remove_common` found, or None.

    Examples:
        >>> import wordvane
        >>> vectors = wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]])
        >>> wordvane.TextVectorizer(vectors).fit_transform(["cat and dog", "a dog"]).tolist()
        [[3.5, 3.5], [3.0, 4.0]]
    """

    def __init__(
        self,
        vectors: Vectors | PathLike | None = None,
        *,
        method: Method | str | None = None,
        weights: Weights = "mean",
        remove_common: bool = False,
        tokenizer: Splitter | str | None = None,
        **options: Any,
    ) -> None:
        self.vectors, self.method, self.weights = vectors, method, weights
        self.remove_common, self.tokenizer = remove_common, tokenizer
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, including the options for training.

        Args:
            deep: as in scikit-learn, whether to include the parameters of nested estimators.

        Returns:
            The value of each parameter by name.
        """
        return {**super().get_params(deep), **self._options}

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Args:
            **params: any argument of the constructor, including any option of `wordvane.train`.

        Returns:
            This transformer.
        """
        named = self._get_param_names()
        self._options = self._options | {name: value for name, value in params.items() if name not in named}
        super().set_params(**{name: value for name, value in params.items() if name in named})
        return self

    def __sklearn_clone__(self) -> Self:
        # Vectors are never changed here, so each fit of a search can share them instead of copying gigabytes.
        params = self.get_params(deep=False)
        params |= {name: clone(value, safe=False) for name, value in params.items() if not isinstance(value, Vectors)}
        twin = type(self)(**params)
        if hasattr(self, "_sklearn_output_config"):
            twin.set_output(**self._sklearn_output_config)
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.input_tags.allow_nan = True, False, True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Texts, y: object = None) -> Self:  # noqa: N803
        """Train or load the word vectors, and find the common direction if `remove_common` is set.

        Args:
            X: texts or lists of tokens, as `Vectors.embed` takes them.
            y: ignored.

        Returns:
            This transformer.
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Texts, y: object = None) -> Floats:  # noqa: N803
        """Fit on texts and return their features, reading them only once.

        Args:
            X: texts or lists of tokens, as `Vectors.embed` takes them.
            y: ignored.

        Returns:
            A float32 array with one row for each text.
        """
        return self._without_common(self._fit(X))

    def transform(self, X: Texts) -> Floats:  # noqa: N803
        """Compute the features of texts.

        Args:
            X: texts or lists of tokens, as `Vectors.embed` takes them.

        Returns:
            A float32 array with one row for each text. The row is zeros if no word of the text has a vector.
        """
        check_is_fitted(self)
        return self._without_common(self._embed(self.vectors_, X))

    def _fit(self, given: Texts) -> Floats:
        checked("weights", self.weights, Weights)
        checked("remove_common", self.remove_common, bool)
        texts, coverage = list(clean_texts(given)), Coverage()
        vectors = self._train(texts) if self.vectors is None else self._pretrained(self.vectors)
        rows = self._embed(vectors, texts, coverage)
        tally = Tally(None)
        tally.merge(coverage)
        tally.finish()
        self.common_ = _common_direction(rows) if self.remove_common else None
        self.vectors_: Vectors = vectors
        self.coverage_, self._n_features_out = coverage, rows.shape[1]
        return rows

    def _train(self, texts: list[Text]) -> Vectors:
        options: dict[str, Any] = {"progress": False, **self._options}
        if self.tokenizer is not None:
            options["tokenizer"] = self.tokenizer
        # On a cluster, threads are those of its workers, which this process's limit says nothing about.
        if options.get("threads") is None and options.get("cluster") is None and (limit := _thread_limit()):
            options["threads"] = limit
        model: Vectors = train([text for text in texts if text], self.method, **options)
        return model

    def _pretrained(self, vectors: Vectors | PathLike) -> Vectors:
        named = {"method": self.method, "tokenizer": None if callable(self.tokenizer) else self.tokenizer}
        for name, value in (named | self._options).items():
            if value is not None:
                raise WordvaneError(
                    f"{name}={value!r:.40} is an option for training, but this TextVectorizer was given its vectors. "
                    "Leave out one of the two."
                )
        return as_vectors(vectors)

    def _embed(self, vectors: Vectors, texts: Texts, coverage: Coverage | None = None) -> Floats:
        splitter = self.tokenizer if callable(self.tokenizer) else None
        return vectors.embed(texts, weights=self.weights, tokenizer=splitter, coverage=coverage)

    def _without_common(self, rows: Floats) -> Floats:
        if self.common_ is None:
            return rows
        # Not a matrix product, whose rounding of one row depends on how many there are.
        return np.asarray(rows - (rows * self.common_).sum(axis=1, keepdims=True) * self.common_)


def _thread_limit() -> int | None:
    """The share of the cores that joblib gives each worker process under `n_jobs`, as scikit-learn itself reads it."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(limit), machine.cores()) if limit.isdecimal() else None


def _common_direction(rows: Floats) -> Floats:
    """The first right singular vector of the rows, which are not centred."""
    if np.count_nonzero(rows.any(axis=1)) < 2:
        raise WordvaneError("remove_common needs at least two texts with known words to fit on.")
    direction: Floats = np.linalg.eigh((rows.T @ rows).astype(np.float64)).eigenvectors[:, -1].astype(np.float32)
    return direction
