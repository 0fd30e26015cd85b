import json

import numpy as np
import pytest

import wordvane

SENTENCES = ["The cat sat on the mat.", "A dog sat"]


def test_the_classic_example():
    step = wordvane.explain()
    cat, climbed = step.words.index("cat"), step.words.index("climbed")
    for found, published in [
        (step.hidden, [0.58, 0.89, 0.21]),
        (step.scores, [0.3577, 0.6851, 0.1632, 0.9413, 1.3803, 0.1784, 1.3018, 0.9167]),
        (step.softmax, [0.0773, 0.1072, 0.0636, 0.1385, 0.2149, 0.0646, 0.1987, 0.1352]),
        (step.loss, 2.2328),
        (step.input_gradient[climbed], [0.0924, 0.2648, -0.1988]),
        (step.new_input_weights[climbed], [0.5708, 0.8635, 0.2299]),
        (step.new_softmax[cat], 0.1207),
    ]:
        np.testing.assert_allclose(found, published, atol=5.1e-5)


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("side", ["input", "output"])
def test_both_gradients_match_finite_differences(method, side):
    options = {"method": method, "word": "sat", "window": 2}
    step = wordvane.explain(SENTENCES, **options)
    assert (step.targets if method == "skipgram" else step.inputs) == ["the", "cat", "on", "the"]
    weights, gradient = getattr(step, f"{side}_weights"), getattr(step, f"{side}_gradient")
    for place in np.ndindex(weights.shape):
        nudged = weights.copy()
        nudged[place] += 1e-7
        loss = wordvane.explain(SENTENCES, **options, **{f"{side}_weights": nudged}).loss
        assert (loss - step.loss) / 1e-7 == pytest.approx(gradient[place], abs=1e-5)


def test_several_targets_give_the_mean_of_their_losses():
    single = [wordvane.explain(context=[word]).loss for word in ("cat", "a")]
    assert wordvane.explain(context=["cat", "a"]).loss == pytest.approx(np.mean(single))


def test_the_command_shows_the_step(cli):
    assert "The loss went from 2.2328 to 2.1148." in cli("explain").out


@pytest.mark.parametrize(
    "table", ["0.5  1\n2 3\n", '"0,5","1"\n"2","3"', "\ufeff0.5,1\r\n2,3\r\n\r\n", "0,5;1\n2;3", "0,5\t1\n2\t3"]
)
def test_the_command_reads_the_users_weights(cli, tmp_path, table):
    (tmp_path / "weights").write_bytes(table.encode())
    step = json.loads(cli("explain", "a b", "--word", "a", "--input-weights", tmp_path / "weights", "--json").out)
    assert step["hidden"] == [0.5, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"word": "bird"}, "not in the sentences"),
        ({"input_weights": [[1, 2]]}, "8 x 2"),
        ({"sentences": ["a", "b"]}, "alone"),
        ({"sentences": [" ".join(f"w{n}" for n in range(201))]}, "2 to 200"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(wordvane.WordvaneError, match=message):
        wordvane.explain(**options)
