"""wordvane similar, analogy and info."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordvane
from wordvane.cli.output import Json, print_json, print_table, printable
from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key
from wordvane.vectors.search import Rule
from wordvane.vectors.vectors import Ranking, Vectors

ModelFile = Annotated[Path, Parameter(help="A file of word vectors.")]
Topn = Annotated[int, Parameter(help="How many words to list.")]


def as_key(vectors: Vectors, typed: str) -> Key:
    """What was typed, as an integer if the model's items are integers."""
    return int(typed) if isinstance(vectors.keys[0], int) and typed.removeprefix("-").isdecimal() else typed


def ranking_records(ranking: Ranking) -> list[dict[str, object]]:
    return [{"word": word, "score": score} for word, score in ranking]


def print_ranking(ranking: Ranking, indent: str = "") -> None:
    print_table([(word, f"{score:.4f}") for word, score in ranking], indent)


def similar(model: ModelFile, /, *words: str, topn: Topn = 10, json: Json = False) -> None:
    if not words:
        raise WordvaneError("Name a word to look up: wordvane similar MODEL WORD...")
    vectors = wordvane.load(model)
    rankings = {word: vectors.most_similar(as_key(vectors, word), topn=topn) for word in words}
    if json:
        print_json({word: ranking_records(ranking) for word, ranking in rankings.items()})
        return
    for word, ranking in rankings.items():
        if len(rankings) > 1:
            print(printable(word))
        print_ranking(ranking, "  " if len(rankings) > 1 else "")


def analogy(
    model: ModelFile,
    a: str,
    b: str,
    c: str,
    /,
    *,
    topn: Topn = 10,
    rule: Annotated[Rule, Parameter(help="3CosAdd or 3CosMul.")] = "add",
    json: Json = False,
) -> None:
    vectors = wordvane.load(model)
    ranking = vectors.analogy(*(as_key(vectors, word) for word in (a, b, c)), topn=topn, rule=rule)
    if json:
        print_json(ranking_records(ranking))
    else:
        print_ranking(ranking)


def info(model: ModelFile, /, *, json: Json = False) -> None:
    facts = wordvane.load(model).describe()
    if json:
        print_json(facts)
        return
    if losses := facts.pop("losses", None):
        facts["loss"] = f"{losses[0]:.4g} in the first epoch, {losses[-1]:.4g} in the last"
    print_table((name, value) for name, value in facts.items() if value is not None)
