"""Measure the associations that vectors have taken from their text."""

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.errors import WordvaneError
from wordvane.evaluation.bias import Associations, Weat, along_axis, association_test, look_up
from wordvane.evaluation.word_lists import Lists, Words, names_of, read_list, read_lists
from wordvane.options import checked, spelled
from wordvane.storage import PathLike
from wordvane.text.options import Reading
from wordvane.text.tokenizer import Key
from wordvane.vectors.alignment import by_frequency
from wordvane.vectors.vectors import Vectors

PERMUTATIONS, TOP_WORDS = 100_000, 10_000
_MOST_PERMUTATIONS = 10_000_000


def _read(given: dict[str, Words | None], lists: Lists | None, encoding: str) -> dict[str, tuple[str, list[Key]]]:
    """The name and the words of the list in each role."""
    encoding = Reading(encoding=encoding).encoding
    named = read_lists(lists, encoding)
    chosen = {role: words for role, words in given.items() if words is not None}
    needed = [role for role in given if role != "words"]
    read = {role: read_list(words, role, named, encoding) for role, words in chosen.items()}
    if chosen.keys().isdisjoint(needed) and len(named) == len(needed):
        return dict(zip(needed, named.items(), strict=True)) | read
    if absent := [f"{role.lower()} (-{role.lower()})" for role in needed if role not in chosen]:
        choice = f"Choose by name among {names_of(named)}." if named else "Give each as words or as a file."
        raise WordvaneError(
            f"These lists are not given: {', '.join(absent)}. A test needs the targets x and y and the attributes a "
            f"and b, and an axis needs a and b. {choice}"
        )
    return read


def weat(
    vectors: Vectors | PathLike,
    x: Words | None = None,
    y: Words | None = None,
    a: Words | None = None,
    b: Words | None = None,
    *,
    lists: Lists | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Weat:
    """Test whether the words of x lean to a, and away from b, more than those of y do.

    This is the word embedding association test (WEAT) of Caliskan, Bryson and Narayanan (2017). Words without a vector
    are left out. Low coverage, a word in two lists and very unequal counts each get a warning.

    Args:
        vectors: The vectors, or a path that `load` takes.
        x: The first target words, such as sciences: a list, a file, or the name of one of `lists`.
        y: The second target words, such as arts.
        a: The first attribute words, such as male terms.
        b: The second attribute words, such as female terms.
        lists: Named lists, as a dict or a file. If there are four and none is chosen, they are x, y, a and b in order.
        permutations: How many random splits of the targets to try, if there are over a million. Otherwise all are.
        seed: The seed of those splits.
        encoding: The encoding of the files.

    Returns:
        The effect size, the p-values, each list's coverage, and each target word's association.

    Examples:
        >>> import wordvane
        >>> words = ["rose", "lily", "wasp", "flea", "love", "pain"]
        >>> vectors = wordvane.Vectors(words, [[4, 1], [3, 1], [1, 3], [1, 4], [1, 0], [0, 1]])
        >>> test = wordvane.weat(vectors, ["rose", "lily"], ["wasp", "flea"], ["love"], ["pain"])
        >>> round(test.effect_size, 2), round(test.p_value, 2), test.permutations
        (1.73, 0.17, 6)
    """
    permutations = checked("permutations", permutations, int, at_least=1, at_most=_MOST_PERMUTATIONS)
    seed = checked("seed", seed, int, at_least=0)
    read, vectors = _read({"X": x, "Y": y, "A": a, "B": b}, lists, encoding), as_vectors(vectors)
    return association_test(vectors, {role: look_up(vectors, *one) for role, one in read.items()}, permutations, seed)


def rank_on_axis(
    vectors: Vectors | PathLike,
    a: Words | None = None,
    b: Words | None = None,
    words: Words | None = None,
    *,
    lists: Lists | None = None,
    top_words: int | None = None,
    encoding: str = "utf-8",
) -> Associations:
    """Rank words by their mean cosine to the words of a, minus that to the words of b.

    Args:
        vectors: The vectors, or a path that `load` takes.
        a: The words at one end of the axis: a list, a file, or the name of one of `lists`.
        b: The words at the other end.
        words: The words to rank. Default: the commonest, but for those of a and b.
        lists: Named lists, as a dict or a file. If there are two and neither is chosen, they are a and b.
        top_words: How many of the commonest words to rank. Default: 10,000, or all if their frequencies are unknown.
        encoding: The encoding of the files.

    Returns:
        The ranking from a's end to b's, and each list's coverage.

    Examples:
        >>> import wordvane
        >>> vectors = wordvane.Vectors(["hot", "cold", "fire", "snow"], [[1, 0], [0, 1], [4, 3], [0, 2]])
        >>> [(word, round(score, 1)) for word, score in wordvane.rank_on_axis(vectors, ["hot"], ["cold"]).ranking]
        [('fire', 0.2), ('snow', -1.0)]
    """
    top_words = checked("top_words", top_words, int | None, at_least=1)
    read, vectors = _read({"A": a, "B": b, "words": words}, lists, encoding), as_vectors(vectors)
    order = by_frequency(vectors)
    if top_words and (words is not None or order is None):
        cause = "the words' frequencies are unknown" if words is None else f"{spelled('words')} names them"
        raise WordvaneError(f"{spelled('top_words')} chooses the commonest words to rank, but {cause}. Leave it out.")
    candidates = np.arange(len(vectors)) if order is None else order[: top_words or TOP_WORDS]
    return along_axis(vectors, {role: look_up(vectors, *one) for role, one in read.items()}, candidates)


def measure_bias(
    vectors: Vectors | PathLike, given: dict[str, Words], lists: Lists | None, encoding: str, **options: int
) -> Associations:
    """`weat` or `rank_on_axis`, whichever the lists call for. `given` and `options` hold their keywords."""
    named = read_lists(lists, Reading(encoding=encoding).encoding)
    is_test = bool(given.keys() & {"x", "y"}) or (not given and len(named) != 2)
    refused = (options.keys() | given.keys()) & ({"words", "top_words"} if is_test else {"permutations", "seed"})
    if refused:
        use = "ranking words on an axis, without -x and -y" if is_test else "the test, which needs -x and -y"
        raise WordvaneError(f"{spelled(min(refused))} is for {use}.")
    measure = weat if is_test else rank_on_axis
    return measure(vectors, lists=named, encoding=encoding, **given, **options)  # type: ignore[arg-type]
