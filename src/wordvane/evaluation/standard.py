"""The standard English sets. Most state no licence, so they are fetched by checksum and not shipped."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from wordvane.downloads import DownloadError, cache_folder, download, has_checksum
from wordvane.errors import WordvaneError
from wordvane.evaluation.sets import AnalogySet, SimilaritySet, read_set
from wordvane.vectors.alignment import frequency_ranks
from wordvane.vectors.vectors import Vectors


class Standard(NamedTuple):
    name: str
    file: str
    place: str
    sha256: str


ADDRESS = "https://raw.githubusercontent.com/"

_WORD2GM = "benathi/word2gm/56bda7d964b2eede9b0280e7b9a3b9cdbb06fa38/evaluation_data"
SETS = (
    Standard(
        "Google analogies",
        "questions-words.txt",
        "tmikolov/word2vec/20c129af10659f7c50e86e3be406df663beff438/questions-words.txt",
        "8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36",
    ),
    Standard(
        "WordSim-353",
        "wordsim353.tab",
        f"{_WORD2GM}/wordsim353/combined.tab",
        "1edf400ed472e796b3be562cf7970b10d749a07874a96ddc77e75fd1006b446c",
    ),
    Standard(
        "SimLex-999",
        "SimLex-999.txt",
        "mrmechko/simcross/ffc5c7598185be00260d81fd71274db32e6bceda/SimLex-999/SimLex-999.txt",
        "ca00ff8515a36cde32d13c2b83def23f5a167b67db93ebfcfb7dae039ba22c0b",
    ),
    Standard(
        "MEN",
        "MEN_dataset_natural_form_full",
        f"{_WORD2GM}/MEN/MEN_dataset_natural_form_full",
        "4596e169dd237228ca7701dde33585ca93263506ce7fca9de0f951aaab1aae36",
    ),
    Standard(
        "Rare Words",
        "rw.txt",
        "jieli4970/tfidf-skip-gram/cc90eeb509/rw/rw.txt",
        "f38941b02b85cf20e9d857ab4ee06ee0dfcb1c9ce0df6c546f1134fc5e625dae",
    ),
)

_EVERYDAY = ("money", "school", "music", "church", "river", "father", "food", "army", "book", "road", "woman", "night")
_EVERYDAY_WITHIN = 20_000  # a large vocabulary of any language has these words somewhere


def looks_english(vectors: Vectors) -> bool:
    """Whether everyday English words, which the standard sets consist of, are common here."""
    ranks, rows = frequency_ranks(vectors), [row for word in _EVERYDAY if (row := vectors.find(word)) is not None]
    return 3 * sum(ranks is None or ranks.item(row) < _EVERYDAY_WITHIN for row in rows) >= 2 * len(_EVERYDAY)


def standard_sets(remark: Callable[[str], None]) -> list[AnalogySet | SimilaritySet]:
    """Read the sets from the cache, after fetching those that are missing or changed."""
    folder = cache_folder("sets", "WORDVANE_SETS")
    missing = [standard for standard in SETS if not has_checksum(folder / standard.file, f"sha256:{standard.sha256}")]
    for place, standard in enumerate(missing):
        remark(f"Fetching {standard.name} into {folder}")
        try:
            download(ADDRESS + standard.place, f"sha256:{standard.sha256}", folder / standard.file)
        except DownloadError as error:
            raise _unavailable(missing[place:], folder, str(error)) from error
    return [read_set(folder / standard.file, name=standard.name) for standard in SETS]


def _unavailable(missing: list[Standard], folder: Path, cause: str) -> WordvaneError:
    changed = "; the copy there has the wrong checksum" if (folder / missing[0].file).exists() else ""
    files = " ; ".join(f"{standard.file} from {ADDRESS}{standard.place}" for standard in missing)
    return WordvaneError(
        f"Cannot fetch {missing[0].name} ({cause}{changed}). Name your own sets, or put these files "
        f"in {folder} (or in a folder that WORDVANE_SETS names): {files}"
    )
