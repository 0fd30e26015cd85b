# Written by `make keywords` from the option dataclasses. Do not edit.

from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, Literal, TypedDict

from wordvane.vectors.vectors import Vectors

class CorpusKeywords(TypedDict, total=False):
    min_count: int | None
    """Leave out words that occur less often than this. Default: 5, or 1 for sequences of items."""
    max_words: int | None
    """Keep only this many of the commonest words. Default: all."""
    items: bool | None
    """Tokens are ids, such as products or nodes, and are kept as written. Default: on for integers, events and a
    column of lists."""
    tokenizer: Literal["words", "whitespace"] | Callable[[Any], Any]
    """'words' lower-cases and drops punctuation; 'whitespace' splits at spaces and changes nothing. Default: words."""
    tokenizer_version: int
    """Version of the rules of 'words'. 1 splits text as for models of format version 2. Default: 2."""
    keep_case: bool
    """Do not lower-case."""
    segment: bool | None
    """Split Chinese, Japanese and Thai into words. Default: if a tenth of the text needs it."""
    encoding: str
    """Encoding of the files, such as cp1252 or utf-16. Default: utf-8."""
    input_format: Literal["text", "csv", "tsv", "jsonl", "parquet", "excel", "html", "conllu", "mediawiki"] | None
    """What the files hold. Default: what their names or signatures say."""
    members: str | int | Iterable[str | int]
    """The files of a zip or tar archive to read, such as 'train/*.txt'; repeat for several. Default: all."""
    unit: Literal["line", "paragraph", "file"]
    """One record of plain text. Within a paragraph or a file, line breaks are spaces. Default: line."""
    column: str | int | Iterable[str | int]
    """The column of a table to read; repeat for several. Default: its only text."""
    keep_markup: bool
    """Do not remove HTML tags and entities from the text of a table."""
    header: bool | None
    """Whether a table's first row names its columns. If not, they are 1, 2, 3 and so on. Default: it does."""
    delimiter: str | None
    """What divides the cells of a CSV file, such as ';' or 'tab'. Default: what its header shows."""
    quotes: bool | None
    """Whether quotes enclose cells, or are only text. Default: they do, and in TSV where they make sense."""
    sheet: str | None
    """The sheet of a workbook to read. Default: its only one."""
    group_by: str | int | Iterable[str | int]
    """Read a table of events: rows that agree in this column are one sequence."""
    order_by: str | None
    """The column of numbers or times that orders events. Default: the row order."""
    time_format: str | None
    """How the times of events are written, such as '%d/%m/%y %H:%M'. Default: what the column shows."""
    pad: int | None
    """The integer that fills up short sequences."""
    graph: bool | None
    """The source is a graph, such as a list of edges. Train on its random walks, as DeepWalk and node2vec do."""
    directed: bool | None
    """Walk each edge only from its source to its target. Default: for a DiGraph or an asymmetric matrix."""
    weighted: bool | None
    """Whether a third value is the edge's weight, or is ignored. Default: what the source shows."""
    weight: str | None
    """The column or attribute that holds the edges' weights. Default: 'weight'."""
    adjacency: bool | None
    """Whether each row is a node and all its neighbours, or one edge. Default: what the source shows."""
    walks: int | None
    """Walks from each node. Default: 10."""
    walk_length: int | None
    """Nodes in a walk. Default: 80."""
    p: float | None
    """node2vec's return parameter: below 1, walks tend to step back. Default: 1."""
    q: float | None
    """node2vec's in-out parameter: below 1, walks tend to move away. Default: 1."""
    threads: int | None
    """Threads to use. Default: every core."""
    seed: int
    """Seed of all random choices. Default: 1."""
    memory: int | str | None
    """Working memory to stay within, such as 300MB or 8GB. Default: half of what is free."""
    temp_dir: str | PathLike[str] | None
    """Folder for data that outgrows the memory. Default: the system's, or /var/tmp if that is in memory."""
    progress: bool | Callable[[Any], Any]
    """Show progress on standard error. Default: on."""

class PhraseKeywords(CorpusKeywords, total=False):
    phrase_score: Literal["npmi", "mikolov"]
    """Normalised PMI, or the score of Mikolov's word2phrase. Default: npmi."""
    phrase_threshold: float | None
    """Join pairs that score above this. Default: 0.6, or 100 for mikolov."""
    phrase_passes: int
    """Each pass can double the length of a phrase. Default: 2."""

class CountKeywords(CorpusKeywords, total=False):
    cluster: object
    """Train on a Dask cluster: its scheduler's address, or 'local' for workers on this machine."""
    workers: int | None
    """Worker processes of a local cluster, which share the threads. Default: 2."""

