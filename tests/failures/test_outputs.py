"""Every command that writes, given an output that it cannot or must not write."""

import errno
import gzip
import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import ROOT, disk_with_room_for

import wordvane
from wordvane import WordvaneError, storage
from wordvane.training.model import Model

pytest.importorskip("resource", reason="needs POSIX limits, links and pipes")

# The arguments before the output, the output's suffix, and an input.
WRITERS = {
    "train": ("train text --dim 4 --epochs 1 -o", ".safetensors", "text"),
    "train-svd": ("train text --dim 4 --method ppmi -o", ".safetensors", "text"),
    "convert": ("convert model", ".safetensors", "model"),
    "convert-binary": ("convert model", ".bin", "model"),
    "convert-gzip": ("convert model", ".bin.gz", "model"),
    "convert-parquet": ("convert model", ".parquet", "model"),
    "embed": ("embed model text -o", ".npy", "text"),
    "embed-parquet": ("embed model text -o", ".parquet", "model"),
    "phrases": ("phrases text -o", ".txt", "text"),
    "plot": ("plot model --loss -o", ".svg", "model"),
    "compare": ("compare model ./model --set pairs --plot", ".svg", "model"),
    "retrofit": ("wordnet --retrofit model --synonyms synonyms -o", ".safetensors", "synonyms"),
    "train-doc2vec": ("train text --dim 4 --epochs 1 --method doc2vec -o", ".safetensors", "text"),
    "train-graph": ("train pairs --graph --weighted --dim 4 --epochs 1 -o", ".safetensors", "pairs"),
    "documents": ("documents doc2vec -o", ".npy", "doc2vec"),
    "similar": ("similar model --all -o", ".csv", "model"),
    "similar-parquet": ("similar model --all -o", ".parquet", "model"),
    "recommend": ("recommend items --histories baskets -o", ".csv", "baskets"),
    "retire": ("retire items --list retired -o", ".safetensors", "retired"),
    "classify-train": ("classify train labelled.csv --label label --vectors model -o", ".safetensors", "labelled.csv"),
    "classify-predict": ("classify predict classifier text -o", ".csv", "classifier"),
    "index": ("index text --no-vectors -o", ".safetensors", "text"),
    "search": ("search index --queries labelled.csv --column text -o", ".csv", "index"),
    "bias": ("bias model -a g0w0 -b g1w0 -o", ".csv", "model"),
}
KEPT = {
    "doc2vec": "doc2vec/version3-doc2vec",
    "items": "formats/version3-items",
    "classifier": "tasks/classifier-version1",
    "index": "tasks/index-version1",
}
every_writer = pytest.mark.parametrize(("command", "suffix", "source"), WRITERS.values(), ids=WRITERS)
pytestmark = pytest.mark.usefixtures("inputs")


@pytest.fixture(scope="module", autouse=True)
def fonts():
    """Matplotlib lists them once, which must be in the real home and with room on the disk."""
    import_module("matplotlib.font_manager")


@pytest.fixture
def inputs(folder):
    for name, kept in KEPT.items():
        shutil.copy(ROOT / f"tests/{kept}.safetensors", folder / name)
    (folder / "baskets").write_text("saw nails\n" * 50)
    (folder / "retired").write_text("saw\n")
    (folder / "labelled.csv").write_text("text,label\n" + "g0w1 cats,pets\ng1w1 bank,money\n" * 20)
    (folder / "pairs").write_text("".join(f"g0w{at} g{at % 2}w9 {at}\n" for at in range(9)))


@pytest.fixture(params=["unnamed", "named"])
def drafts(request, monkeypatch):
    """Linux's files without a name, and the hidden ones of other systems."""
    if request.param == "named":
        monkeypatch.setattr(storage, "_OPEN_FILES", Path("absent"))


