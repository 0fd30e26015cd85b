"""Turn a classifier's scores into probabilities that match how often it is right."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Mask

FEW_HELD_OUT = 200  # fewer texts than this cannot place a decision boundary
# Where a label is rare, its log-odds rise steeply from the negative margin and then flatten, so one slope fits badly.
_KNOTS = np.array([-0.75, -0.35, 0.35, 0.75], np.float32)
_BINS_A_UNIT, _FARTHEST = 200, 4  # a sigmoid is fitted to a histogram of the scores
_USUAL_SLOPE, _SLOPE_PRECISION = 4.0, 2.0  # of a prior on each slope's logarithm


def sigmoid(scores: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-scores)))


def softmax(scores: Floats) -> Floats:
    """In place."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


class Calibration(NamedTuple):
    """Log-odds as a rising, piecewise linear function of the score. It is `offset` at 0, and bends at the knots."""

    knots: Floats = _KNOTS[:0]
    slopes: Floats = np.array([_USUAL_SLOPE], np.float32)
    offset: float = 0.0

    def probabilities(self, scores: Floats, exclusive: bool) -> Floats:
        """Two exclusive classes come as one column of scores, the second's, and leave as two."""
        odds = scores * self.slopes[0]
        for knot, bend in zip(self.knots, self.slopes[1:] - self.slopes[:-1], strict=True):
            odds += (np.maximum(scores, knot) - max(knot, np.float32(0))) * bend
        odds += np.float32(self.offset)
        if not exclusive:
            return sigmoid(odds)
        return sigmoid(np.hstack([-odds, odds])) if odds.shape[1] == 1 else softmax(odds)


def _segments(scores: Array, knots: Floats) -> Array:
    """How far each score is along each segment, counted from 0, in a new first axis."""
    spans = itertools.pairwise([-math.inf, *knots.tolist(), math.inf])
    return np.stack([scores.clip(low, high) - min(max(0, low), high) for low, high in spans])


def _softmax_loss(basis: Floats, truth: Mask, weights: Array) -> tuple[float, Array, Array]:
    """The loss at some slopes and an offset, with its gradient and its Hessian. The offset has no effect here."""
    chances = softmax(np.tensordot(weights[:-1].astype(np.float32), basis, 1))
    centred = basis - np.einsum("stc,tc->st", basis, chances)[:, :, None]
    hessian = (centred * chances).reshape(len(basis), -1) @ centred.reshape(len(basis), -1).T
    loss = -np.log(chances[truth] + 1e-30).sum(dtype=float)
    return loss, np.append(-centred[:, truth].sum(axis=1, dtype=float), 0), np.pad(hessian.astype(float), (0, 1))


def _sigmoid_loss(basis: Array, cases: Array, positives: Array, weights: Array) -> tuple[float, Array, Array]:
    odds = basis @ weights
    chances = sigmoid(odds)
    hessian = basis.T * (cases * chances * (1 - chances)) @ basis
    return cases @ np.logaddexp(0, odds) - positives @ odds, (cases * chances - positives) @ basis, hessian


def _histogram(scores: Floats, truth: Mask, knots: Floats) -> tuple[Array, Array, Array]:
    """For each bin: how far it is along each segment, with a last column of ones; its cases; and its positive cases."""
    centres = np.linspace(-_FARTHEST, _FARTHEST, 2 * _FARTHEST * _BINS_A_UNIT + 1)
    bins = ((scores.clip(-_FARTHEST, _FARTHEST) + _FARTHEST) * _BINS_A_UNIT).round().astype(np.intp)
    basis = np.column_stack([*_segments(centres, knots), np.ones(len(centres))])
    return basis, np.bincount(bins.ravel(), minlength=len(centres)), np.bincount(bins[truth], minlength=len(centres))


def calibrate(scores: Floats, truth: Mask, exclusive: bool, *, bends: bool = True) -> tuple[Calibration, float]:
    """The calibration that makes held-out labels likeliest, and minus their log-likelihood.

    This is temperature scaling for three exclusive classes or more, and otherwise Platt scaling, each with knots if it
    `bends`. A prior keeps the slopes finite where every held-out text is right, and the offset at 0 where they are few.
    """
    many, uses_softmax = len(scores) >= FEW_HELD_OUT, exclusive and scores.shape[1] > 1
    knots = _KNOTS if many and bends else _KNOTS[:0]
    if uses_softmax:
        loss = partial(_softmax_loss, _segments(scores, knots), truth)
    else:
        loss = partial(_sigmoid_loss, *_histogram(scores, truth, knots))
    # Newton's method on the slopes' logarithms and the offset.
    centre = np.append(np.full(len(knots) + 1, math.log(_USUAL_SLOPE)), 0)
    precision = np.append(np.full(len(knots) + 1, _SLOPE_PRECISION), 1 if many else 1e12)
    best, lowest, step = centre, math.inf, np.zeros(len(centre))
    for _ in range(60):
        point = best - step
        slopes = np.exp(point[:-1])
        value, gradient, hessian = loss(np.append(slopes, point[-1]))
        value += precision @ (point - centre) ** 2 / 2
        if value < lowest:
            best, lowest, chain = point, value, np.append(slopes, 1)
            curvature = hessian * np.outer(chain, chain) + np.diag(precision)
            step = np.linalg.solve(curvature, gradient * chain + precision * (point - centre))
            step /= max(np.abs(step).max(), 1)
        else:
            step /= 2
        if np.abs(step).max() < 0.002:
            break
    return Calibration(knots, np.exp(best[:-1]).astype(np.float32), round(float(best[-1]), 6)), float(lowest)


def best_threshold(chances: Floats, truth: Mask, at_least_one: bool) -> float:
    """The probability from which to give one of several labels, for the highest micro-averaged F1."""
    always = np.zeros_like(truth)
    always[np.arange(len(chances)), chances.argmax(axis=1)] = at_least_one

    def f1(threshold: float) -> float:
        given = always | (chances >= threshold)
        return int((given & truth).sum()) / max(int(given.sum() + truth.sum()), 1)

    return max((twentieths / 20 for twentieths in range(10, 1, -1)), key=f1)
