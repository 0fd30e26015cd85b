"""Train a model."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from wordvane.api.files import as_vectors
from wordvane.api.placing import check_placement, corpus_on, resolved_on, trainer_on
from wordvane.api.updating import corpus_for_update, iterative_names, model_to_update
from wordvane.backends.cluster.connection import connect
from wordvane.backends.placement import Placement
from wordvane.errors import WordvaneError
from wordvane.methods.checkpoints import supervise
from wordvane.methods.continuing import Continuing
from wordvane.methods.loop import Loop
from wordvane.methods.method import IterativeMethod, Method
from wordvane.methods.model import Model
from wordvane.methods.presets import Preset, best, best_epochs
from wordvane.methods.registry import method_named
from wordvane.methods.start import Start, from_model, from_pretrained, start_of_model, start_of_pretrained
from wordvane.options import checked, refuse_rest, spelled
from wordvane.run import RunOptions
from wordvane.text.collocations import find_phrases
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.options import Reading
from wordvane.text.phrasing import Phrasing
from wordvane.text.sources import Source
from wordvane.text.tokenizer import Key
from wordvane.vectors.word_list import read_lines

AnyMethod = TypeVar("AnyMethod", bound=Method)


def train(
    source: Source | Corpus,
    method: Method | str | None = None,
    *,
    preset: Preset | None = None,
    phrases: bool = False,
    **options: Any,
) -> Model:
    """Train word vectors.

    Args:
        source: a path, folder or glob; an iterable of texts, of token lists or of Path objects; or a `Corpus`.
        method: a method's name, or its options, such as `wordvane.CBOW(dim=300)`. Default: skip-gram.
        preset: "best" trades some speed for quality.
        phrases: join pairs such as `new york` first.
        **options: any flag of `wordvane train`, such as `dim`, `min_count`, `threads` or `seed`, and `callback`.
            `cluster` may also be a Dask `Client`.
    """
    reading, run_options, given = Reading.own(options), RunOptions.take(options), Continuing.own(options)
    phrasing, continuing, placement = _phrasing(phrases, options), Continuing(**given), Placement.take(options)
    earlier = None if continuing.update is None else model_to_update(continuing.update)
    pretrained = None if continuing.pretrained is None else as_vectors(continuing.pretrained)
    if earlier and (preset or phrasing):
        raise WordvaneError(
            f"With {spelled('update')}, the model's own settings and phrases apply, not a preset or new phrases."
        )
    if pretrained and not isinstance(method, Method):
        options.setdefault("dim", pretrained.dim)
    if earlier and method in (None, earlier.method.name):
        method = earlier.method
    chosen = _method(method, preset, options)
    if not isinstance(chosen, IterativeMethod):
        for name in given:
            raise WordvaneError(f"{spelled(name)} does not apply to {chosen.name}. It is for: {iterative_names()}.")
    check_placement(chosen, placement)
    if placement.cluster is not None and not isinstance(source, Corpus):
        Reading(**reading)
        if phrasing or (earlier and earlier.phrases):
            raise WordvaneError(
                f"The workers of a {spelled('cluster')} cannot join {spelled('phrases')}. Join them first with "
                "`wordvane phrases`, or in Python pass a Corpus, which this machine holds."
            )
    if pretrained and continuing.freezes and "add_context" in chosen.names():
        if options.get("add_context"):
            raise WordvaneError(f"{spelled('add_context')} would change the frozen vectors.")
        chosen = replace(chosen, add_context=False)  # type: ignore[call-arg]
    freeze = _frozen_words(continuing)

    with compiling_run(run_options) as run, connect(placement, run_options, run) as crew:
        run = replace(run, device=placement.device)
        start = None
        if earlier:
            if (corpus := corpus_for_update(earlier, source, reading, run, crew)) is None:
                run.remark("No two words of the vocabulary occur together in the new text, so the model is unchanged.")
                return copy.copy(earlier)
            start = start_of_model(earlier, corpus, freeze)
        else:
            corpus = corpus_on(crew, source, reading, run)
            corpus = find_phrases(corpus, phrasing, run) if phrasing else corpus
        if pretrained:
            start = start_of_pretrained(pretrained, corpus, run, freeze, keep_vocabulary=continuing.keep_vocabulary)
        if preset and "epochs" not in options:
            chosen = replace(chosen, epochs=best_epochs(corpus))  # type: ignore[call-arg]
        corpus = start.corpus if start else corpus
        chosen = resolved_on(crew, _informed(chosen, start), corpus)
        if not isinstance(chosen, IterativeMethod):
            return chosen.fit(corpus, run)
        size = len(corpus.words)
        run.require_room(8 * size * chosen.dim, f"Two tables of {size:,} words by {chosen.dim:,} dimensions")
        make = partial(trainer_on, crew, _informed(chosen, start), run)
        if start:
            return supervise((from_model if earlier else from_pretrained)(chosen, make, start, run), continuing)
        return supervise(Loop(chosen, corpus, run, make(corpus, None)), continuing)


def _informed(method: AnyMethod, start: Start | None) -> AnyMethod:
    return method.after(start.evidence) if start and isinstance(method, IterativeMethod) else method


def _phrasing(wanted: bool, options: dict[str, Any]) -> Phrasing | None:
    given = Phrasing.own(options)
    if checked("phrases", wanted, bool):
        return Phrasing(**given)
    for name in given:
        raise WordvaneError(f"{spelled(name)} applies only with {spelled('phrases')}.")
    return None


def _method(method: Method | str | type[Method] | None, preset: Preset | None, options: dict[str, Any]) -> Method:
    if checked("preset", preset, Preset | None):
        base: Method = best(options)
        if method not in (None, base.name):
            raise WordvaneError(f"The preset {preset} chooses the method itself ({base.name}). Give one or the other.")
    elif isinstance(method, Method):
        base = method
    else:
        base = method() if isinstance(method, type) else method_named(method or "skipgram")()
    rest = dict(options)
    own = base.own(rest)
    refuse_rest(rest, f"The method {base.name}", base.names())
    return replace(base, **own)


def _frozen_words(continuing: Continuing) -> list[Key] | None:
    """None stands for all."""
    listed = read_lines(continuing.freeze_list) if continuing.freeze_list else []
    return None if continuing.freeze_all else [*continuing.freeze, *filter(None, map(str.strip, listed))]
