"""A method written by the recipe in docs/architecture.md, and not registered."""

from dataclasses import dataclass

import numpy as np

from wordvane.options import option
from wordvane.training.iterative import IterativeMethod
from wordvane.training.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class Averaging(IterativeMethod):
    """Move each word's vector towards those of the words after it."""

    name = "averaging"
    blends = True

    epochs: int = option(3, "Passes over the corpus.", at_least=1)
    rate: float = option(0.3, "The share of the way that a step goes.", above=0, at_most=1)

    def trainer(self, corpus, run, frozen=None):
        return AveragingTrainer(self, corpus, run)


class AveragingTrainer(Trainer):
    def __init__(self, method, corpus, run):
        size, pairs = len(corpus.words), np.c_[corpus.ids[:-1], corpus.ids[1:]]
        self.pairs = pairs[((pairs >= 0) & (pairs < size)).all(axis=1)]
        self.rate, self.epochs, self.steps, self.work = method.rate, method.epochs, 4, corpus.tokens
        self.weights = {"word": np.random.default_rng(run.seed).normal(size=(size, method.dim)).astype(np.float32)}

    def advance(self, epoch, steps):
        vectors, losses = self.weights["word"], []
        for step in steps:
            words, after = self.pairs[step :: self.steps].T
            pulls, gaps = np.zeros_like(vectors), vectors[after] - vectors[words]
            np.add.at(pulls, words, gaps)
            vectors += self.rate * pulls / np.bincount(words, minlength=len(vectors)).clip(1)[:, None]
            vectors -= vectors.mean(axis=0)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            losses.append(((gaps**2).sum(), len(gaps)))
        return np.array(losses).reshape(-1, 2)
