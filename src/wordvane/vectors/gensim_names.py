"""What to use in place of each attribute of gensim's models and KeyedVectors."""

from abc import ABCMeta
from typing import NoReturn

_THROUGH_GENSIM = "wordvane.to_gensim(vectors), which has it"

_REPLACEMENTS = {
    "wv": "the model itself, which has all the queries",
    "vectors syn0": "matrix",
    "vector_size layer1_size": "dim",
    "index_to_key index2word index2entity": "words",
    "key_to_index vocab": "index(word) for a row, `word in vectors`, or words for the list",
    "get_index": "index(word)",
    "has_index_for": "`word in vectors`",
    "get_vector word_vec": "vectors[word]",
    "get_vecattr expandos": "counts[vectors.index(word)]",
    "set_vecattr": "vectors.counts = new_counts",
    "get_normed_vectors vectors_norm syn0norm unit_normalize_all": "vectors.matrix / vectors.norms[:, None]",
    "fill_norms init_sims": "norms, which is always up to date",
    "get_mean_vector get_sentence_vector infer_vector": "embed([text])[0]",
    "similar_by_word similar_by_key similar_by_vector": "most_similar",
    "most_similar_to_given": "most_similar(word, among=words, topn=1)",
    "most_similar_cosmul": 'analogy(a, b, c, rule="mul")',
    "doesnt_match": "odd_one_out",
    "distance": "1 - vectors.similarity(a, b)",
    "wmdistance": "word_movers_distance(a, b)",
    "evaluate_word_analogies evaluate_word_pairs accuracy": "wordvane.evaluate(vectors, path)",
    "save_word2vec_format": 'wordvane.export(vectors, "vectors.txt"), or "vectors.bin" for the binary format',
    "load load_word2vec_format": "wordvane.load(path)",
    "intersect_word2vec_format": "wordvane.train(source, pretrained=path)",
    "vectors_lockf": "wordvane.train(source, update=model, freeze=words)",
    "add_vector add_vectors": "with_vectors(words, matrix), which makes new vectors",
    "vectors_for_all": "wordvane.embedding_matrix(vectors, words)",
    "train build_vocab build_vocab_from_freq": "wordvane.train(source, update=model), which returns a new model",
    "syn1neg": "context_vectors of a trained model",
    "vectors_ngrams": "subwords.matrix",
    "predict_output_word": "predict(words) of a word2vec model",
    "get_latest_training_loss running_training_loss": "losses of a trained model",
    "corpus_total_words": 'settings["corpus_words"] of a trained model',
    "show_topics show_topic print_topics": "topics() of a topic model",
    "get_topics": "topic_words of a topic model",
    "get_document_topics": "embed(texts) of a topic model",
    "window min_count negative epochs sample seed alpha sg hs": "settings, the dict of a trained model's options",
    "closer_than distances cosine_similarities rank_by_centrality": _THROUGH_GENSIM,
    "relative_cosine_similarity sort_by_descending_frequency": _THROUGH_GENSIM,
}

_OURS = {name: ours for names, ours in _REPLACEMENTS.items() for name in names.split()}
# Assigning to these changes gensim's vectors, and would have no effect on ours.
_NOT_ASSIGNABLE = ("vectors", "syn0", "index_to_key", "key_to_index")


class _Hint:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(
            f"{owner.__name__} has no attribute {self._name!r}, which is gensim's name. Use {_OURS[self._name]}."
        )


class _AssignmentHint(_Hint):
    def __set__(self, instance: object, value: object) -> None:
        self.__get__(instance, type(instance))


class _WithoutHintsInDir(ABCMeta):
    def __dir__(cls) -> list[str]:
        return [name for name in super().__dir__() if name not in _OURS or hasattr(cls, name)]


class GensimHints(metaclass=_WithoutHintsInDir):
    """A base class on which each of gensim's names raises an AttributeError that gives ours.

    The hints are descriptors, since a `__getattr__` would slow down every attribute and hide typos from mypy.
    """

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _OURS or hasattr(self, name)]


for _name in _OURS:
    setattr(GensimHints, _name, (_AssignmentHint if _name in _NOT_ASSIGNABLE else _Hint)(_name))
