import pytest

from wordvane.evaluation import standard


@pytest.fixture(autouse=True)
def sets_folder(monkeypatch, tmp_path):
    """An empty cache, and an address that leads nowhere, so that no test can start a real download."""
    monkeypatch.setenv("WORDVANE_SETS", str(tmp_path / "cache"))
    monkeypatch.setattr(standard, "ADDRESS", "nowhere://")
    return tmp_path / "cache"


@pytest.fixture
def write(tmp_path):
    def write(text, name="set.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write
