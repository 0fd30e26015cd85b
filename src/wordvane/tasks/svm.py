"""Train a linear support vector machine for each class, with settings and probabilities fitted on held-out labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from wordvane.arrays import Floats, Longs, Mask
from wordvane.kernels import linear
from wordvane.kernels.simd import aligned_zeros
from wordvane.kernels.target import LANES
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.tasks.calibration import FEW_HELD_OUT, Calibration, best_threshold, calibrate
from wordvane.tasks.features import Features, as_rows

_FOLDS = 5
_NO_FOLD = -1  # a machine that holds this out learns from every text
_ENOUGH_HELD_OUT = 2000  # texts; once the folds so far have as many, the others are not run
_TUNED_CLASSES = 96  # settings are compared on the commonest classes
_MANY_TAGS = 20
_LEAST_GAIN = 2.0  # in held-out log-likelihood, for a setting to replace the default
_MOST_EPOCHS, _TOLERANCE = 60, 0.02
_LEAST_WEIGHT = 0.01  # smaller ones are dropped, where the margin is 1
_MOST_CALIBRATION_SCORES = 4_000_000


@dataclass(frozen=True)
class Settings:
    """`cost` is the usual C, for texts of unit length. The next three scale those features, beside 1 for words.

    `naive_bayes` is how far each feature is scaled by its log-count ratio, as in NBSVM.
    """

    cost: float = 1.0
    bigrams: float = 1.0
    prefixes: float = 0.8
    vectors: float = 0.4
    naive_bayes: float = 0.0


_ALTERNATIVES = {
    "cost": (0.45, 2.5),
    "bigrams": (0.6, 1.6),
    "prefixes": (0.3, 1.4),
    "vectors": (0.0, 0.9),
    "naive_bayes": (0.25, 0.6),
}


class Machine(NamedTuple):
    settings: Settings
    fold: int  # that it holds out
    label: int


class Trained(NamedTuple):
    weights: linear.Rows
    intercepts: Floats
    calibration: Calibration
    threshold: float  # the probability from which one of several labels is given
    settings: dict[str, float]
    held_out: dict[str, Any]


class _Solved(NamedTuple):
    scores: list[Floats]  # of each machine that holds a fold out, for that fold's texts
    weights: sparse.csc_array  # a column for each of the other machines
    intercepts: Floats


class _Training:
    def __init__(self, features: Features, labels: sparse.csr_array, copies: Longs, exclusive: bool, run: Run) -> None:
        self.features, self.labels, self.exclusive, self.run = features, labels, exclusive, run
        self.by_class = labels.tocsc()
        self.fold_of = self._assign_folds(copies)
        sizes = np.bincount(self.fold_of[self.fold_of != _NO_FOLD], minlength=_FOLDS)
        needed = int(np.searchsorted(sizes.cumsum(), _ENOUGH_HELD_OUT)) + 1
        self.folds = [fold for fold in range(min(needed, _FOLDS)) if sizes[fold]]
        self.held = {fold: np.flatnonzero(self.fold_of == fold) for fold in self.folds}
        rows = features.rows
        squares = np.bincount(rows.columns, rows.values**2, sum(features.sizes)) / len(copies)
        kinds = np.split(squares, np.cumsum(features.sizes)[:-1])
        self.squares = np.array([*map(np.sum, kinds), features.dense.any()])  # a text's mean, for each kind of feature
        held = np.concatenate([*self.held.values(), np.zeros(0, np.int64)])
        self._truth = cache(lambda wanted, step: labels[held[::step]][:, list(wanted)].toarray())
        self.totals = cache(lambda fold: self._frequencies(self.fold_of != fold if fold != _NO_FOLD else None))

    def _assign_folds(self, copies: Longs) -> Longs:
        """Even shares of each label. Copies of a text stay together, or a machine would have seen its test."""
        firsts = np.random.default_rng(self.run.seed).permutation(np.unique(copies))
        main = np.asarray(self.labels.argmax(axis=1)).ravel()
        firsts = firsts[np.argsort(main[firsts], kind="stable")]
        folds = np.empty(len(copies), np.int64)
        folds[firsts] = np.arange(len(firsts)) % _FOLDS
        if self.exclusive:  # a class's only text cannot be both learnt and asked
            folds[firsts[np.bincount(main[firsts])[main[firsts]] == 1]] = _NO_FOLD
        return folds[copies]

    def _frequencies(self, texts: Mask | None) -> Floats:
        """In how many of these texts each sparse feature occurs."""
        rows = self.features.rows
        columns = rows.columns if texts is None else rows.columns[np.repeat(texts, np.diff(rows.starts))]
        return np.bincount(columns, minlength=sum(self.features.sizes)).astype(np.float32)

    def _targets(self, machine: Machine) -> Floats:
        targets = np.full(len(self.fold_of), -1, np.float32)
        targets[self.by_class.indices[slice(*self.by_class.indptr[machine.label : machine.label + 2])]] = 1
        if machine.fold != _NO_FOLD:
            targets[self.held[machine.fold]] = 0
        return targets

    def _log_ratios(self, fold: int, label: int) -> Floats:
        """The square of each feature's log-count ratio, scaled to a mean of 1 over the texts' features."""
        everywhere = self.totals(fold)
        inside = self._frequencies(self._targets(Machine(Settings(), fold, label)) > 0)
        share = float((inside.sum() + 1) / (everywhere.sum() + 2))
        squares = np.log((inside / share + 2) / ((everywhere - inside) / (1 - share) + 2)) ** 2
        return np.asarray(squares / max(float(everywhere @ squares / everywhere.sum()), 1e-9))

    def _solve(self, machines: Sequence[Machine]) -> _Solved:
        """Up to LANES machines at once, in one pass over the texts for each epoch."""
        features, texts = self.features, len(self.fold_of)
        uses_vectors = any(machine.settings.vectors for machine in machines)
        dense = features.dense if uses_vectors else np.zeros((texts, 0), np.float32)
        sizes, ratios = [*features.sizes, dense.shape[1]], cache(self._log_ratios)
        variances, targets = np.zeros((LANES, sum(sizes)), np.float32), np.zeros((LANES, texts), np.float32)
        for lane, machine in enumerate(machines):
            settings, targets[lane] = machine.settings, self._targets(machine)
            scales = np.array([1, settings.bigrams, settings.prefixes, 1, settings.vectors], np.float32)
            # Keeping the texts' mean length at 1 makes the settings independent, so each can be tuned alone.
            variances[lane] = np.repeat(settings.cost * scales**2 / np.dot(scales**2, self.squares), sizes)
            if blend := settings.naive_bayes:
                variances[lane, : sum(sizes[:3])] *= 1 - blend + blend * ratios(machine.fold, machine.label)[:-1]
        table = aligned_zeros(2 * variances.size)
        weights = table.reshape(-1, 2, LANES)[:, 0]
        table.reshape(-1, 2, LANES)[:, 1] = variances.T
        del variances
        duals, scores = np.zeros((2, texts, LANES), np.float32)
        state = linear.Machines(table, targets.T.copy(), duals, scores, np.flatnonzero(targets.any(axis=0)))
        linear.solve_machines(features.rows, dense, state, self.run.seed, _MOST_EPOCHS, _TOLERANCE)
        linear.score_machines(features.rows, dense, state, np.flatnonzero(~targets[: len(machines)].all(axis=0)))
        held = [scores[self.held[one.fold], lane] for lane, one in enumerate(machines) if one.fold != _NO_FOLD]
        folded, intercepts = features.fold(weights[:, [lane for lane, m in enumerate(machines) if m.fold == _NO_FOLD]])
        folded[np.abs(folded) < _LEAST_WEIGHT] = 0
        return _Solved(held, sparse.csc_array(folded), intercepts)

    def solve(self, machines: list[Machine], stage: str) -> Iterator[_Solved]:
        groups = [machines[start : start + LANES] for start in range(0, len(machines), LANES)]
        each = 4 * LANES * (4 * sum(self.features.sizes) + 4 * len(self.fold_of))  # bytes
        together = max(1, min(self.run.threads, self.run.memory // each))
        step = 1 if together < self.run.threads else 4  # groups for each thread between two reports
        for start in range(0, len(groups), together * step):
            self.run.report(Event(stage, start * LANES, len(machines), "models"))
            yield from self.run.map(self._solve, groups[start : start + together * step])
        self.run.report(Event(stage, len(machines), len(machines), "models"))

    def machines(self, settings: Settings, labels: list[int]) -> list[Machine]:
        return [Machine(settings, fold, label) for fold in self.folds for label in labels]

    def held_out(self, scores: Iterator[Floats], labels: list[int]) -> tuple[Floats, Mask]:
        """The next scores, which are those of `machines`, as a matrix of texts by labels, and the truth."""
        found = np.vstack([np.column_stack([next(scores) for _ in labels]) for _ in self.folds])
        step = math.ceil(found.size / _MOST_CALIBRATION_SCORES)
        found, truth = found[::step], self._truth(tuple(labels), step)
        asked = truth.any(axis=1) if self.exclusive and len(labels) > 1 else slice(None)
        return found[asked], truth[asked]

    def _loss(self, scores: Floats, truth: Mask) -> float:
        if self.exclusive or truth.shape[1] < _MANY_TAGS or not truth.any():
            return calibrate(scores, truth, self.exclusive, bends=not self.exclusive or truth.shape[1] == 1)[1]
        # Among many tags, what matters is that a text's own come first. Their plain likelihood favours underfitting.
        texts, tags = truth.nonzero()
        return calibrate(scores[texts], tags[:, None] == np.arange(truth.shape[1]), exclusive=True, bends=False)[1]

    def choose_settings(self, labels: list[int]) -> Settings:
        """Vary each setting alone, and combine the values that predict the held-out labels best."""
        default = Settings() if self.features.dense.size else Settings(vectors=0)
        if not self.folds:
            return default
        changes = [(name, value) for name, values in _ALTERNATIVES.items() for value in values]
        changes = [(name, value) for name, value in changes if name != "vectors" or default.vectors]
        tried = [default, *(replace(default, **{name: value}) for name, value in changes)]
        labels = sorted(labels, key=np.diff(self.by_class.indptr).__getitem__)[-_TUNED_CLASSES:]
        solved = self.solve([one for settings in tried for one in self.machines(settings, labels)], "Tuning")
        scores = iter([column for group in solved for column in group.scores])
        results = [self.held_out(scores, labels) for _ in tried]
        first, *losses = self.run.map(lambda result: self._loss(*result), results)
        better = sorted(zip(losses, changes, strict=True), reverse=True)
        return replace(default, **dict(change for loss, change in better if loss < first - _LEAST_GAIN))


def train_machines(features: Features, labels: sparse.csr_array, copies: Longs, exclusive: bool, run: Run) -> Trained:
    """`labels` has a row for each text and a column for each class. copies[i] is the first text that equals text i."""
    training = _Training(features, labels, copies, exclusive, run)
    wanted = [1] if exclusive and labels.shape[1] == 2 else list(range(labels.shape[1]))
    with threadpool_limits(1):
        settings = training.choose_settings(wanted)
        machines = training.machines(settings, wanted) + [Machine(settings, _NO_FOLD, label) for label in wanted]
        solved = list(training.solve(machines, "Training"))
    calibration, threshold, held_out = Calibration(), 0.5, {}
    if training.folds:
        scores, truth = training.held_out((column for group in solved for column in group.scores), wanted)
        calibration = calibrate(scores, truth, exclusive)[0]
        chances = calibration.probabilities(scores, exclusive)
        truth = np.hstack([~truth, truth]) if len(wanted) == 1 else truth
        right = truth[np.arange(len(truth)), chances.argmax(axis=1)]
        held_out = {"texts": len(right), "accuracy" if exclusive else "precision_at_1": float(right.mean())}
        if not exclusive and len(truth) >= FEW_HELD_OUT:
            threshold = best_threshold(chances, truth, bool(np.diff(labels.indptr).all()))
    weights = _filled(sparse.hstack([group.weights for group in solved], "csc").tocsr())
    intercepts = np.concatenate([group.intercepts for group in solved])
    return Trained(weights, intercepts, calibration, threshold, asdict(settings), held_out)


def _filled(weights: sparse.csr_array) -> linear.Rows:
    """The same matrix with explicit zeros in rows that are a third full, since full rows are added much faster."""
    rows, width = as_rows(weights), weights.shape[1]
    sizes = np.diff(rows.starts)
    full = 3 * sizes >= width
    new_sizes = np.where(full, width, sizes)
    starts = np.append(0, new_sizes.cumsum())
    columns = (np.arange(starts[-1]) - np.repeat(starts[:-1], new_sizes)).astype(np.int32)
    within = np.where(np.repeat(full, sizes), rows.columns, np.arange(sizes.sum()) - np.repeat(rows.starts[:-1], sizes))
    places, values = np.repeat(starts[:-1], sizes) + within, np.zeros(len(columns), np.float32)
    columns[places], values[places] = rows.columns, rows.values
    return linear.Rows(starts, columns, values)
