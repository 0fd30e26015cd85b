import pytest

import wordvane


def _documents(corpus):
    words, documents, lines, line = corpus.words + corpus.rare_words, [], [], []
    for word in corpus.ids.tolist():
        if word >= 0:
            line.append(words[word])
            continue
        lines, line = [*lines, line], []
        if word == -2:
            documents.append(lines)
            lines = []
    assert not line + lines
    return documents


@pytest.fixture(scope="session")
def read():
    """A source as documents, each a list of lines of words."""
    return lambda source, **options: _documents(
        wordvane.Corpus(source, **{"min_count": 1, "progress": False, **options})
    )


@pytest.fixture(scope="session")
def read_lines(read):
    return lambda source, **options: [line for document in read(source, **options) for line in document]


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Write text or bytes, exactly as given, to a file of this name in a new folder."""

    def write(name, content):
        path = tmp_path_factory.mktemp("input") / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
