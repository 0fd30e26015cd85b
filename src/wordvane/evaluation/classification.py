"""How well a linear classifier labels texts from the mean of their word vectors."""

from collections import Counter

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.evaluation.labelled import LabelledSet
from wordvane.evaluation.scores import Score, share, share_interval
from wordvane.vectors.vectors import Vectors

FOLDS = 5
_STEPS = 500


def classify(features: Array, labels: Longs, unlabelled: Array) -> Longs:
    """Multinomial logistic regression on standardised features, with a unit Gaussian prior on the weights."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    classes, targets = np.unique(labels, return_inverse=True)
    mean, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    spread[spread == 0] = 1
    standard = (features - mean) / spread
    # The same problem on uncorrelated axes, where it takes far fewer steps.
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    stretch = 1 / np.sqrt(variances.clip(0) + 10 / len(standard))
    inputs = np.column_stack([standard @ (axes * stretch), np.ones(len(standard))])
    prior, cases = np.append(stretch**2, 0)[:, None], np.arange(len(inputs))

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(-1, len(classes))
        logs = log_softmax(inputs @ weights, axis=1)
        errors = np.exp(logs)
        errors[cases, targets] -= 1
        value = (prior * weights**2).sum() / 2 - logs[cases, targets].sum()
        return value / len(cases), (inputs.T @ errors + prior * weights).ravel() / len(cases)

    start = np.zeros(inputs.shape[1] * len(classes))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "gtol": 1e-5})
    weights = found.x.reshape(-1, len(classes))
    scores = (unlabelled - mean) / spread @ (axes * stretch) @ weights[:-1] + weights[-1]
    return np.asarray(classes[scores.argmax(axis=1)])


def _folds(test: LabelledSet, labels: Longs) -> Longs:
    """Even shares of each label. Copies of a text stay together, or the classifier would have seen its test."""
    order = np.random.default_rng(0).permutation(len(labels))
    by_text: dict[str, int] = {}
    for place in order[np.argsort(labels[order], kind="stable")].tolist():
        by_text.setdefault(str(test.texts[place]), len(by_text) % FOLDS)
    return np.array([by_text[str(text)] for text in test.texts])


def score_classification(vectors: Vectors, test: LabelledSet) -> Score:
    """Accuracy on the held-out texts, or by cross-validation. Texts without a known word are not scored."""
    features, labels = vectors.embed(test.texts), np.unique(test.labels, return_inverse=True)[1]
    known = features.any(axis=1)
    folds = np.arange(len(labels)) >= len(labels) - test.held_out if test.held_out else _folds(test, labels)
    right, by_majority = [], []
    for fold in [1] if test.held_out else range(FOLDS):
        learnt, asked = known & (folds != fold), known & (folds == fold)
        if learnt.any() and asked.any():
            right += (classify(features[learnt], labels[learnt], features[asked]) == labels[asked]).tolist()
            by_majority += (labels[asked] == Counter(labels[learnt].tolist()).most_common(1)[0][0]).tolist()
    return Score(
        name=test.name,
        measure="accuracy",
        value=share(np.array(right, bool)),
        interval=share_interval(np.array(right, bool)),
        scored=len(right),
        cases=test.held_out or len(labels),
        baseline=share(np.array(by_majority, bool)),
    )
