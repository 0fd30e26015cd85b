"""wordvane fetch."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordvane.api.fetching import fetch_file, fetched_path, list_pretrained, open_fetched
from wordvane.cli.output import Json, print_json, print_table
from wordvane.formats.catalogue import CATALOGUE, Pretrained


def _facts(entry: Pretrained, folder: Path | None) -> dict[str, object]:
    path = fetched_path(entry.name, folder)
    return entry._asdict() | {"address": entry.address, "path": str(path) if path.exists() else None}


def _print_list(folder: Path | None) -> None:
    entries = list_pretrained()
    rows = [("name", "words", "dim", "download", "licence", "fetched")]
    for entry in entries:
        sizes = f"{entry.words:,}", str(entry.dim), f"{entry.size / 1e6:,.0f} MB"
        rows.append((entry.name, *sizes, entry.licence, "yes" if fetched_path(entry.name, folder).exists() else ""))
    print_table(rows)
    for family, entry in {entry.name.rpartition("-")[0]: entry for entry in entries}.items():
        print(f"\n{family}: {entry.corpus}\n  Credit: {entry.credit}")


def fetch(
    name: Annotated[str | None, Parameter(help="The vectors to download. Without a name, all are listed.")] = None,
    /,
    *,
    folder: Annotated[
        Path | None, Parameter(help="Where to keep them. Default: WORDVANE_VECTORS, or else your cache folder.")
    ] = None,
    progress: Annotated[bool, Parameter(help="Show progress on standard error.")] = True,
    json: Json = False,
) -> None:
    if name is not None:
        open_fetched(path := fetch_file(name, folder, progress))
        print_json(_facts(CATALOGUE[name], folder)) if json else print(path)
    elif json:
        print_json([_facts(entry, folder) for entry in list_pretrained()])
    else:
        _print_list(folder)
