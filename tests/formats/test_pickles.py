"""A pickle is only ever data, whatever is in it. No file here names anything that could do harm if it were run."""

import gzip
import io
import pickle
import pickletools
import random
import shutil
import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import WordvaneError
from wordvane.formats import gensim_objects
from wordvane.formats.pickles import Parser

GENSIM3 = Path(__file__).with_name("gensim3")
KEYED = (GENSIM3 / "skipgram.kv").read_bytes()
CALL = b"cwordvane_probe\ntouch\n)R"
ROUNDS = 150


@pytest.fixture
def load(tmp_path):
    def write_and_load(data):
        (tmp_path / "file").write_bytes(data)
        return wordvane.load(tmp_path / "file")

    return write_and_load


def with_attribute(name, value):
    """The keyed vectors with one more attribute, or another value for one."""
    assert KEYED.endswith(b"ub.")
    return KEYED[:-3] + opcodes(name.decode()) + value + b"ub."


def opcodes(value):
    return pickletools.optimize(pickle.dumps(value, 3))[2:-1]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_plain_values_are_those_of_pickle(protocol):
    shared = ["é\udc80", -1, 255, 65_535, -(2**31), 2**70, 0.5, None, True, False, "x" * 300]
    value = {"a": shared, 2: (shared, (), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)), "long": list(map(str, range(70_000)))}
    parser = Parser(pickle.dumps(value, protocol), 10**6, lambda call: call, lambda _: None)
    assert parser.parse() == value


def test_nothing_that_a_file_names_is_imported(load, tmp_path, monkeypatch):
    (tmp_path / "wordvane_probe.py").write_text("def touch(): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    for data in [
        b"\x80\x02" + CALL + b".",
        b"\x80\x04\x8c\x0ewordvane_probe\x8c\x05touch\x93)\x81.",
        KEYED[:2] + CALL + b"0" + KEYED[2:],  # its result is dropped
        with_attribute(b"extra", CALL),
        with_attribute(b"extra", b"}" + CALL + b"Ns"),
        with_attribute(b"vectors", CALL),
    ]:
        with pytest.raises(WordvaneError, match=r"names 'wordvane_probe\.touch'.*Nothing in it was run"):
            load(data)
    for ignored in (b"callbacks", b"hashfxn", b"trim_rule"):
        assert len(load(with_attribute(ignored, CALL))) == 6
    assert "wordvane_probe" not in sys.modules


def test_a_name_cannot_steer_the_terminal(load):
    with pytest.raises(WordvaneError) as caught:
        load(b"\x80\x02c\x1b[2J\nx\n.")
    assert str(caught.value).isprintable()


def test_a_file_cannot_choose_which_other_files_are_read(load):
    assert len(load(with_attribute(b"__numpys", opcodes(["../absent", "/absent"])))) == 6


def test_joblibs_files_are_refused_by_name(load):
    require_module("joblib").dump({"a": np.ones(50)}, file := io.BytesIO())
    with pytest.raises(WordvaneError, match=r"names 'joblib\."):
        load(file.getvalue())


DOUBLED = b")" + b"q\0h\0\x86" * 80  # a tuple of two of the tuple before, so 2**80 leaves
EXCESSES = {
    "marks": (b"(" * 10_000, "nested over 100"),
    "tuples": (b")" + b"\x85" * 100_000 + b".", "nested over 100"),
    "a deep key": (b"})" + b"\x85" * 100_000 + b"Ns.", "nested over 100"),
    "a doubled key": (b"}" + DOUBLED + b"Ns.", "not of a gensim model"),
    "a list in itself": (b"]q\0h\0a.", "not of a gensim model"),
    "a far memo": (b"Nr\xff\xff\xff\xff.", "not of a gensim model"),
    "long bytes": (b"\x8e" + b"\xff" * 8, "cut short"),
    "long text": (b"\x8d" + b"\xff" * 8, "cut short"),
    "names": (b"".join(b"ca\nb%d\n" % number for number in range(2000)), "over 1,000 classes"),
    "an extension": (b"\x82\x01.", "not read"),
    "a persistent id": (b"NQ.", "not read"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_excesses_are_refused_in_little_memory(load, name):
    data, cause = EXCESSES[name]
    load(KEYED)
    tracemalloc.start()
    try:
        with pytest.raises(WordvaneError, match=cause):
            load(b"\x80\x04" + data)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_a_small_file_cannot_ask_for_many_steps(load, monkeypatch):
    with pytest.raises(WordvaneError, match="belong to no list"):
        load(gzip.compress(b"\x80\x02" + b"K\0" * 1_200_000))
    monkeypatch.setattr(gensim_objects, "FREE_STEPS", 100_000)
    with pytest.raises(WordvaneError, match="over 100,000 instructions"):
        load(gzip.compress(b"\x80\x02" + b"N0" * 1_000_000))


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (((10**9, 10**9), np.dtype("f4"), False, b"1234"), "has 4 bytes"),
        (((-6, -4), np.dtype("f4"), False, bytes(96)), "impossible shape"),
        (((6, 4), np.dtype("O"), False, bytes(192)), "has 192 bytes"),
        (((6, 4), np.dtype("f4,f4"), False, bytes(192)), "type that is not read"),
        (((10**9, 0), np.dtype("f4"), False, b""), "not a matrix"),
    ],
)
def test_an_array_is_checked_against_its_bytes(load, state, cause):
    array = b"cnumpy.core.multiarray\n_reconstruct\n)R" + opcodes((1, *state)) + b"b"
    with pytest.raises(WordvaneError, match=cause):
        load(with_attribute(b"vectors", array))


