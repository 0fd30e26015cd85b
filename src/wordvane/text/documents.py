"""How often each word occurs in each document."""

import numpy as np
from scipy.sparse import csr_array

from wordvane.kernels.documents import count_documents, new_tally
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.spilling import Spool
from wordvane.text.corpus import Corpus
from wordvane.text.stream import parts


def number_of_documents(corpus: Corpus) -> int:
    """Those that have a word."""
    return sum(int(np.count_nonzero(part == DOCUMENT_END)) for part in parts(corpus.ids))


def document_counts(corpus: Corpus, run: Run) -> csr_array:
    """A row of float32 counts for each document that has a word, with its words in rising order.

    They move to mapped temporary files if they outgrow a quarter of the memory.
    """
    vocabulary, ids = len(corpus.words), corpus.ids
    words, counts, starts = (Spool(kind, run.memory // 8, run.temp_dir) for kind in (np.int32, np.float32, np.int64))
    starts.append(np.zeros(1, np.int64))
    tally, most = new_tally(vocabulary), len(next(parts(ids)))
    new_words, new_counts = np.empty(most + vocabulary, np.int32), np.empty(most + vocabulary, np.float32)
    ends = np.empty(most, np.int64)
    run.report(Event("Counting", 0, corpus.tokens, "words"))
    read = 0
    for part in parts(ids):
        if finished := count_documents(part, tally, new_words, new_counts, ends):
            starts.append(ends[:finished] + words.size)
            words.append(new_words[: ends[finished - 1]])
            counts.append(new_counts[: ends[finished - 1]])
        read += len(part)
        done = read * corpus.tokens // len(ids)
        run.report(Event("Counting", done, corpus.tokens, "words", f"{starts.size - 1:,} documents"))
    # SciPy would otherwise copy the words to the width of the starts.
    narrow = starts.finish().astype(np.int32 if words.size < 2**31 else np.int64)
    return csr_array((counts.finish(), words.finish(), narrow), shape=(starts.size - 1, vocabulary))


def record_counts(corpus: Corpus, run: Run) -> csr_array:
    """As `document_counts`, with a row of zeros for each record that has no word."""
    counts, empty = document_counts(corpus, run), corpus.empty_records
    documents_before = empty - np.arange(len(empty))
    starts = np.insert(counts.indptr, documents_before, counts.indptr[documents_before])
    return csr_array((counts.data, counts.indices, starts), shape=(len(starts) - 1, len(corpus.words)))
