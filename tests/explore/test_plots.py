import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.decomposition import PCA
from support import ROOT, require_module

import wordvane
from wordvane import Vectors, WordvaneError, plot_analogies, plot_loss, plot_map
from wordvane.explore import projection
from wordvane.explore.figures import save_figure
from wordvane.vectors.search import unit


def labels(figure):
    return {text.get_text(): text for text in figure.axes[0].texts if text.get_text()}


def svg_texts(path):
    return {element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


def test_pca_agrees_with_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(30, 7)).astype(np.float32)
    points, kept = projection.pca(rows)
    theirs = PCA(2)
    np.testing.assert_allclose(abs(points), abs(theirs.fit_transform(unit(rows))), atol=1e-4)
    assert kept == pytest.approx(theirs.explained_variance_ratio_.sum(), abs=1e-5)


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_map_keeps_groups_together_and_labels_apart(model_file, method):
    figure = plot_map(model_file, [f"g{group}w{word}" for group in range(3) for word in range(10)], method=method)
    points = figure.axes[0].collections[0].get_offsets()
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1]
    assert (nearest // 10 == np.arange(30) // 10).all()
    boxes = [text.get_window_extent() for text in labels(figure).values()]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert len(boxes) >= 20
    assert len(boxes) == 30 or f"{len(boxes)} of 30 words" in figure.axes[0].get_xlabel()


def test_neighbours_take_their_words_colour(model_file):
    drawn = labels(plot_map(model_file, ["G0w0", "g1w0"], topn=2))
    assert len(drawn) == 6
    assert all(text.get_color() == drawn[f"{word[:2]}w0"].get_color() for word, text in drawn.items())
    assert drawn["g0w0"].get_color() != drawn["g1w0"].get_color()


@pytest.mark.parametrize("method", ["pca", "tsne"])
@pytest.mark.parametrize("matrix", [np.zeros((5, 3)), np.ones((5, 1)), np.eye(2)])
def test_degenerate_vectors_still_give_a_map(matrix, method):
    assert len(labels(plot_map(Vectors(range(len(matrix)), matrix), method=method))) == len(matrix)


def test_equal_offsets_are_drawn_equal():
    vectors = Vectors(["steal", "stolen", "take", "taken"], [[1, 0, -1], [1, 0, 1], [0, 1, -1], [0, 1, 1]])
    figure = plot_analogies(vectors, ["steal:stolen", ("take", "taken")])
    steal, stolen, take, taken = (np.array(labels(figure)[word].xy) for word in vectors.words)
    np.testing.assert_allclose([stolen - steal, taken - take], [[2**0.5, 0]] * 2, atol=1e-6)
    assert "between arrows is 1.00" in figure.axes[0].get_xlabel()
    crossed = plot_analogies(vectors, {"steal": "stolen", "taken": "take"})
    colour = {word: text.get_color() for word, text in labels(crossed).items()}
    shafts = [text.arrowprops["color"] for text in crossed.axes[0].texts if text.arrowprops]
    assert [colour["steal"], colour["taken"]] == [colour["stolen"], colour["take"]] == shafts
    assert shafts[0] != shafts[1]
    assert plot_map(vectors).axes[0].get_title(loc="left") == "The first words"
    assert "between arrows is -1.00" in crossed.axes[0].get_xlabel()


def test_the_loss_curves_are_the_models(model_file):
    model = wordvane.load(model_file)
    axes = plot_loss([model, model]).axes[0]
    assert [list(line.get_ydata()) for line in axes.lines] == [model.losses] * 2
    assert [text.get_text() for text in axes.get_legend().texts] == ["skipgram (1)", "skipgram (2)"]


def test_words_stay_text(awkward, tmp_path):
    save_figure(plot_map(awkward, {"_$a$": awkward.words}, title="$b$"), tmp_path / "map.svg")
    assert {"_$a$", "$b$", "x\\ny", *awkward.words} - svg_texts(tmp_path / "map.svg") == {"x\ny"}


def test_a_word_that_no_font_has_is_not_drawn_as_a_box(tmp_path):
    figure = plot_map(Vectors(["\U00013000", "b"], np.eye(2)))
    (tmp_path / "map.png").write_text("earlier")
    with pytest.raises(WordvaneError, match=r"Save as \.svg"):
        save_figure(figure, tmp_path / "map.png")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    save_figure(figure, tmp_path / "map.svg")
    assert "\U00013000" in svg_texts(tmp_path / "map.svg")


def test_mistakes_in_python(awkward):
    with pytest.raises(WordvaneError, match="no loss history"):
        plot_loss(awkward)
    with pytest.raises(WordvaneError, match="2 to 2,000 words"):
        plot_map(Vectors(range(3000), np.ones((3000, 2))), topn=3000)
    with pytest.raises(WordvaneError, match="not 0"):
        plot_map(awkward, [])


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--topn", "5"], "The commonest words"),
        (["g0w0", "--topn", "3", "--method", "tsne", "--title", "Mine"], "Mine"),
        (["--analogies", "g0w0:g1w0", "g0w1:g1w1"], "g1w1"),
        (["--loss"], "Training loss of planted"),
    ],
)
def test_the_command(cli, model_file, tmp_path, arguments, text):
    for name in ("plot.svg", "plot.PNG"):
        assert not cli("plot", model_file, *arguments, "-o", tmp_path / name).failed
    assert text in svg_texts(tmp_path / "plot.svg")
    assert (tmp_path / "plot.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "name", "message"),
    [
        ([], "plot.txt", ".png, .svg or .pdf"),
        (["g0w0", "g0w00"], "plot.png", "Nearest spellings"),
        (["--analogies", "g0w0"], "plot.png", "steal:stolen"),
        (["--loss", "--method", "tsne"], "plot.png", "Choose one plot"),
    ],
)
def test_mistakes_in_the_command(cli, model_file, tmp_path, arguments, name, message):
    assert message in cli("plot", model_file, *arguments, "-o", tmp_path / name).err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_example_notebook_runs_and_shows_its_plots(tmp_path):
    notebook = require_module("nbformat").read(ROOT / "examples" / "tour.ipynb", 4)
    require_module("nbclient").execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
