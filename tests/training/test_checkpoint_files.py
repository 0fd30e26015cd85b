"""A checkpoint never replaces what its run did not write."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import wordvane


@pytest.fixture
def train(planted_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = {"dim": 7, "epochs": 4, "threads": 1, "progress": False}
    return lambda **options: wordvane.train(planted_file, **usual | options)


@pytest.mark.parametrize("resume", [None, True, False])
@pytest.mark.parametrize("kind", ["foreign", "text", "vectors", "no state", "cut short"])
def test_another_kind_of_file_is_refused(train, model_file, kind, resume):
    path = Path("run")
    {
        "foreign": lambda: save_file({"encoder.weight": np.ones((9, 9), "f")}, path),
        "text": lambda: path.write_text("notes"),
        "vectors": lambda: wordvane.Vectors(["a", "b"], np.eye(2)).save(path),
        "no state": lambda: wordvane.load(model_file).save(path, state=False),
        "cut short": lambda: path.write_bytes(model_file.read_bytes()[:-9]),
    }[kind]()
    before = path.read_bytes()
    with pytest.raises(wordvane.WordvaneError, match="would be overwritten"):
        train(checkpoint=path, resume=resume)
    assert path.read_bytes() == before


@pytest.mark.parametrize("resume", [None, False])
def test_a_forgotten_option_does_not_cost_the_checkpoint(train, resume):
    train(window=8, checkpoint="run", callback=lambda model: len(model.losses) == 3)
    kept = Path("run").read_bytes()
    with pytest.warns(UserWarning, match="window .* 8, not 5"):
        train(checkpoint="run", resume=resume, callback=lambda _: True)
    assert wordvane.load("run").method.window == 5
    assert [path.read_bytes() for path in Path().glob("run.*")] == [kept]

    events = []
    with pytest.warns(UserWarning, match="window .* 5, not 8"):
        model = train(window=8, checkpoint="run", resume=True, progress=events.append)
    assert any(event.stage.startswith("Resuming after 3 of 4") for event in events)
    assert model.matrix.tobytes() == train(window=8).matrix.tobytes()
    assert [wordvane.load(path).method.window for path in Path().glob("run.*")] == [5]


def test_a_command_that_finishes_removes_only_its_own_checkpoint(train, cli, planted_file):
    train(window=8, checkpoint="model.checkpoint", callback=lambda _: True)
    command = "train", planted_file, "-o", "model", "--dim", 7, "--epochs", 4
    assert "8, not 5" in cli(*command).err
    assert "Resuming after 1 of 4" in cli(*command, "--window", 8).err
    assert [path.name for path in Path().iterdir()] == ["model"]
