"""Train a model."""

from dataclasses import replace
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.methods.method import Method
from wordvane.methods.model import Model
from wordvane.methods.registry import method_named
from wordvane.options import refuse_rest, spelled
from wordvane.run import RunOptions
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.reading import Reading
from wordvane.text.sources import Source


def train(source: Source | Corpus, method: Method | str = "skipgram", **options: Any) -> Model:
    """Train word vectors.

    Args:
        source: a path, folder or glob; an iterable of texts, of token lists or of Path objects; or a `Corpus`.
        method: a method's name, or its options, such as `wordvane.CBOW(dim=300)`.
        **options: any flag of `wordvane train`, such as `dim`, `min_count`, `threads` or `seed`.
    """
    reading, run_options = Reading.own(options), RunOptions.take(options)
    chosen = _with_options(method, options)
    if isinstance(source, Corpus) and reading:
        raise WordvaneError(f"This corpus is already read. Pass {spelled(next(iter(reading)))} to Corpus instead.")
    with compiling_run(run_options) as run:
        corpus = source if isinstance(source, Corpus) else Corpus.read(source, Reading(**reading), run)
        return chosen.resolve(corpus).fit(corpus, run)


def _with_options(method: Method | str | type[Method], options: dict[str, Any]) -> Method:
    base = method if isinstance(method, Method) else method() if isinstance(method, type) else method_named(method)()
    own = base.own(options)
    refuse_rest(options, f"The method {base.name}", base.names())
    return replace(base, **own)
