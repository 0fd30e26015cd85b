"""wordvane topics."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordvane
from wordvane.cli.flags import with_flags
from wordvane.cli.output import Json, print_json, print_table
from wordvane.cli.paths import corpus_files
from wordvane.cli.query import Topn, ranking_records
from wordvane.errors import WordvaneError
from wordvane.methods.topics.model import TopicModel
from wordvane.options import spelled
from wordvane.text.options import FINDING_RECORDS, Reading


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
    loaded = wordvane.load(model)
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
