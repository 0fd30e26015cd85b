import pytest
from support import require

from wordvane import WordNet, WordvaneError


@pytest.fixture(scope="session")
def wordnet():
    try:
        return WordNet()
    except WordvaneError:
        require(False, "WordNet 3.0 (Debian's wordnet-base)")
