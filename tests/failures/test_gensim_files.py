"""What `wordvane.gensim` writes and reads, on a full disk and from damaged files."""

import gzip
import io
from pathlib import Path

import pytest
from support import disk_with_room_for

from wordvane import WordvaneError
from wordvane.gensim import Doc2Vec, KeyedVectors, TaggedDocument, saving

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(scope="module")
def model(planted):
    documents = [TaggedDocument(line, [f"d{number}"]) for number, line in enumerate(planted[:200])]
    return Doc2Vec(documents, vector_size=4, epochs=1, workers=1)


WRITERS = {
    "save": lambda model, name: model.save(name),
    "words": lambda model, name: model.wv.save_word2vec_format(name, "counts"),
    "words-and-tags": lambda model, name: model.save_word2vec_format(name, doctag_vec=True),
}


@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_disk_that_fills_at_any_point_changes_nothing(model, files, write, name):
    write(model, name)
    size = Path(name).stat().st_size
    for earlier in (name, "counts"):
        Path(earlier).write_text("earlier")
    before = files()
    for room in (0, size // 2, size - 20):
        with disk_with_room_for(room), pytest.raises(WordvaneError, match=r"Cannot write.*File too large"):
            write(model, name)
        assert files() == before


def test_vectors_are_not_replaced_without_their_counts(model, files):
    Path("out").write_text("earlier")
    before = files()
    with pytest.raises(WordvaneError, match="Cannot write no/counts"):
        model.wv.save_word2vec_format("out", "no/counts")
    assert files() == before


@pytest.mark.parametrize("name", ["out", "out.gz"])
def test_a_failed_append_leaves_no_part_of_a_row(model, files, name):
    model.dv.save_word2vec_format(name)
    before = files()
    with disk_with_room_for(Path(name).stat().st_size + 50), pytest.raises(WordvaneError, match=f"Cannot write {name}"):
        model.wv.save_word2vec_format(name, write_header=False, append=True)
    assert files() == before


def test_no_room_to_unpack_is_not_called_damage(model):
    model.save("out.gz")
    for source in ("out.gz", io.BytesIO(gzip.decompress(Path("out.gz").read_bytes()))):
        with disk_with_room_for(100), pytest.raises(WordvaneError, match=r"^Cannot write.*temporary.*File too large"):
            Doc2Vec.load(source)


def test_a_mapped_file_has_its_small_arrays_checked(model):
    model.wv.save("out")
    Path("out").write_bytes(Path("out").read_bytes().replace(model.wv.vectors[0].tobytes(), bytes(16)))
    with pytest.raises(WordvaneError, match="out is damaged"):
        KeyedVectors.load("out", mmap="r")


def test_a_large_mapped_file_has_its_attributes_checked(model, monkeypatch):
    monkeypatch.setattr(saving, "_CHECKED_BYTES", 0)
    model.wv.save("out")
    Path("out").write_bytes(Path("out").read_bytes().replace(b'"vector_size":4', b'"vector_size":3'))
    with pytest.raises(WordvaneError, match="out is damaged"):
        KeyedVectors.load("out", mmap="r")


def test_a_file_of_counts_that_is_cut_short(model):
    model.wv.save_word2vec_format("out", "counts")
    first, second, *_ = Path("counts").read_text().splitlines(keepends=True)
    Path("counts").write_text(first + second[:3])
    with pytest.raises(WordvaneError, match="Line 2 of counts"):
        KeyedVectors.load_word2vec_format("out", "counts")
    Path("counts").write_text(first + second)
    with pytest.warns(UserWarning, match="no count for 38 of the 40 words"):
        KeyedVectors.load_word2vec_format("out", "counts")