class TrainKeywords(CorpusKeywords, total=False):
    preset: Literal["best"] | None
    """'best' chooses a method and options that trade some speed for quality."""
    phrases: bool
    """Join pairs such as 'new york' first."""
    dim: int
    """[skipgram, cbow, glove, svd, ppmi, hal, coals, hellinger, senses, doc2vec, nnlm, hlbl] Numbers in each vector.
    Default: 100. [lsa, plsa, lda] The number of topics. Default: 100. [rnnlm] Numbers in each vector, and in the
    state. Default: 192."""
    window: int | Literal["all"] | None
    """[skipgram, cbow] Words on each side that count as context. 'all' takes the whole line in any order. Default:
    5. [glove] Words on each side that count as context. Default: 10. [svd, ppmi, hal, coals, hellinger] Words on
    each side that count as context. Default: more for a small corpus. [senses] Words on each side that count as
    context. Default: 5. [doc2vec] With train_words, the words on each side that count as context. Default: 5."""
    fixed_window: bool
    """[skipgram, cbow, doc2vec] Weigh the whole window alike, instead of favouring near words."""
    epochs: int | None
    """[skipgram, cbow, plsa, lda, nnlm, hlbl, rnnlm] Passes over the corpus. Default: more for a smaller corpus.
    [glove] Passes over the counts. Default: 15. [senses] Passes before the senses are found. Default: as for
    skipgram. [doc2vec] Passes over the corpus. Default: more for a small corpus or short records."""
    learning_rate: float | None
    """[skipgram, cbow] Step size. Default: what suits the method. [glove] Step size at the start; AdaGrad lowers it
    for each word. Default: 0.1. [senses] Step size. Default: as for skipgram. [doc2vec] Step size. Default: 0.08.
    [nnlm, hlbl, rnnlm] Step size at the start. It falls to zero. Default: 1.0."""
    sample: float | None
    """[skipgram, cbow, doc2vec] Skip some tokens of words that are more frequent than this; 0 keeps all. Default:
    from the counts. [senses] Skip some tokens of words more frequent than this."""
    objective: Literal["negative", "hierarchical", "softmax"]
    """[skipgram, cbow] Negative sampling, hierarchical softmax or the exact softmax. Default: negative."""
    negative: int | None
    """[skipgram, cbow, senses, doc2vec] Noise words for each true one. Default: 5."""
    negative_exponent: float | None
    """[skipgram, cbow] Noise words are drawn by their count to this power. Default: 0.75; for items -0.25. [doc2vec]
    Noise words are drawn by their count to this power. Default: 0.75."""
    add_context: bool | None
    """[skipgram, cbow] Add each word's context vector to its word vector. Default: for cbow, and for items. [glove]
    Add each word's context vector to its word vector. Default: on."""
    centre: bool
    """[skipgram, cbow] Centre the finished vectors, and shrink their first principal components."""
    subwords: bool
    """[skipgram, cbow] Learn character n-grams too, so that unseen and misspelt words get vectors."""
    shortest_ngram: int | None
    """[skipgram, cbow] Characters in the shortest n-gram. Default: 3."""
    longest_ngram: int | None
    """[skipgram, cbow] Characters in the longest n-gram. Default: 6."""
    buckets: int | None
    """[skipgram, cbow] Hash buckets for n-grams. Default: 2,000,000."""
    reproducible: bool
    """[skipgram] Give the same vectors for a seed at any number of threads, at some cost."""
    position_weights: bool
    """[cbow] Learn a weight for each offset in the window and each dimension."""
    context_weight: float | None
    """[cbow] Multiply the context vectors by this before they are added. Default: 1."""
    side: Literal["left", "right", "both"]
    """[glove, svd, ppmi, coals, hellinger] Count the words before a word, after it, or both. Default: both."""
    weighting: Literal["flat", "harmonic", "ramp"]
    """[glove] A pair at distance d counts 1 (flat), 1 / d (harmonic) or window - d + 1 (ramp). Default: harmonic.
    [svd, ppmi, hal, coals, hellinger] A pair at distance d counts 1 (flat), 1 / d (harmonic) or window - d + 1
    (ramp). Default: ramp."""
    x_max: float
    """[glove] Counts below this weigh less in the loss. Default: 10.0."""
    alpha: float
    """[glove] A count x below x_max weighs (x / x_max) to this power. Default: 0.75."""
    power: float
    """[svd, hal] Exponent of the singular values in the word vectors. Default: 0.25. [ppmi, coals] Exponent of the
    singular values in the word vectors. Default: 0.5. [hellinger, lsa] Exponent of the singular values in the
    word vectors. Default: 0.0."""
    ignore_commonest: int | None
    """[svd, ppmi, hal, coals, hellinger] Do not use this many of the commonest words as contexts. Default: from the
    counts."""
    stop_words: str | PathLike[str] | int | Iterable[str | int]
    """[svd, ppmi, hal, coals, hellinger] A file (or in Python a list) of words not to use as contexts. [lsa, plsa,
    lda] A file (or in Python a list) of words to drop from the vocabulary."""
    contexts: int | None
    """[svd, ppmi, hal, coals, hellinger] Use only this many of the commonest remaining words as contexts. Default:
    all."""
    log_counts: bool
    """[svd] Factorise log(1 + count) instead of the count. Default: on."""
    cap: float | None
    """[svd] Lower larger counts to this. Default: no cap."""
    smoothing: float
    """[ppmi] Exponent of the contexts' counts; 1 is plain PMI. Default: 0.75."""
    shift: float
    """[ppmi] Subtract the logarithm of this from PMI; 1 shifts nothing. Default: 1.0."""
    term_weighting: Literal["log-entropy", "tfidf", "count"]
    """[lsa, plsa, lda] How a word's count in a document is weighted. 'count' lets function words weigh the most.
    Default: log-entropy."""
    min_df: int
    """[lsa, plsa, lda] Drop words that occur in fewer than this number of documents. Default: 1."""
    max_df: float
    """[lsa, plsa, lda] Drop words that occur in more than this share of the documents, such as 0.5. Default: 1.0."""
    topic_prior: float | None
    """[lda] LDA's alpha: a count added to each topic of each document. Default: from the documents' length."""
    word_prior: float | None
    """[lda] LDA's beta: a count added to each word of each topic. Default: less for more topics."""
    sense_epochs: int | None
    """[senses] Further passes once the senses are found. Default: a fifth of the epochs."""
    max_senses: int
    """[senses] The most senses that a word can have. Default: 10."""
    merge_above: float
    """[senses] Senses whose neighbours have a cosine above this are one. Raise it for finer senses. Default: 0.6."""
    train_words: bool | None
    """[doc2vec] Also train skip-gram word vectors, in the documents' space. Default: for records of under 50 words."""
    distributed_memory: bool
    """[doc2vec] Predict each word from its document and the words around it (PV-DM), not from the document alone."""
    sum_context: bool
    """[doc2vec] With distributed_memory, take the sum of the context instead of its mean."""
    batch_size: int | None
    """[nnlm, hlbl, rnnlm] Words in one step. Default: more for a larger corpus."""
    dropout: float
    """[nnlm, rnnlm] Share of the units that each step leaves out. Default: 0.1. [hlbl] Share of the units that each
    step leaves out. Default: 0.0."""
    history: int
    """[nnlm, hlbl] Words before a word that predict it. Default: 5."""
    hidden: int
    """[nnlm] Units in the hidden layer. Default: 192."""
    direct: bool
    """[nnlm] Also connect the word vectors straight to the output."""
    tree: Literal["learnt", "random"]
    """[hlbl] Learn the tree of words from the text, or keep a random one. Default: learnt."""
    unroll: int
    """[rnnlm] Steps of truncated backpropagation through time. Default: 16."""
    phrase_score: Literal["npmi", "mikolov"]
    """Normalised PMI, or the score of Mikolov's word2phrase. Default: npmi."""
    phrase_threshold: float | None
    """Join pairs that score above this. Default: 0.6, or 100 for mikolov."""
    phrase_passes: int
    """Each pass can double the length of a phrase. Default: 2."""
    checkpoint: str | PathLike[str] | None
    """Save the run to this file after each epoch and when it is stopped."""
    checkpoint_every: float | None
    """Save every so many seconds instead of each epoch."""
    resume: bool | None
    """Resume from the checkpoint, if there is one yet. Default: if it holds this same run, unfinished."""
    pretrained: str | PathLike[str] | Vectors | None
    """Start each word from its vector in this file."""
    keep_vocabulary: bool
    """Keep every pretrained word, including those that are not in the corpus."""
    freeze: str | int | Iterable[str | int]
    """A word whose starting vector must not change; repeatable."""
    freeze_list: str | PathLike[str] | None
    """A file of such words, one on each line."""
    freeze_all: bool
    """Freeze every word that has a starting vector."""
    callback: Callable[[Any], Any] | None
    """Gets the model after each epoch; True stops."""
    device: str
    """cuda trains on an NVIDIA GPU, and cuda:1 on the second one. Default: cpu."""
    cluster: object
    """Train on a Dask cluster: its scheduler's address, or 'local' for workers on this machine."""
    workers: int | None
    """Worker processes of a local cluster, which share the threads. Default: 2."""
