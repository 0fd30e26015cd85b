"""Loading and saving 400,000 words by 300 dimensions. Only the step itself is timed, but for `open-own`."""

import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call

WORDS, DIM = 400_000, 300
SHORT_SHARE = 10


def make_inputs(folder: str, name: str, words: int) -> None:
    import numpy as np

    import wordvane

    own, path = Path(folder, "formats.safetensors"), Path(folder, name)
    if not own.exists():
        matrix = np.random.default_rng(0).standard_normal((words, DIM), np.float32) * np.float32(0.3)
        wordvane.Vectors([f"word{row}" for row in range(words)], matrix).save(own)
        # Enough text that the kernels for writing and for reading are both compiled and cached.
        wordvane.export(wordvane.load(own, limit=10_000), Path(folder, "formats-warm.txt"))
        wordvane.load(Path(folder, "formats-warm.txt"))
    if path.suffix == ".csv" and not path.exists():
        import pandas as pd

        vectors = wordvane.load(own)
        pd.DataFrame(vectors.matrix, index=vectors.words).to_csv(path)
    if not path.exists():
        wordvane.export(own, path)


def load_ours(path: str, threads: int) -> dict[str, float]:
    from wordvane import load

    started = time.perf_counter()
    load(path, threads=threads)
    return {"seconds": time.perf_counter() - started}


def load_gensim(path: str, words: int, share: int) -> dict[str, float]:
    from gensim.models import KeyedVectors

    started = time.perf_counter()
    KeyedVectors.load_word2vec_format(path, binary=path.endswith(".bin"), limit=words // share)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "skipped_seconds": seconds * (share - 1)}


def load_pandas(path: str, words: int, share: int) -> dict[str, float]:
    import pandas as pd

    started = time.perf_counter()
    pd.read_csv(path, index_col=0, nrows=words // share)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "skipped_seconds": seconds * (share - 1)}


def save_ours(source: str, path: str, threads: int) -> dict[str, float]:
    from wordvane import export, load

    vectors, started = load(source, mmap=False), time.perf_counter()
    export(vectors, path, threads=threads)
    seconds = time.perf_counter() - started
    Path(path).unlink()
    return {"seconds": seconds}


def save_gensim(source: str, path: str, words: int, share: int) -> dict[str, float]:
    from gensim.models import KeyedVectors

    from wordvane import load

    ours, vectors = load(source, limit=words // share), KeyedVectors(DIM)
    vectors.add_vectors(ours.words, ours.matrix)
    started = time.perf_counter()
    vectors.save_word2vec_format(path)
    seconds = time.perf_counter() - started
    Path(path).unlink()
    return {"seconds": seconds, "skipped_seconds": seconds * (share - 1)}


def read_one_word(path: str, word: str) -> None:
    from wordvane import load

    load(path)[word]


def import_only() -> None:
    from wordvane import load  # noqa: F401


def cases(setup: Setup) -> dict[str, list[Contender]]:
    share = SHORT_SHARE if setup.short else 1
    own, text, binary, saved = (setup.scratch / f"formats{end}" for end in (".safetensors", ".txt", ".bin", "-out.txt"))
    table = setup.scratch / "formats.csv"

    def ours(needed: Path, *command: object) -> Contender:
        return Contender("wordvane", call(*command), prepare=call(make_inputs, setup.scratch, needed.name, WORDS))

    return {
        "load-text": [
            ours(text, load_ours, text, setup.threads),
            Contender("gensim", call(load_gensim, text, WORDS, share)),
        ],
        "save-text": [
            ours(own, save_ours, own, saved, setup.threads),
            Contender("gensim", call(save_gensim, own, saved, WORDS, share)),
        ],
        "load-binary": [
            ours(binary, load_ours, binary, setup.threads),
            Contender("gensim", call(load_gensim, binary, WORDS, 1)),
        ],
        "load-csv": [
            ours(table, load_ours, table, setup.threads),
            Contender("pandas", call(load_pandas, table, WORDS, share)),
        ],
        "open-own": [
            ours(own, read_one_word, own, f"word{WORDS - 1}"),
            Contender("wordvane, import alone", call(import_only)),
        ],
    }
