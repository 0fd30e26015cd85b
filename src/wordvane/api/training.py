"""Train a model: check the options, read the corpus, resolve the defaults, and fit."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack, overload

from wordvane.api.files import as_vectors
from wordvane.api.updating import corpus_for_update, model_to_update
from wordvane.backends.base import Backend
from wordvane.backends.options import BackendOptions
from wordvane.errors import WordvaneError
from wordvane.methods.doc2vec import Doc2Vec
from wordvane.methods.doc2vec.model import Doc2VecModel
from wordvane.methods.neural import LanguageMethod
from wordvane.methods.neural.model import LanguageModel
from wordvane.methods.registry import METHODS, MethodChoice, choose_method, method_named, names_of, with_preset_epochs
from wordvane.methods.senses import Senses
from wordvane.methods.senses.model import SenseModel
from wordvane.methods.topics import LDA, LSA, PLSA
from wordvane.methods.topics.model import LSAModel, MixtureModel
from wordvane.methods.word2vec import Word2Vec
from wordvane.methods.word2vec.model import Word2VecModel
from wordvane.options import checked, spelled, takes_options
from wordvane.run import Run, RunOptions
from wordvane.storage import PathLike, check_apart, check_writable
from wordvane.text.collocations import find_phrases
from wordvane.text.corpus import Corpus, as_corpus
from wordvane.text.options import Reading
from wordvane.text.phrases import PhraseOptions
from wordvane.text.sources import Source
from wordvane.text.tokenizer import Key
from wordvane.training import fine_tuning
from wordvane.training.checkpoints import Methods, is_checkpoint_name, read_checkpoint, save_or_rescue, supervise
from wordvane.training.fine_tuning import Start
from wordvane.training.iterative import IterativeMethod
from wordvane.training.loop import Loop
from wordvane.training.model import Method, Model
from wordvane.training.options import ResumeOptions
from wordvane.training.transitions import Transitions, count_transitions, is_log
from wordvane.vectors.file import check_model_name
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from wordvane.keywords import TrainKeywords

AnyModel = TypeVar("AnyModel", bound=Model)

_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class _Job:
    """The arguments of `train`, checked before any text is read."""

    method: Method
    choice: MethodChoice
    reading: dict[str, Any]  # only the options that the user gave
    phrasing: PhraseOptions | None
    resuming: ResumeOptions
    running: RunOptions
    backend: Backend
    earlier: Model | None
    pretrained: Vectors | None
    frozen_words: list[Key] | None
    known_methods: Methods


@overload
def train(
    source: Source | Corpus,
    method: Literal["skipgram", "cbow"] | Word2Vec | type[Word2Vec] | None = None,
    *,
    update: None = None,
    **options: Unpack["TrainKeywords"],
) -> Word2VecModel: ...
@overload
def train(
    source: Source | Corpus,
    method: Literal["lsa"] | LSA | type[LSA],
    *,
    update: None = None,
    **options: Unpack["TrainKeywords"],
) -> LSAModel: ...
@overload
def train(
    source: Source | Corpus,
    method: Literal["plsa", "lda"] | PLSA | LDA | type[PLSA | LDA],
    *,
    update: None = None,
    **options: Unpack["TrainKeywords"],
) -> MixtureModel: ...
@overload
def train(
    source: Source | Corpus,
    method: Literal["senses"] | Senses | type[Senses],
    *,
    update: None = None,
    **options: Unpack["TrainKeywords"],
) -> SenseModel: ...
@overload
def train(
    source: Source | Corpus,
    method: Literal["doc2vec"] | Doc2Vec | type[Doc2Vec],
    *,
    update: None = None,
    **options: Unpack["TrainKeywords"],
) -> Doc2VecModel: ...
@overload
def train(
    source: Source | Corpus,
    method: Literal["nnlm", "hlbl", "rnnlm"] | LanguageMethod | type[LanguageMethod],
    *,
    update: None = None,
    **options: Unpack["TrainKeywords"],
) -> LanguageModel: ...
@overload
def train(
    source: Source | Corpus,
    method: Method | str | type[Method] | None = None,
    *,
    update: AnyModel,
    **options: Unpack["TrainKeywords"],
) -> AnyModel: ...
@overload
def train(
    source: Source | Corpus,
    method: Method | str | type[Method] | None = None,
    *,
    update: PathLike | Vectors | None = None,
    **options: Unpack["TrainKeywords"],
) -> Model: ...
@takes_options(MethodChoice, *METHODS.values(), Reading, PhraseOptions, ResumeOptions, RunOptions, BackendOptions)
def train(source: Source | Corpus, method: Method | str | type[Method] | None = None, **options: Any) -> Model:
    """Train word vectors. Every flag of `wordvane train` is a keyword here.

    An option that the method or the source cannot honour is an error.

    Args:
        source: A path, folder or glob; a table or a 2-D integer array; an iterable of texts, of token lists or of
            Path objects; or a `Corpus`.
        method: A method's name, or its options, such as `wordvane.CBOW(dim=300)`. Default: skip-gram, or with
            `update` that model's method.

    Returns:
        The method's kind of `Model`.

    Examples:
        >>> import wordvane
        >>> texts = ["the cat chased a mouse", "the dog chased a mouse", "banks raise interest rates"] * 50
        >>> model = wordvane.train(texts, dim=16, threads=1, progress=False)
        >>> model.similarity("cat", "dog") > model.similarity("cat", "rates")
        True
    """
    job = _check(source, method, options)
    with job.backend.start(job.running) as run:
        if (found := _read(job, source, run)) is None:
            assert job.earlier is not None
            run.remark("No two words of the vocabulary occur together in the new text, so the model is unchanged.")
            return copy.copy(job.earlier)
        corpus, start = found
        return _fit(job, _resolve(job, corpus, start), corpus, start, run)


def _check(source: Source | Corpus, method: Method | str | type[Method] | None, options: dict[str, Any]) -> _Job:
    choice, reading, running = MethodChoice.take(options), Reading.own(options), RunOptions.take(options)
    phrase_options, resume_options = PhraseOptions.own(options), ResumeOptions.own(options)
    resuming, backend = ResumeOptions(**resume_options), BackendOptions.take(options).backend()
    for name in () if choice.phrases else phrase_options:
        raise WordvaneError(f"{spelled(name)} applies only with {spelled('phrases')}.")
    phrasing = PhraseOptions(**phrase_options) if choice.phrases else None

    kind = type(method) if isinstance(method, Method) else method
    known = dict(METHODS) | ({kind.name: kind} if isinstance(kind, type) else {})  # it need not be registered
    earlier = None if resuming.update is None else model_to_update(resuming.update, known)
    pretrained = None if resuming.pretrained is None else as_vectors(resuming.pretrained)
    if earlier and (choice.preset or phrasing):
        raise WordvaneError(
            f"With {spelled('update')}, the model's own settings and phrases apply, not a preset or new phrases."
        )
    if earlier and method in (None, earlier.method.name):
        method, known = earlier.method, known | {earlier.method.name: type(earlier.method)}
    if pretrained and not isinstance(method, Method):
        options.setdefault("dim", pretrained.dim)
    chosen = choose_method(method, choice.preset, options)

    if not isinstance(chosen, IterativeMethod):
        for name in resume_options:
            raise WordvaneError(
                f"{spelled(name)} does not apply to {chosen.name}. It is for: {names_of(IterativeMethod)}."
            )
    elif pretrained:
        fine_tuning.check_pretrained(chosen, pretrained)
        chosen = chosen.for_frozen_vectors(options) if resuming.freezes else chosen
    if resuming.checkpoint:
        read_checkpoint(resuming.checkpoint, known)
    joins_phrases = bool(phrasing or (earlier and earlier.phrases))
    backend.check(chosen, joins_phrases=joins_phrases and not isinstance(source, Corpus))
    if earlier is None:
        Reading(**reading)
    frozen_words = resuming.frozen_words()
    return _Job(chosen, choice, reading, phrasing, resuming, running, backend, earlier, pretrained, frozen_words, known)


def _read(job: _Job, source: Source | Corpus, run: Run) -> tuple[Corpus, Start | None] | None:
    """The corpus, and any vectors to start from. None if the text of an update has nothing to teach."""
    if job.earlier:
        new_text = corpus_for_update(job.earlier, source, job.reading, run, job.backend)
        if new_text is None:
            return None
        return new_text, fine_tuning.start_of_model(job.earlier, new_text, job.frozen_words)
    corpus = as_corpus(source, job.reading, run, job.backend.read)
    corpus = find_phrases(corpus, job.phrasing, run) if job.phrasing else corpus
    if job.pretrained is None:
        return corpus, None
    keep = job.resuming.keep_vocabulary
    start = fine_tuning.start_of_pretrained(job.pretrained, corpus, run, job.frozen_words, keep_vocabulary=keep)
    return start.corpus, start


def _resolve(job: _Job, corpus: Corpus, start: Start | None) -> Method:
    method = with_preset_epochs(job.method, corpus) if job.choice.preset else job.method
    if start and isinstance(method, IterativeMethod):
        method = method.with_earlier_counts(start.evidence)
    return job.backend.resolve(method, corpus)


def _transitions(job: _Job, method: Method, corpus: Corpus, run: Run) -> Transitions | None:
    """The counts for `recommend`: those of the corpus, added to those of the model that is updated."""
    earlier = job.earlier.transitions if job.earlier else None
    if not (earlier or is_log(corpus)):
        return None
    if not corpus.is_local:
        run.remark("Items that stay on a cluster's workers are not counted for recommend, which will rely on vectors.")
        return earlier and replace(earlier.grown(len(corpus.words)), complete=False)
    earlier = earlier or Transitions.empty(complete=job.earlier is None and job.pretrained is None)
    return count_transitions(corpus, earlier, run, ordered=method.uses_order)


def _fit(job: _Job, method: Method, corpus: Corpus, start: Start | None, run: Run) -> Model:
    if not isinstance(method, IterativeMethod):
        model = method.fit(corpus, run)
        model.transitions = _transitions(job, method, corpus, run)
        return model
    if job.earlier:
        fine_tuning.check_update(method, job.earlier)
    size = len(corpus.words)
    run.require_room(8 * size * method.dim, f"Two tables of {size:,} words by {method.dim:,} dimensions")
    transitions = _transitions(job, method, corpus, run)
    if start is None:
        loop = Loop(method, corpus, run, job.backend.trainer(method, corpus, run, None))
    else:
        trainer = job.backend.trainer(method.with_earlier_counts(start.evidence), corpus, run, start.frozen)
        loop = (fine_tuning.from_model if job.earlier else fine_tuning.from_pretrained)(method, trainer, start, run)
    loop.transitions = transitions
    return supervise(loop, job.resuming, job.known_methods)


def train_to_file(files: list[Path], output: Path, method: str | None, *, state: bool, **options: Any) -> Model:
    """Train and save, so that no work is lost on the way.

    Unless the options name a checkpoint, one is kept beside the output until the model is saved.
    """
    own_checkpoint = "checkpoint" not in options and issubclass(method_named(method or "skipgram"), IterativeMethod)
    if own_checkpoint:
        options["checkpoint"] = checked("output", f"{output}.checkpoint", Path)
        options.setdefault("checkpoint_every", _SECONDS_BETWEEN_CHECKPOINTS)
        # A stopped run may have left it in a folder of the corpus.
        files = [file for file in files if not is_checkpoint_name(file, options["checkpoint"])]
    replaceable = ("update", "checkpoint")  # these may be the output too
    inputs = files + [path for name, path in options.items() if isinstance(path, Path) and name not in replaceable]
    check_writable(output)
    check_apart(output, inputs)
    check_model_name(output)
    if "checkpoint" in options:
        check_apart(options["checkpoint"], inputs)
    model: Model = train(files, method, **options)
    save_or_rescue(model, output, state=state, temp_dir=options.get("temp_dir"))
    if own_checkpoint:
        options["checkpoint"].unlink(missing_ok=True)
    return model
