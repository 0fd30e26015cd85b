import numpy as np
import pytest
from support import planted_lines

from wordvane.backends.cluster.local import local_cluster


@pytest.fixture(scope="package")
def client():
    """Three worker processes on 127.0.0.1, of unequal strength."""
    with local_cluster([1, 2, 1]) as client:
        yield client


@pytest.fixture(scope="package")
def topics_file(tmp_path_factory):
    """400 planted words, which are enough for 25 groups, and a tail of rare ones."""
    lines, rng = planted_lines(groups=20, size=20, lines=4000), np.random.default_rng(0)
    path = tmp_path_factory.mktemp("cluster") / "topics.txt"
    path.write_text("".join(f"{' '.join(line)} rare{rng.integers(9000)}\n" for line in lines))
    return path
