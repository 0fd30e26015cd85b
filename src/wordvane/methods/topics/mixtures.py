"""Train PLSA and LDA: which documents update the topics when, and by how much."""

from typing import Any

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.methods.loop import Loop
from wordvane.methods.model import Model
from wordvane.methods.topics.inference import new_batch
from wordvane.methods.topics.options import LDA, PLSA
from wordvane.methods.topics.table import Topics
from wordvane.methods.trainer import Trainer
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.spilling import Spool
from wordvane.text.corpus import Corpus

# Few rounds at first let the topics part slowly, before rare words are tied to them.
_FIRST_ROUNDS, _MOST_ROUNDS, _UPDATES_A_ROUND = 3, 8, 12
_DECAY = 0.6  # the step size is (update + 2) ** -_DECAY
_PLSA_ROUNDS = 2


class _TopicTrainer(Trainer):
    topics: Topics
    word_prior = 0.0

    def release(self) -> dict[str, Array]:
        return self.topics.release(self.word_prior)

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> dict[str, Any]:
        return {"matrix": weights.pop("word"), "parameters": weights}


class LDATrainer(_TopicTrainer):
    """After each batch of documents, the topics move a falling step towards what that batch suggests."""

    def __init__(self, method: LDA, corpus: Corpus, run: Run) -> None:
        assert method.epochs is not None
        assert method.topic_prior is not None
        assert method.word_prior is not None
        self.topic_prior, self.word_prior = method.topic_prior, method.word_prior
        self.topics = Topics(method, corpus, run)
        self.batches = method.batches(corpus, self.topics.documents)
        self.pieces = self.topics.pieces(self.batches)
        self.epochs, self.steps, self.work = method.epochs, self.batches * self.pieces, corpus.tokens
        self.batch_mass = 0.0

    def advance(self, epoch: int, steps: range) -> Array:
        topics, losses = self.topics, np.zeros((len(steps), 2))
        for place, step in enumerate(steps):
            if step == 0:
                self.order = np.random.default_rng([topics.run.seed, epoch]).permutation(topics.documents)
            documents = self.order[step * topics.documents // self.steps : (step + 1) * topics.documents // self.steps]
            updates = epoch * self.batches + step // self.pieces
            rounds = min(_FIRST_ROUNDS + updates // _UPDATES_A_ROUND, _MOST_ROUNDS)
            batch = new_batch(topics.cells, np.sort(documents), topics.dim)
            losses[place] = topics.expect(batch, self.topic_prior, rounds)
            self.batch_mass += losses[place, 1]
            if (step + 1) % self.pieces == 0 and self.batch_mass:
                rate = (updates + 2) ** -_DECAY
                topics.maximise(keep=1 - rate, gain=rate * topics.mass / self.batch_mass, prior=rate * self.word_prior)
                self.batch_mass = 0.0
        return losses


class PLSATrainer(_TopicTrainer):
    """EM over the whole corpus. Mixtures carry over between epochs, so the likelihood cannot fall."""

    def __init__(self, method: PLSA, topics: Topics) -> None:
        assert method.epochs is not None
        self.topics, self.epochs, self.steps, self.work = topics, method.epochs, topics.pieces(1), topics.tokens
        self.first_mixtures = Spool(np.float32, topics.spare_memory // 2, topics.run.temp_dir)

    def advance(self, epoch: int, steps: range) -> Array:
        topics, losses = self.topics, np.zeros((len(steps), 2))
        for place, step in enumerate(steps):
            first, stop = step * topics.documents // self.steps, (step + 1) * topics.documents // self.steps
            batch = new_batch(topics.cells, np.arange(first, stop), topics.dim)
            if epoch:
                losses[place] = topics.expect(batch._replace(mixtures=self.mixtures[first:stop]), 0, _PLSA_ROUNDS)
            else:
                losses[place] = topics.expect(batch, 0, _MOST_ROUNDS)
                self.first_mixtures.append(batch.mixtures.ravel())
            if step + 1 == self.steps:
                topics.maximise(keep=0, gain=1, prior=0)
                if not epoch:
                    self.mixtures: Floats = self.first_mixtures.finish().reshape(-1, topics.width)
        return losses


def fit_lda(method: LDA, corpus: Corpus, run: Run) -> Model:
    return Loop(method, corpus, run, LDATrainer(method, corpus, run)).finish()


def fit_plsa(method: PLSA, start: LDA, corpus: Corpus, run: Run) -> Model:
    """EM from random topics is slow and often ends with some merged, so it starts from half a run of LDA."""
    trainer = LDATrainer(start, corpus, run)
    total = -(-trainer.epochs // 2) * trainer.steps
    for done in range(total):
        epoch, step = divmod(done, trainer.steps)
        trainer.advance(epoch, range(step, step + 1))
        run.report(Event("Choosing a start", done + 1, total, "steps"))
    return Loop(method, corpus, run, PLSATrainer(method, trainer.topics)).finish()
