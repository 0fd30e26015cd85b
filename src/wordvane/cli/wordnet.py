"""wordvane wordnet."""

from pathlib import Path
from typing import Annotated, Any, get_args

from cyclopts import Parameter

import wordvane
from wordvane.api.files import as_vectors
from wordvane.cli.flags import check_output, with_load_flags
from wordvane.cli.output import Json, print_json, print_table, printable
from wordvane.errors import WordvaneError
from wordvane.formats.registry import choose_format
from wordvane.wordnet.database import Measure, Synset, WordNet
from wordvane.wordnet.files import PartOfSpeech
from wordvane.wordnet.retrofitting import apply_links, find_links

_USAGE = (
    "Give one word to see its senses, two to see how similar they are, or --retrofit MODEL -o OUTPUT. "
    'Quote a phrase: wordvane wordnet "new york".'
)


def _show_senses(senses: list[Synset], json: bool) -> None:
    records: list[dict[str, Any]] = [
        {
            "name": sense.name,
            "pos": sense.pos,
            "words": sense.words,
            "gloss": sense.gloss,
            "hypernyms": [[above.name for above in chain[1:]] for chain in sense.chains if len(chain) > 1],
        }
        for sense in senses
    ]
    if json:
        print_json(records)
        return
    for record in records:
        print(printable(f"{record['name']}  {', '.join(record['words'])}"))
        print(f"  {printable(record['gloss'])}")
        for chain in record["hypernyms"]:
            print("  > " + printable(" > ".join(name.rsplit(".", 2)[0] for name in chain)))


def _show_similarity(database: WordNet, a: str, b: str, pos: PartOfSpeech | None, json: bool) -> None:
    for word in (a, b):
        database.require(word, pos)
    pairs = {measure: pair for measure in get_args(Measure) if (pair := database.closest_senses(a, b, measure, pos))}
    if not pairs:
        raise WordvaneError(f"No hierarchy joins {a!r} and {b!r}. WordNet compares two nouns or two verbs.")
    if json:
        print_json({name: {"score": pair.score, "senses": [pair.a.name, pair.b.name]} for name, pair in pairs.items()})
    else:
        print_table((name, f"{pair.score:.4f}", pair.a.name, pair.b.name) for name, pair in pairs.items())


def _retrofit(
    model: Path, output: Path, lexicon: WordNet | Path, rescale: bool | None, json: bool, **options: Any
) -> None:
    check_output(output, [model, lexicon] if isinstance(lexicon, Path) else [model])
    choose_format(output, None)
    vectors = as_vectors(model)
    links = find_links(vectors, lexicon, **options)
    wordvane.export(apply_links(vectors, links, rescale), output)
    moved = len(set(links[:, 0].tolist()))
    if json:
        print_json({"words": len(vectors), "moved": moved, "links": len(links)})
    else:
        print(f"Moved {moved:,} of {len(vectors):,} words along {len(links):,} links, and saved {printable(output)}.")


@with_load_flags
def wordnet(
    *words: Annotated[
        str, Parameter(help="One word for its senses, or two for their similarity. dog.n.01 is a sense.")
    ],
    pos: Annotated[PartOfSpeech | None, Parameter(help="Only this part of speech.")] = None,
    database: Annotated[Path | None, Parameter(help="WordNet's folder. Default: where it is installed.")] = None,
    retrofit: Annotated[Path | None, Parameter(help="Pull synonyms together in this file of vectors.")] = None,
    output: Annotated[Path | None, Parameter(alias="-o", help="Where the retrofitted vectors go.")] = None,
    synonyms: Annotated[
        Path | None, Parameter(help="Retrofit to this list: a word, then its synonyms, a line.")
    ] = None,
    hypernyms: Annotated[bool, Parameter(negative=(), help="Retrofit to WordNet's hypernyms too.")] = False,
    mutual: Annotated[bool, Parameter(help="Synonyms move too, not only the first word of a line.")] = True,
    rescale: Annotated[
        bool | None, Parameter(help="Undo the drift towards the mean. Default: from 1,000 words.")
    ] = None,
    encoding: Annotated[str, Parameter(help="The encoding of --synonyms.")] = "utf-8",
    json: Json = False,
) -> None:
    if synonyms and database:
        raise WordvaneError("Retrofit to either --synonyms or --database, not both.")
    if retrofit and output and not (words or pos):
        lexicon = synonyms or WordNet(database)
        _retrofit(retrofit, output, lexicon, rescale, json, hypernyms=hypernyms, mutual=mutual, encoding=encoding)
    elif retrofit or output or synonyms or hypernyms or not mutual or rescale is not None or len(words) not in (1, 2):
        raise WordvaneError(_USAGE)
    elif len(words) == 1:
        _show_senses(WordNet(database).require(words[0], pos), json)
    else:
        _show_similarity(WordNet(database), words[0], words[1], pos, json)
