"""wordvane predict and perplexity."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordvane
from wordvane.cli.flags import with_flags
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.cli.paths import CorpusPath, corpus_files
from wordvane.cli.query import Topn
from wordvane.errors import WordvaneError
from wordvane.methods.neural.model import LanguageModel, Surprise
from wordvane.methods.topics.model import MixtureModel, TopicSurprise
from wordvane.text.options import FINDING_RECORDS, Reading

LanguageModelFile = Annotated[Path, Parameter(help="A model of the method nnlm, hlbl or rnnlm.")]


def _load(path: Path) -> LanguageModel:
    model = wordvane.load(path)
    if not isinstance(model, LanguageModel):
        raise WordvaneError(f"{path} has word vectors but no language model. Train with --method nnlm, hlbl or rnnlm.")
    return model


def predict(
    model: LanguageModelFile,
    /,
    *text: Annotated[str, Parameter(help="The start of a line.")],
    topn: Topn = 10,
    json: Json = False,
) -> None:
    loaded, line = _load(model), " ".join(text)
    ranking, (_, unknown, end, unknown_words) = loaded.predict(line, topn=topn), loaded.distribution(line)
    if json:
        words = [{"word": word, "probability": probability} for word, probability in ranking]
        print_json({"words": words, "unknown": unknown, "end": end, "unknown_words": unknown_words})
        return
    if unknown_words:
        print_note(f"Not in the vocabulary: {', '.join(map(str, unknown_words))}")
    rows = [*ranking, ("(an unknown word)", unknown), ("(the end of the line)", end)]
    print_table((word, f"{probability:.4f}") for word, probability in rows)


@with_flags({"Reading": [Reading]}, without=set(Reading.names()) - set(FINDING_RECORDS))
def perplexity(
    model: Annotated[Path, Parameter(help="A model of the method nnlm, hlbl, rnnlm, lda or plsa.")],
    /,
    *files: CorpusPath,
    threads: Annotated[int | None, Parameter(help="Threads to use. Default: every core.")] = None,
    device: Annotated[str, Parameter(help="cuda scores on an NVIDIA GPU.")] = "cpu",
    progress: Annotated[bool, Parameter(help="Show progress on standard error.")] = True,
    json: Json = False,
    **options: Any,
) -> None:
    loaded, paths = wordvane.load(model), corpus_files(files)
    if isinstance(loaded, MixtureModel):
        if threads is not None or device != "cpu":
            raise WordvaneError(f"--threads and --device apply to language models, not to {loaded.method.name}.")
        completed = loaded.surprise(paths, progress=progress, **options)
        print_json(completed._asdict()) if json else _print_completion(completed)
    elif isinstance(loaded, LanguageModel):
        found = loaded.surprise(paths, threads=threads, device=device, progress=progress, **options)
        print_json(found._asdict()) if json else _print_surprise(found)
    else:
        raise WordvaneError(
            f"{model} has word vectors but no language model or probabilistic topics, so it has no perplexity. "
            "Train with --method nnlm, hlbl or rnnlm, or with lda or plsa."
        )


def _print_completion(found: TopicSurprise) -> None:
    print_table(
        [
            ("perplexity", f"{found.perplexity:,.2f}"),
            ("documents", f"{found.documents:,}"),
            ("words", f"{found.words:,}"),
            ("unknown words, skipped", f"{found.unknown:,} ({found.unknown / found.words:.1%})"),
            ("words predicted", f"{found.predicted:,}"),
        ]
    )


def _print_surprise(found: Surprise) -> None:
    print_table(
        [
            ("perplexity", f"{found.perplexity:,.2f}"),
            ("without unknown words", f"{found.known_perplexity:,.2f}"),
            ("words", f"{found.words:,}"),
            ("unknown words, as one token", f"{found.unknown:,} ({found.unknown / found.words:.1%})"),
            ("line ends, each a token", f"{found.lines:,}"),
        ]
    )
