"""The commands that need one kind of model: topics, senses, documents, predict and perplexity."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wordvane.api.files import as_vectors, export
from wordvane.cli.flags import CorpusPath, check_output, corpus_files, with_flags, with_load_flags
from wordvane.cli.output import Json, print_json, print_note, print_table, printable
from wordvane.cli.query import Topn, print_ranking, ranking_records
from wordvane.errors import WordvaneError
from wordvane.methods.doc2vec.model import Doc2VecModel
from wordvane.methods.neural.model import LanguageModel, Surprise
from wordvane.methods.senses.model import SenseModel
from wordvane.methods.topics.model import MixtureModel, TopicModel, TopicSurprise
from wordvane.options import spelled
from wordvane.storage import atomic_write, write_npy
from wordvane.text.options import FINDING_RECORDS, Reading


@with_load_flags
@with_flags({"Reading": [Reading]}, without=set(Reading.names()) - set(FINDING_RECORDS))
def topics(
    model: Annotated[Path, Parameter(help="A model of the method lsa, plsa or lda.")],
    /,
    *,
    topn: Topn = 10,
    corpus: Annotated[
        list[str] | None, Parameter(help="Also show NPMI coherence on this file, folder or glob. Can be repeated.")
    ] = None,
    progress: Annotated[bool, Parameter(help="Show progress on standard error.")] = True,
    json: Json = False,
    **options: Any,
) -> None:
    for name in () if corpus else options:
        raise WordvaneError(f"{spelled(name)} applies only with --corpus.")
    loaded = as_vectors(model)
    if not isinstance(loaded, TopicModel):
        raise WordvaneError(f"{model} has word vectors but no topics. Train with --method lsa, plsa or lda.")
    listed = list(enumerate(zip(loaded.shares.tolist(), loaded.topics(topn=topn), strict=True)))
    found = loaded.coherence(corpus_files(corpus), topn=topn, progress=progress, **options) if corpus else None
    if json:
        print_json(
            [
                {"topic": at, "share": share, "words": ranking_records(words)}
                | ({"coherence": found.topics[at]} if found else {})
                for at, (share, words) in listed
            ]
        )
        return
    print_table(
        [
            at,
            f"{share:5.1%}",
            *([f"{found.topics[at]:6.3f}"] if found else []),
            " ".join(f"{'' if score >= 0 else '-'}{word}" for word, score in words),
        ]
        for at, (share, words) in listed
    )
    if found:
        print(f"Mean NPMI coherence: {found.mean:.3f}")


@with_load_flags
def senses(
    model: Annotated[Path, Parameter(help="A model of the method senses.")],
    word: Annotated[str, Parameter(help="The word to look up.")],
    /,
    *,
    sentence: Annotated[str | None, Parameter(help="A text with the word in it. Shows which sense it means.")] = None,
    occurrence: Annotated[int, Parameter(help="Which one is meant if the text has the word again, from 0.")] = 0,
    topn: Topn = 8,
    json: Json = False,
) -> None:
    loaded = as_vectors(model)
    if not isinstance(loaded, SenseModel):
        raise WordvaneError(f"{model} has one vector for each word, and no senses. Train with --method senses.")
    if occurrence and sentence is None:
        raise WordvaneError("--occurrence chooses among the words of a text. Give one with --sentence.")
    key = loaded.as_key(word)
    found = loaded.senses(key, topn=topn)
    chances = [] if sentence is None else loaded.sense_probabilities(key, sentence, occurrence=occurrence).tolist()
    if json:
        print_json(
            [
                {"sense": sense.number, "count": sense.count, "share": sense.share}
                | ({"probability": chances[sense.number]} if chances else {})
                | {"neighbours": ranking_records(sense.neighbours)}
                for sense in found
            ]
        )
        return
    rows = [[s.number, f"{s.share:4.0%}", ", ".join(str(near) for near, _ in s.neighbours)] for s in found]
    for row, chance in zip(rows, chances, strict=False):
        row.insert(2, f"{chance:4.0%}" + (" *" if chance == max(chances) else ""))
    print_table([["sense", "share", *(["here"] if chances else []), "neighbours"], *rows])


@with_load_flags
def documents(
    model: Annotated[Path, Parameter(help="A model of the method doc2vec.")],
    /,
    *records: Annotated[int, Parameter(help="Records to look up, by their position in the corpus, from 0.")],
    text: Annotated[list[str] | None, Parameter(help="A new text to look up. Can be repeated.")] = None,
    topn: Annotated[int, Parameter(help="How many documents to list.")] = 10,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="Write every document's vector to a .npy, or as convert does.")
    ] = None,
    json: Json = False,
) -> None:
    if bool(records or text) == bool(output):
        raise WordvaneError("Give records or a --text to look up, or else -o to write all the vectors, but not both.")
    if output:
        check_output(output, [model])
    loaded = as_vectors(model)
    if not isinstance(loaded, Doc2VecModel):
        raise WordvaneError(f"{model} has word vectors but no document vectors. Train with --method doc2vec.")
    if output:
        _write_documents(loaded, output)
        saved = {"documents": len(loaded.documents), "dim": loaded.documents.dim}
        print_json(saved) if json else print_note(f"Saved {saved['documents']:,} document vectors to {output}")
    else:
        _print_nearest_documents(loaded, records, text or [], topn, json=json)


def _write_documents(model: Doc2VecModel, output: Path) -> None:
    if output.suffix.lower() != ".npy":
        export(model.documents, output)
        return
    model.verify()
    with atomic_write(output) as temporary:
        write_npy(temporary, [model.documents.matrix], model.documents.dim)


def _print_nearest_documents(
    model: Doc2VecModel, records: tuple[int, ...], texts: list[str], topn: int, *, json: bool
) -> None:
    size = len(model.documents)
    for record in records:
        if not 0 <= record < size:
            raise WordvaneError(f"There is no record {record}. The model has the records 0 to {size - 1}.")
    asked: list[int | str] = [*records, *texts]
    rankings = model.documents.most_similar_each([*records, *(model.embed(texts) if texts else ())], topn=topn)
    for query, ranking in zip(asked, rankings, strict=True):
        if not ranking and size > 1:
            what = "The text" if isinstance(query, str) else "The record"
            print_note(f"{what} {query!r:.60} has no word of the vocabulary, and so no neighbours.")
    if json:
        print_json(
            [
                {"query": query, "neighbours": [{"record": record, "score": score} for record, score in ranking]}
                for query, ranking in zip(asked, rankings, strict=True)
            ]
        )
        return
    for query, ranking in zip(asked, rankings, strict=True):
        if len(asked) > 1:
            print(printable(query))
        print_ranking(ranking, "  " if len(asked) > 1 else "")


LanguageModelFile = Annotated[Path, Parameter(help="A model of the method nnlm, hlbl or rnnlm.")]


def _load(path: Path) -> LanguageModel:
    model = as_vectors(path)
    if not isinstance(model, LanguageModel):
        raise WordvaneError(f"{path} has word vectors but no language model. Train with --method nnlm, hlbl or rnnlm.")
    return model


@with_load_flags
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


@with_load_flags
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
    loaded, paths = as_vectors(model), corpus_files(files)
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
