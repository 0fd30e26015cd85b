"""wordvane similar, analogy and info."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordvane.api.files import as_vectors
from wordvane.cli.flags import with_load_flags
from wordvane.cli.labels import NO_LABELS, LabelFlags, Labels
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.errors import WordvaneError
from wordvane.text.options import Reading
from wordvane.text.tokenizer import Key
from wordvane.vectors.search import Rule
from wordvane.vectors.vectors import Ranking, Vectors
from wordvane.vectors.word_list import read_lines

ModelFile = Annotated[Path, Parameter(help="A file of word vectors.")]
Topn = Annotated[int, Parameter(help="How many words to list.")]
Among = Annotated[Path | None, Parameter(help="A file with a word on each line. Only these can answer.")]
ListEncoding = Annotated[str, Parameter(help="Encoding of that file.")]


_UNLABELLED = Labels()


def ranking_records(ranking: Ranking, labels: Labels = _UNLABELLED) -> list[dict[str, object]]:
    return [{"word": word, "score": score, **labels.fields(word)} for word, score in ranking]


def print_ranking(ranking: Ranking, indent: str = "", labels: Labels = _UNLABELLED) -> None:
    print_table([(word, f"{score:.4f}", *labels.cells(word)) for word, score in ranking], indent)


def _listed(vectors: Vectors, file: Path | None, encoding: str) -> list[Key] | None:
    if file is None:
        return None
    lines = read_lines(file, Reading(encoding=encoding).encoding)
    words = [vectors.as_key(line.strip()) for line in lines if line.strip()]
    if unknown := [word for word in words if word not in vectors]:
        print_note(
            f"{len(unknown):,} of the {len(words):,} words in {file} have no vector, such as {unknown[0]!r:.40}."
        )
    return words


@with_load_flags
def similar(
    model: ModelFile,
    /,
    *words: Annotated[str, Parameter(help="The words to look up, each on its own.")],
    topn: Topn = 10,
    among: Among = None,
    every_word: Annotated[bool, Parameter(name="--all", negative=(), help="Look up every word of the model.")] = False,
    odd_one_out: Annotated[bool, Parameter(negative=(), help="Name the word that is least like the others.")] = False,
    encoding: ListEncoding = "utf-8",
    json: Json = False,
    labels: LabelFlags = NO_LABELS,
) -> None:
    if bool(words) == every_word:
        raise WordvaneError("Name a word to look up, or pass --all, but not both: wordvane similar MODEL WORD...")
    if odd_one_out and (every_word or among):
        raise WordvaneError("--odd-one-out chooses among the words that you type. Leave out --all and --among.")
    vectors = as_vectors(model)
    titles = labels.read(vectors)
    keys = vectors.words if every_word else [vectors.as_key(word) for word in words]
    if odd_one_out:
        odd = vectors.odd_one_out(keys)
        print_json({"word": odd, **titles.fields(odd)}) if json else print_table([(odd, *titles.cells(odd))])
        return
    found = vectors.most_similar_each(keys, topn=topn, among=_listed(vectors, among, encoding))
    rankings = dict(zip(words or keys, found, strict=True))
    if json:
        print_json({word: ranking_records(ranking, titles) for word, ranking in rankings.items()})
        return
    for word, ranking in rankings.items():
        if headed := len(rankings) > 1 or bool(titles):
            print_table([(word, *titles.cells(vectors.as_key(word)))])
        print_ranking(ranking, "  " if headed else "", titles)


@with_load_flags
def analogy(
    model: ModelFile,
    a: str,
    b: str,
    c: str,
    /,
    *,
    topn: Topn = 10,
    rule: Annotated[Rule, Parameter(help="3CosAdd or 3CosMul.")] = "add",
    among: Among = None,
    encoding: ListEncoding = "utf-8",
    json: Json = False,
    labels: LabelFlags = NO_LABELS,
) -> None:
    vectors = as_vectors(model)
    titles = labels.read(vectors)
    keys = (vectors.as_key(word) for word in (a, b, c))
    ranking = vectors.analogy(*keys, topn=topn, rule=rule, among=_listed(vectors, among, encoding))
    if json:
        print_json(ranking_records(ranking, titles))
    else:
        print_ranking(ranking, labels=titles)


@with_load_flags
def info(model: ModelFile, /, *, json: Json = False) -> None:
    facts = as_vectors(model).describe()
    if json:
        print_json(facts)
        return
    if losses := facts.pop("losses", None):
        facts["loss"] = f"{losses[0]:.4g} in the first epoch, {losses[-1]:.4g} in the last"
    print_table((name, value) for name, value in facts.items() if value is not None)