@every_writer
def test_a_bad_output_is_refused_before_any_work(cli, files, monkeypatch, command, suffix, source):
    Path(f"folder{suffix}").mkdir()
    os.mkfifo(f"pipe{suffix}")
    Path(f"loop{suffix}").symlink_to(f"loop{suffix}")
    Path(f"soft{suffix}").symlink_to(source)
    Path(f"hard{suffix}").hardlink_to(source)
    Path(f"locked{suffix}").write_text("kept")
    monkeypatch.setattr(os, "access", lambda path, _: "locked" not in str(path))  # no mode stops root
    for unreadable in ("text", "model"):
        Path(unreadable).write_bytes(b"\0\xff")
    before = files()
    for name, cause in [
        ("no/such", "No such file"),
        ("text/inside", "Not a directory"),
        ("long" * 70, "too long"),
        ("folder", "a folder"),
        ("pipe", "a pipe"),
        ("loop", "symbolic links"),
        ("locked", "read-only"),
        ("soft", "also an input"),
        ("hard", "also an input"),
    ]:
        outcome = cli(*command.split(), name + suffix)
        assert outcome.failed
        assert cause in outcome.err
    with disk_with_room_for(0):
        outcome = cli(*command.split(), f"new{suffix}")
    assert "File too large" in outcome.err
    assert files() == before


@every_writer
@pytest.mark.usefixtures("drafts")
def test_a_link_is_followed_and_a_full_disk_changes_nothing(cli, files, command, suffix, source):
    Path(f"out{suffix}").symlink_to("real")
    before = files()
    outcome = cli(*command.split(), f"out{suffix}")
    assert not outcome.failed, outcome.err
    assert Path(f"out{suffix}").is_symlink()
    assert {path.name for path in files().keys() - before.keys() if path.parent.name == "work"} == {"real"}
    before = files()
    assert before[Path(source).absolute()]
    with disk_with_room_for(300):
        outcome = cli(*command.split(), f"out{suffix}")
    assert outcome.failed
    assert f"Cannot write out{suffix}" in outcome.err
    assert "File too large" in outcome.err
    assert files() == before


@pytest.mark.parametrize("stream", ["-", "/dev/stdout", "/dev/fd/1", "/dev/null"])
def test_a_stream_is_refused_even_if_it_leads_to_a_file(stream):
    with pytest.raises(WordvaneError, match="Give the name of a file"):
        storage.check_writable(stream)


def test_an_input_is_known_inside_a_folder_or_a_glob_and_among_the_options(cli, files):
    before = files()
    for arguments in (
        "train . -o text",
        "train t* -o ../work/text",
        "train text -o model --pretrained model",
        "train text -o synonyms --pretrained model --freeze-list synonyms",
        "train text -o new --update model --checkpoint model",
        "phrases . -o text",
    ):
        assert "also an input" in cli(*arguments.split()).err
    assert files() == before


def test_standard_input_can_be_the_input_that_would_be_lost(process):
    with Path("text").open() as text:
        assert "also an input" in process("phrases", "-", "-o", "text", stdin=text).stderr


def test_a_checkpoint_never_replaces_another_kind_of_file(cli, files):
    Path("new.checkpoint").write_text("notes")
    before = files()
    with pytest.raises(WordvaneError, match="text is not a checkpoint"):
        wordvane.train("text", checkpoint="text")
    assert "is not a checkpoint" in cli("train", "text", "-o", "new").err
    assert files() == before


def test_a_tilde_is_the_home_folder(cli, folder):
    assert not cli("train", "text", "--output=~/new", "--epochs", 1, "--checkpoint-every", 0).failed
    wordvane.load("~/new").save("~/copy")
    assert sorted(path.name for path in (folder.parent / "home").iterdir()) == ["copy", "new"]


def test_joined_text_is_compressed_as_its_name_says(cli):
    for name in ("joined.txt", "joined.txt.gz"):
        cli("phrases", "text", "-o", name)
    assert gzip.decompress(Path("joined.txt.gz").read_bytes()) == Path("joined.txt").read_bytes()


def test_a_full_disk_under_the_spill_is_named(cli, files):
    before, arguments = files(), ("train", "text", "-o", "new", "--epochs", 1, "--memory", "100kB", "--temp-dir", ".")
    with disk_with_room_for(1000):
        outcome = cli(*arguments)
    assert "temporary folder . (--temp-dir): File too large" in outcome.err
    assert files() == before


