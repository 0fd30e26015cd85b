"""Train doc2vec on the CPU's threads. The documents are further input rows of a skip-gram trainer."""

import itertools

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.kernels.distributed_memory import new_context, train_memory
from wordvane.kernels.doc2vec import Documents, new_examples, train_documents
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.random import CERTAIN
from wordvane.kernels.registers import ROWS
from wordvane.kernels.simd import round_up
from wordvane.methods.doc2vec.inference import Inference, new_inference
from wordvane.methods.doc2vec.options import Doc2VecOptions
from wordvane.methods.word2vec.sampling import noise_shares, randomize
from wordvane.methods.word2vec.trainer import TileTrainer
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.stream import PART_IDS, parts, release
from wordvane.training.model import Model, ModelParts
from wordvane.training.trainer import damaged_state

_WORDS_AN_EXAMPLE = 4
_MEMORY_PAIRS = 16  # a tile of distributed memory has as many noise words as skip-gram with this many pairs a word
_STEPS_A_TURN = 128  # skip-gram and the documents take turns of this length


def _document_ends(ids: Ids) -> Longs:
    return np.concatenate([np.flatnonzero(part == DOCUMENT_END) + at * PART_IDS for at, part in enumerate(parts(ids))])


class Doc2VecTrainer(TileTrainer):
    """Without `train_words` there are no input vectors for words, and the output vectors are the weights "word"."""

    def __init__(self, options: Doc2VecOptions, corpus: Corpus, run: Run, frozen: Mask) -> None:
        if frozen.any() and not options.train_words:
            raise WordvaneError(f"With doc2vec, {spelled('freeze')} needs {spelled('train_words')}.")
        self.options, self.corpus, self.ends = options, corpus, _document_ends(corpus.ids)
        self.records = len(self.ends) + len(corpus.empty_records)
        self.word_rows = len(corpus.words) if options.train_words else 0
        self.output_name = "context" if options.train_words else "word"
        self.earlier = np.zeros((0, options.dim), np.float32)  # the documents of a model that is being updated
        self._awaits_start = options.earlier_counts is not None
        super().__init__(options.skipgram(), corpus, run, frozen | (not options.train_words))

        inputs, outputs = self.weights["word"], self.weights["context"]
        self.weights = {"word": inputs[: self.word_rows]} if options.train_words else {}
        self.weights |= {"documents": inputs[self.word_rows :], self.output_name: outputs}
        # Documents start from zeros, as in inference, so that no random part remains in a short one.
        self.weights["documents"][:] = 0
        if not options.train_words:
            randomize(outputs, run.seed)

        self.filled = np.delete(np.arange(self.records), corpus.empty_records)
        shared = round_up(self.sampling.shared_noise(_WORDS_AN_EXAMPLE), 2)
        self.documents = Documents(
            rows=(self.word_rows + self.filled) * self.plan.stride,
            firsts=np.searchsorted(self.ends, np.arange(self.steps * ROWS) * (self.slice_length // ROWS)),
            words=_WORDS_AN_EXAMPLE,
            shared=shared,
        )
        self.examples = [new_examples(self.plan, self.documents) for _ in range(run.threads)]

    def share_rows(self, rows: Longs) -> None:
        """Let record i train row rows[i] of the weights "documents", so that several records can train one vector."""
        self.documents.rows[:] = (self.word_rows + rows[self.filled]) * self.plan.stride

    def input_rows(self, corpus: Corpus) -> int:
        return self.word_rows + self.records

    def advance(self, epoch: int, steps: range) -> Array:
        """The losses are those of the documents alone."""
        if not self.options.train_words:
            return self._advance_documents(epoch, steps)
        # Skip-gram does a whole turn at its first step, so the order of the work is the same in any grouping of steps.
        cuts = [steps.start, *range(round_up(steps.start + 1, _STEPS_A_TURN), steps.stop, _STEPS_A_TURN), steps.stop]
        losses = []
        for start, stop in itertools.pairwise(cuts):
            if start % _STEPS_A_TURN == 0:
                super().advance(epoch, range(start, min(start + _STEPS_A_TURN, self.steps)) if steps else steps)
            losses.append(self._advance_documents(epoch, range(start, stop)))
        return np.concatenate(losses)

    def _advance_documents(self, epoch: int, steps: range) -> Array:
        assert self.noise is not None
        ids, seed, starts, rates = self.batch(epoch, steps)
        noise, numbers, losses = self.noise, starts // self.slice_length, np.zeros((len(steps), 2))
        next_step = np.zeros(1, np.int64)

        def work(thread: int) -> None:
            own = self.workspaces[thread][0], self.documents, self.examples[thread]
            train_documents(
                self.flat, ids, self.plan, self.tables, *own, noise, seed, numbers, rates, next_step, losses
            )

        self.on_threads(work, len(steps))
        return losses

    def place(self, rows: Longs, vectors: Floats) -> None:
        self._awaits_start = False
        super().place(rows, vectors)

    def restore(self, model: Model) -> None:
        """Load the model to be updated if that is still to come, and otherwise a checkpoint of this run."""
        documents = model.parameters["documents"]
        if model.dim != self.options.dim:
            raise damaged_state(f"the word vectors have {model.dim} dimensions")
        self.weights[self.output_name][: len(model)] = model.parameters["outputs"]
        if self.options.train_words:
            self.weights["word"][: len(model)] = model.matrix
        if self._awaits_start:
            self.earlier, self._awaits_start = documents, False
        elif np.array_equal(model.state.get("empty_records", ()), self.corpus.empty_records):
            self.weights["documents"][:] = documents[len(self.earlier) :]
        else:  # which the corpus's fingerprint does not show
            raise WordvaneError(
                "The checkpoint's corpus had its empty records in other places, so its documents have other "
                f"positions. Repeat that run with its own corpus, or name another {spelled('checkpoint')}."
            )

    def bytes_to_save(self) -> int:
        return sum(weights.nbytes for weights in self.weights.values()) + self.earlier.nbytes

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> ModelParts:
        counts = self.method.all_counts(self.corpus) if len(self.earlier) else self.corpus.counts
        parameters = {
            "outputs": weights[self.output_name],
            "noise": noise_shares(counts, self.options.negative_exponent).astype(np.float32),
            "kept": (self.sampling.chances / CERTAIN).astype(np.float32),
        }
        if self.options.distributed_memory:
            parameters["inputs"] = weights["word"].copy()
        documents = weights["documents"]
        if self.options.earlier_counts is not None and not exact:
            self._infer_again(documents, new_inference(parameters, self.options))
        parameters["documents"] = np.concatenate([self.earlier, documents]) if len(self.earlier) else documents
        return ModelParts(weights["word"], parameters=parameters, state={"empty_records": self.corpus.empty_records})

    def _infer_again(self, documents: Floats, inference: Inference) -> None:
        """Fine-tuning blends the output vectors after training, so the documents are fitted to the blended ones."""
        bounds = np.append(0, self.ends + 1)
        cuts = np.flatnonzero(np.diff(bounds[:-1] // PART_IDS, prepend=-1))
        for first, stop in itertools.pairwise([*cuts.tolist(), len(self.ends)]):
            ids = self.ids[bounds[first] : bounds[stop]]
            known = np.flatnonzero((ids >= 0) & (ids < len(self.corpus.words)))
            starts = np.searchsorted(known, bounds[first : stop + 1] - bounds[first])
            fitted = inference.vectors(ids[known], starts, self.epochs, self.sampling.rate, self.run.threads)
            documents[self.filled[first:stop]] = fitted
            release(ids)


class MemoryTrainer(Doc2VecTrainer):
    """Distributed memory, which trains the words and the documents in one pass."""

    def __init__(self, options: Doc2VecOptions, corpus: Corpus, run: Run, frozen: Mask) -> None:
        super().__init__(options, corpus, run, frozen)
        self.contexts = [new_context(self.plan.window, self.slice_length) for _ in range(run.threads)]

    def _shared_noise(self) -> int:
        return self.sampling.shared_noise(_MEMORY_PAIRS)

    def _allocate(self, kept: int, inputs: int, outputs: int) -> None:
        # A document is in every context of its tiles, so a noise word that stayed would push it the same way in each.
        self.plan = self.plan._replace(fresh=self.plan.shared)
        super()._allocate(kept, inputs, outputs)

    def advance(self, epoch: int, steps: range) -> Array:
        assert self.noise is not None
        ids, seed, starts, rates = self.batch(epoch, steps)
        shared = self.documents.rows, self.options.sum_context, self.noise, seed
        firsts = np.searchsorted(self.ends, starts).astype(np.int64)
        next_slice, losses = np.zeros(1, np.int64), np.zeros((len(steps), 2))

        def work(thread: int) -> None:
            own = self.workspaces[thread][0], self.contexts[thread]
            arguments = (*own, *shared, starts, firsts, rates, next_slice, losses)
            train_memory(self.flat, ids, self.plan, self.tables, *arguments)

        self.on_threads(work, len(steps))
        return losses

    def bytes_to_save(self) -> int:
        return super().bytes_to_save() + self.weights["word"].nbytes
