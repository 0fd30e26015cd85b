"""wordvane phrases."""

import itertools
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wordvane.cli.flags import with_flags
from wordvane.cli.output import Json, print_json, print_table
from wordvane.cli.paths import CorpusPath, check_output, corpus_files
from wordvane.formats.word2vec import COMPRESSED
from wordvane.options import checked
from wordvane.run import RunOptions
from wordvane.storage import atomic_write
from wordvane.text.options import Reading
from wordvane.text.phrasing import Phrasing


@with_flags({"Phrases": [Phrasing], "Reading": [Reading], "Running": [RunOptions]}, without=["seed", "max_words"])
def phrases(
    *corpus: CorpusPath,
    output: Annotated[Path | None, Parameter(alias="-o", help="Also write the text with its phrases joined.")] = None,
    topn: Annotated[int | None, Parameter(help="List only this many, the commonest.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    from xopen import xopen

    from wordvane.api.phrases import join_phrases
    from wordvane.text.writing import as_utf8

    files, topn = corpus_files(corpus), checked("topn", topn, int | None, at_least=0)
    if output:
        check_output(output, files)
    joined = join_phrases(files, **options)
    if output:
        packing: Any = output.suffix.lower()[1:] if output.suffix.lower() in COMPRESSED else None
        with atomic_write(output) as path, xopen(path, "wb", threads=0, format=packing) as file:
            file.writelines(as_utf8(joined))
    scores = joined.phrases.scores if joined.phrases else {}
    counted = zip(
        joined.words + joined.rare_words, [*joined.counts.tolist(), *joined.rare_counts.tolist()], strict=True
    )
    found = list(itertools.islice(((w, count, scores[w]) for w, count in counted if w in scores and count), topn))
    if json:
        print_json([{"phrase": phrase, "count": count, "score": score} for phrase, count, score in found])
    else:
        print_table(
            [("phrase", "count", "score"), *((phrase, count, f"{score:.4g}") for phrase, count, score in found)]
        )
