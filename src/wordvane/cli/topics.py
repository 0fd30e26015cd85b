"""wordvane topics."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordvane
from wordvane.cli.output import Json, print_json, print_table
from wordvane.cli.query import Topn, ranking_records
from wordvane.errors import WordvaneError
from wordvane.methods.topics.model import TopicModel


def topics(
    model: Annotated[Path, Parameter(help="A model of the method lsa, plsa or lda.")],
    /,
    *,
    topn: Topn = 10,
    json: Json = False,
) -> None:
    loaded = wordvane.load(model)
    if not isinstance(loaded, TopicModel):
        raise WordvaneError(f"{model} has word vectors but no topics. Train with --method lsa, plsa or lda.")
    listed = list(enumerate(zip(loaded.shares.tolist(), loaded.topics(topn=topn), strict=True)))
    if json:
        print_json([{"topic": at, "share": share, "words": ranking_records(words)} for at, (share, words) in listed])
    else:
        print_table(
            (at, f"{share:5.1%}", " ".join(f"{'' if score >= 0 else '-'}{word}" for word, score in words))
            for at, (share, words) in listed
        )