ODD_VALUES = [b"N", b"]", b"}", b")", b"\x88", b"K\0", b"U\1x", b"h\1", b"h\5", DOUBLED]
ODD_VALUES += map(opcodes, [-1, 2**31 - 1, 10**400, 0.5, float("nan"), float("inf"), [None], np.ones(3), np.eye(2)])


def corrupted(data, rng):
    """Change bytes or, so that more files get past the parser, put another value in the place of one."""
    start = rng.randrange(2, len(data))
    if data[0] == 0x80 and rng.random() < 0.6:
        steps = list(pickletools.genops(data))
        place = rng.choice([at for at, (code, *_) in enumerate(steps) if code.stack_after and code.name != "MARK"])
        return data[: steps[place + 1][2]] + b"0" + rng.choice(ODD_VALUES) + data[steps[place + 1][2] :]
    inserted = rng.choice([rng.randbytes(1), b"", b"\xff" * 4, data[rng.randrange(len(data)) :][:20]])
    return data[:start] + inserted + data[start + rng.choice([0, 1, len(inserted), len(data)]) :]


def fuzz(path, seed, rounds):
    rng, outcomes = random.Random(seed), set()
    files = {file: file.read_bytes() for file in sorted(path.parent.glob(f"{path.name}*"))}
    for _ in range(rounds):
        file = rng.choice([path, path, *files])
        file.write_bytes(corrupted(files[file], rng))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)
                vectors = wordvane.load(path, mmap=False, threads=1)
        except WordvaneError:
            outcomes.add("refused")
        else:
            outcomes.add("opened")
            assert vectors.matrix.shape == (len(set(vectors.words)), vectors.dim)
            assert np.isfinite(vectors.matrix).all()
        file.write_bytes(files[file])
    assert outcomes == {"opened", "refused"}


@pytest.mark.parametrize("name", ["skipgram.model", "tree.model", "fasttext.model", "doc2vec.model"])
def test_a_corrupted_gensim_3_file_opens_or_is_refused(name, tmp_path):
    shutil.copytree(GENSIM3, tmp_path, dirs_exist_ok=True)
    (tmp_path / "tree.model").write_bytes(gzip.decompress((tmp_path / "tree.model.gz").read_bytes()))
    (tmp_path / "tree.model.gz").unlink()
    fuzz(tmp_path / name, name, ROUNDS)


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText", "Doc2Vec"])
def test_a_corrupted_gensim_4_file_opens_or_is_refused(kind, tmp_path):
    models, text = require_module("gensim.models"), [["wug", "dax", "wug", "fép"]] * 3
    options = {"Word2Vec": {"hs": 1, "negative": 0}, "FastText": {"bucket": 5}, "Doc2Vec": {"dm": 0}}[kind]
    if kind == "Doc2Vec":
        text = [models.doc2vec.TaggedDocument(line, [place]) for place, line in enumerate(text)]
    model = getattr(models, kind)(text, vector_size=2, min_count=1, workers=1, **options)
    model.random = model.lifecycle_events = None
    model.total_train_time = 0
    model.save(str(tmp_path / "saved"))
    fuzz(tmp_path / "saved", kind, ROUNDS)
