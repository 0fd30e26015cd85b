"""wordvane senses."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordvane
from wordvane.cli.output import Json, print_json, print_table
from wordvane.cli.query import Topn, ranking_records
from wordvane.errors import WordvaneError
from wordvane.methods.senses.model import SenseModel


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
    loaded = wordvane.load(model)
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
