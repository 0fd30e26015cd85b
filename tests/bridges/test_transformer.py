import pickle
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline
from support import require_module

import wordvane
from wordvane import TextVectorizer, WordvaneError
from wordvane.methods.registry import METHODS


@pytest.fixture(scope="module")
def texts(planted):
    return [" ".join(line) for line in planted[:600]]


def test_a_grid_search_trains_with_any_option(planted, texts):
    labels = [Counter(word[:2] for word in line).most_common(1)[0][0] for line in planted[:600]]
    pipeline = Pipeline([("text", TextVectorizer(dim=6, threads=1)), ("classify", NearestCentroid())])
    grid = {"text__max_words": [2, 40], "text__weights": ["mean", "sif"]}
    with pytest.warns(UserWarning, match="Fewer than half"):
        search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts, labels)
    assert search.best_params_["text__max_words"] == 40
    assert search.best_score_ > 0.97
    assert search.best_estimator_["text"].vectors_.matrix.shape == (40, 6)
    assert "max_words" not in pipeline["text"].get_params()


@pytest.mark.parametrize("method", METHODS)
def test_features_are_those_of_the_methods_own_embed(texts, method):
    if METHODS[method].on_torch:
        require_module("torch")
    vectorizer = TextVectorizer(method=method, dim=4, threads=1)
    rows = vectorizer.fit_transform(text for text in [None, *texts])
    assert vectorizer.vectors_.method.name == method
    np.testing.assert_array_equal(rows, vectorizer.vectors_.embed(["", *texts]))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(vectorizer)).transform(texts[:3]), rows[1:4])
    assert vectorizer.coverage_.zero_rows == [0]


def test_a_clone_is_unfitted_and_shares_the_vectors(model_file, texts):
    model = wordvane.load(model_file)
    twin = clone(TextVectorizer(model, weights="sif").fit(texts))
    assert (twin.vectors is model, twin.weights) == (True, "sif")
    with pytest.raises(NotFittedError):
        twin.transform(texts)
    training = TextVectorizer(method=wordvane.CBOW(dim=3), window=2)
    assert clone(training).get_params() == training.get_params()
    assert "window=2" in repr(training)


def test_a_pickle_outlives_the_file_of_its_vectors(model_file, texts, tmp_path):
    path = shutil.copy(model_file, tmp_path / "copy")
    pickled = pickle.dumps(TextVectorizer(path).fit(texts))
    path.unlink()
    np.testing.assert_array_equal(pickle.loads(pickled).transform(texts), wordvane.load(model_file).embed(texts))


def test_the_common_direction_is_learnt_in_fit_alone(model_file, texts):
    plain = wordvane.load(model_file).embed(texts, weights="sif")
    direction = np.linalg.svd(plain, full_matrices=False)[2][0]
    vectorizer = TextVectorizer(model_file, weights="sif", remove_common=True)
    rows = vectorizer.fit_transform(texts)
    np.testing.assert_allclose(rows, plain - np.outer(plain @ direction, direction), atol=1e-5)
    np.testing.assert_array_equal(vectorizer.transform([texts[5], ""]), [rows[5], np.zeros(12)])


@pytest.mark.parametrize("columns", ["text", ["text"]])
def test_takes_a_column_and_names_its_features(model_file, columns):
    table = pd.DataFrame({"text": ["g0w0", None, "g1w1"], "age": [1, 2, 3]}, index=[7, 8, 9])
    features = make_column_transformer((TextVectorizer(model_file), columns)).set_output(transform="pandas")
    found = features.fit_transform(table)
    assert (found.index.tolist(), found.columns[-1]) == ([7, 8, 9], "textvectorizer__textvectorizer11")
    np.testing.assert_array_equal(found, wordvane.load(model_file).embed(table["text"]))


def test_trains_on_items_and_with_an_own_tokenizer(planted):
    walks = np.array([[int(word[1] + word[3]) for word in line] for line in planted])
    assert TextVectorizer(dim=4, epochs=1).fit(walks).coverage_.share == 1
    lines = ["|".join(line) + " X" for line in planted]
    vectorizer = TextVectorizer(dim=4, epochs=1, tokenizer=lambda line: line.split("|")).fit(lines)
    np.testing.assert_array_equal(vectorizer.transform(["g0w0 X"])[0], vectorizer.vectors_["g0w0 X"])


@pytest.mark.parametrize("options", [{"dim": 4}, {"method": "cbow"}, {"tokenizer": "whitespace"}])
def test_training_options_beside_given_vectors_are_refused(model_file, texts, options):
    with pytest.raises(WordvaneError, match="option for training"):
        TextVectorizer(model_file, **options).fit(texts)


def test_a_preset_or_a_model_to_update_chooses_the_method(texts):
    assert TextVectorizer(preset="best", dim=4, epochs=1).fit_transform(texts).shape == (len(texts), 4)
    earlier = wordvane.train(texts, "cbow", dim=4, epochs=1, progress=False)
    assert TextVectorizer(update=earlier).fit(texts).vectors_.method.name == "cbow"


def test_a_misspelt_option_is_refused(texts):
    with pytest.raises(WordvaneError, match="no option vector_size"):
        TextVectorizer().set_params(vector_size=4).fit(texts)


@pytest.mark.parametrize(
    ("limit", "options", "expected"),
    [("2", {}, 2), ("64", {}, 8), ("2", {"threads": 3}, 3), ("2", {"cluster": "local"}, None), ("", {}, None)],
)
def test_training_follows_the_thread_limit_of_a_joblib_worker(monkeypatch, limit, options, expected):
    asked = []

    def train(*_texts, threads=None, **_):
        asked.append(threads)
        return wordvane.Vectors(["cat"], [[1, 2]])

    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    monkeypatch.setattr("wordvane.machine.cores", lambda: 8)
    monkeypatch.setattr("wordvane.bridges.transformer.train", train)
    TextVectorizer(**options).fit(["cat"])
    assert asked == [expected]