def test_a_checkpoint_that_fails_does_not_end_the_run(files):
    before = files()
    with disk_with_room_for(1000), pytest.warns(UserWarning, match="checkpoint was not saved.*File too large"):
        model = wordvane.train("text", epochs=3, checkpoint="run", progress=False)
    assert len(model.losses) == 3
    assert files() == before


@pytest.fixture
def full_folders(monkeypatch):
    """Gives a set. Models cannot be saved in the folders that it names."""
    names, save = set(), Model.save

    def save_if_room(model, path, **options):
        if Path(path).absolute().parent.name in names:
            raise WordvaneError(f"Cannot write {path}: {os.strerror(errno.ENOSPC)}.")
        save(model, path, **options)

    monkeypatch.setattr(Model, "save", save_if_room)
    return names


@pytest.mark.parametrize(("full", "spare"), [({"work"}, "home"), ({"work", "home"}, "temporary")])
def test_a_model_that_cannot_be_saved_is_kept_elsewhere(cli, folder, full_folders, full, spare):
    full_folders |= full
    outcome = cli("train", "text", "-o", "new", "--epochs", 2)
    (rescued,) = (folder.parent / spare).iterdir()
    assert outcome.failed
    assert f"No space left on device. The model was saved to {rescued} instead." in outcome.err
    assert len(wordvane.load(rescued).losses) == 2


def test_a_model_that_no_folder_takes_is_an_error(cli, full_folders):
    full_folders |= {"work", "home", "temporary"}
    outcome = cli("train", "text", "-o", "new", "--epochs", 2)
    assert outcome.failed
    assert outcome.err.endswith("No space left on device.")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
@pytest.mark.parametrize("output", ["earlier.safetensors", "new.bin"])
def test_a_kill_during_a_save_changes_nothing(process, files, output):
    Path("earlier.safetensors").write_text("earlier")
    before = files()
    result = process("convert", "model", output, first="import os; os.fsync = lambda _: os.kill(os.getpid(), 9)")
    assert result.returncode == -signal.SIGKILL
    assert files() == before


def test_elsewhere_the_next_save_removes_what_a_kill_left(folder, monkeypatch):
    monkeypatch.setattr(storage, "_OPEN_FILES", Path("absent"))
    name = "x" * 60
    abandoned, in_use, of_another = (storage.temporary_beside(folder / n) for n in (name, name, name + "y"))
    for path in (abandoned, in_use, of_another):
        path.touch()
    for path in (abandoned, of_another):
        os.utime(path, (0, 0))
    wordvane.load("model").save(name)
    assert set(folder.glob(".*")) == {in_use, of_another}


def test_saving_needs_no_links(files, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    before = files()
    monkeypatch.setattr(os, "link", refuse)
    wordvane.load("model").save("model")
    assert files() == before


@pytest.mark.usefixtures("drafts")
def test_of_two_writers_to_one_file_a_reader_sees_one_whole(files):
    models = [wordvane.Vectors(range(size), np.full((size, 50), size)) for size in (1000, 2000)]
    models[0].save("shared")
    before, start = files().keys(), threading.Barrier(3)

    def write(model):
        start.wait()
        for _ in range(20):
            model.save("shared")

    with ThreadPoolExecutor(2) as pool:
        writing = [pool.submit(write, model) for model in models]
        start.wait()
        while not all(future.done() for future in writing):
            seen = wordvane.load("shared")
            assert (seen.matrix == len(seen)).all()
        assert [future.result() for future in writing] == [None, None]
    assert files().keys() == before


def test_safetensors_reads_views_of_every_type_as_they_were_written():
    numbers = np.arange(600_000).reshape(-1, 6)
    tensors = {dtype: numbers.astype(dtype)[::-1, 1:4] for dtype in storage._DTYPES.values()}
    tensors |= {"odd": np.ones(3, np.uint8), "empty": np.ones((0, 3), np.float32), "turned": numbers[:4].T}
    storage.write_tensors("tensors", tensors, {"é": 1})
    own, metadata = storage.read_tensors("tensors", mmap=True)
    assert metadata == {"é": 1}
    for read in (own, load_file("tensors")):
        for name, tensor in tensors.items():
            np.testing.assert_array_equal(read[name], tensor, strict=True)
            assert read[name].flags.aligned
