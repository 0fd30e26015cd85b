"""Where data goes when it outgrows the memory."""

import os
import sys
import tempfile

import numpy as np
import pytest

from wordvane import machine, spilling

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's table of mounts")


@pytest.mark.parametrize(("kind", "expected"), [("tmpfs", True), ("ramfs", True), ("ext4", False)])
def test_a_folder_in_memory_is_recognised(linux, tmp_path, kind, expected):
    major, minor = os.major(tmp_path.stat().st_dev), os.minor(tmp_path.stat().st_dev)
    own, other = (
        f"30 1 {major}:{minor} / /tmp rw shared:5 - {kind} x rw",
        f"31 1 {major}:{minor}9 / /run rw - tmpfs x rw",
    )
    linux({"proc/self/mountinfo": f"{other}\n{own}"})
    assert machine.is_in_memory(tmp_path) is expected


@pytest.mark.parametrize(
    ("in_memory", "spare", "named", "expected"),
    [
        ([], "disk", False, "usual"),
        (["usual"], "disk", False, "disk"),
        (["usual"], "disk", True, "usual"),
        (["usual"], "absent", False, "usual"),
        (["usual", "disk"], "disk", False, "usual"),
    ],
)
def test_spilling_avoids_a_default_folder_in_memory(tmp_path, monkeypatch, in_memory, spare, named, expected):
    for name in ("usual", "disk"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "usual"))
    monkeypatch.setattr(spilling, "_ON_DISK", tmp_path / spare)
    monkeypatch.setattr(machine, "is_in_memory", lambda folder: folder.name in in_memory)
    spool = spilling.Spool(np.int32, 0, tmp_path / "usual" if named else None)
    spool.append(np.arange(5))
    assert os.path.realpath(f"/proc/self/fd/{spool._file.fileno()}").startswith(str(tmp_path / expected))
    assert spool.finish().tolist() == [0, 1, 2, 3, 4]
