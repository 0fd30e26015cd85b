"""Further training and pretrained starts keep what was known, whatever the day's text looks like."""

import numpy as np
import pytest
from support import planted_lines, purity

import wordvane
from wordvane import WordvaneError

VARIANTS = {
    "skipgram": {"method": "skipgram"},
    "cbow": {"method": "cbow"},
    "glove": {"method": "glove"},
    "blocks": {"method": "skipgram", "reproducible": True},
    "hierarchical": {"method": "skipgram", "objective": "hierarchical"},
    "softmax": {"method": "cbow", "objective": "softmax"},
    "subwords": {"method": "cbow", "subwords": True},
}
every_variant = pytest.mark.parametrize("options", VARIANTS.values(), ids=VARIANTS)
every_method = pytest.mark.parametrize("method", ["skipgram", "cbow", "glove"])


def train(source, **options):
    return wordvane.train(source, threads=1, progress=False, **options)


def base(lines, **options):
    return train(lines, **{"dim": 7, "epochs": 8, **options})


def misleading(lines):
    """Text in which the words of all groups mix."""
    return planted_lines(lines=lines, noise=1, seed=3)


def moved(model, start):
    return np.linalg.norm(model[start.words] - start.matrix) / np.linalg.norm(start.matrix)


@every_variant
def test_a_small_update_keeps_what_the_model_knew(planted, options):
    old = base(planted, **options)
    model = train(misleading(15), update=old, epochs=100)
    assert 0 < moved(model, old) < 0.05
    assert purity(model) > 0.95


@every_method
@pytest.mark.parametrize("counted", [True, False])
def test_a_small_text_keeps_what_pretrained_vectors_knew(planted, method, counted):
    old = base(planted)
    filler = np.random.default_rng(0).normal(size=(5000, 7))
    start = old if counted else wordvane.Vectors([*old.words, *map(str, range(5000))], np.r_[old.matrix, filler])
    assert 0 < moved(train(misleading(15), method=method, pretrained=start, epochs=100, min_count=1), old) < 0.05


@every_method
def test_a_word_follows_new_text_that_outweighs_the_old(method):
    lines = planted_lines()
    old = base(lines + [["rare", *line] for line in lines if line.count("g0w0") > 3], method=method, epochs=15)
    assert old.most_similar("rare")[0][0].startswith("g0")
    more = [[word.replace("g1w3", "rare").replace("g2w3", "new") for word in line] for line in planted_lines(seed=1)]
    model = train(more, update=old)
    assert [model.most_similar(word)[0][0][:2] for word in ("rare", "new")] == ["g1", "g2"]


def test_lower_counts_let_the_new_text_count_for_more(planted):
    old, distances = base(planted), []
    for divisor in (1, 10, 1000):
        old.counts = old.counts // divisor
        distances.append(moved(train(misleading(15), update=old), old))
    assert distances[0] < distances[1] < distances[2] < 0.5


@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "subwords"])
def test_words_that_are_not_in_the_new_text_stay(planted, name):
    old = base(planted, **VARIANTS[name])
    model = train(planted_lines(groups=2, lines=100), update=old)
    absent = [old.index(word) for word in old.words if word.startswith("g3")]
    np.testing.assert_allclose(model.matrix[absent], old.matrix[absent], atol=1e-6)
    if old.context_vectors is not None:
        np.testing.assert_array_equal(model.context_vectors[absent], old.context_vectors[absent])


@every_variant
@pytest.mark.parametrize("start", ["update", "pretrained"])
def test_fine_tuning_resumes_bit_for_bit(planted, options, start, tmp_path):
    more = [[word.replace("g1w3", "new") for word in line] for line in planted_lines(lines=200, seed=1)]
    run = {start: base(planted, **options), **options, "epochs": 4}
    seen, whole = [], train(more, **run)
    half = train(more, **run, checkpoint=tmp_path / "run", callback=lambda model: len(model.losses) == 2)
    np.testing.assert_array_equal(wordvane.load(tmp_path / "run").matrix, half.matrix)
    resumed = train(more, **run, checkpoint=tmp_path / "run", resume=True, callback=seen.append)
    assert (resumed.losses, resumed.matrix.tobytes()) == (whole.losses, whole.matrix.tobytes())
    np.testing.assert_array_equal(seen[-1].matrix, whole.matrix)
    np.testing.assert_allclose(train(more, update=half, learning_rate=1e-12).matrix, half.matrix, atol=0.05)


@every_variant
@pytest.mark.parametrize("stopped", [False, True])
def test_an_update_starts_from_an_assigned_matrix(planted, options, stopped):
    old = base(planted, **options, callback=lambda _: stopped)
    old.matrix = old.matrix + 1
    model = train([["zebra", "yak"]] * 9, update=old, learning_rate=1e-12)
    np.testing.assert_allclose(model[old.words], old.matrix, atol=1e-4)


def test_an_assigned_matrix_of_another_width_is_refused(planted):
    old = base(planted)
    old.matrix = old.matrix[:, :3]
    with pytest.raises(WordvaneError, match=r"given a matrix with 3.*pretrained"):
        train(planted, update=old)


@pytest.mark.parametrize("damage", [{"word_state": np.ones((3, 3), np.float32)}, {"uncounted": np.ones(3, np.int64)}])
def test_damaged_state_is_refused(planted, damage):
    old = base(planted, method="glove")
    old.state |= damage
    with pytest.raises(WordvaneError, match="damaged"):
        train(planted, update=old)


@pytest.mark.parametrize(
    ("monday", "tuesday", "words"),
    [
        ("1 2 85123A", "1 2 7", ["1", "2", "85123A", "7"]),
        ("1 2 7", "1 2 85123A", ["1", "2", "7", "85123A"]),
        ("1 2 7", "1 2 007", ["1", "2", "7", "007"]),
        ("1 2 7", "1 2 8", [1, 2, 7, 8]),
    ],
)
def test_a_day_may_have_ids_of_another_type(monday, tuesday, words, tmp_path):
    for name, items in (("monday.csv", monday), ("tuesday.csv", tuesday)):
        (tmp_path / name).write_text("user,item\n" + "".join(f"a,{item}\n" for item in items.split()))
    model = train(tmp_path / "tuesday.csv", group_by="user", update=train(tmp_path / "monday.csv", group_by="user"))
    assert (model.words, model.counts.tolist()) == (words, [2, 2, 1, 1])


def test_a_text_of_digits_updates_integer_items_and_tokens_update_a_text_model():
    assert train(["1 2 9"], update=train([[1, 2, 3]])).words == [1, 2, 3, 9]
    assert train([["a", "b", "d"]], update=train(["a b c"], min_count=1)).words == ["a", "b", "c", "d"]


def test_a_model_of_items_reads_a_text_of_ids_as_written():
    old = train([["A-1", "B-2"]], items=True)
    assert train(["A-1 B-2 Cx-3 A-1 B-2"], update=old).words == ["A-1", "B-2", "Cx-3"]


@every_method
def test_a_new_word_that_is_seen_once_lands_among_its_neighbours(planted, method):
    more = [[f"g{group}w0", f"g{group}w1", f"new{group}", f"g{group}w2"] for group in range(4)]
    old = base(planted, method=method, dim=20)
    for start in ({"update": old}, {"pretrained": old, "keep_vocabulary": True, "method": method}):
        model = train(more, **start, min_count=1)
        assert min(model.similarity(f"new{group}", f"g{group}w9") for group in range(4)) > 0.8


@pytest.mark.parametrize("keep", [False, True])
def test_integer_items_start_from_a_file_that_spells_them(keep):
    start = wordvane.Vectors(["2", "1", "9"], np.eye(3))
    model = train([[1, 2, 3]], pretrained=start, keep_vocabulary=keep, freeze=[9], learning_rate=1e-12)
    np.testing.assert_allclose(model[[2, 1, 9]], start.matrix, atol=1e-6)


@pytest.mark.parametrize("day", [[], [""], ["g0w0", "g0w1"], ["g0w0 g0w0"], ["g0w0 unseen"], ["quite unseen"]], ids=str)
def test_an_empty_day_leaves_the_model_as_it_is(planted, day):
    old, events = base([" ".join(line) for line in planted]), []
    model = wordvane.train(day, update=old, progress=events.append)
    assert model is not old
    assert (model.words, model.matrix.tobytes(), model.total_count) == (old.words, old.matrix.tobytes(), 12 * 1500)
    assert "unchanged" in events[-1].stage


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [("day.txt", "", []), ("day.csv", "user,item\n", ["--group-by", "user"]), ("day.csv", "", ["--group-by", "user"])],
)
def test_the_command_passes_over_an_empty_day(cli, name, content, flags, tmp_path):
    old, path = train([[1, 2, 3]]), tmp_path / "model"
    old.save(path)
    (tmp_path / name).write_text(content)
    assert "unchanged" in cli("train", tmp_path / name, "-o", path, "--update", path, *flags).err
    assert wordvane.load(path).matrix.tobytes() == old.matrix.tobytes()


def test_a_long_text_without_a_known_word_is_no_empty_day(planted):
    with pytest.raises(WordvaneError, match="No line has two words that the model knows"):
        train(["".join(line) for line in planted], update=base(planted))


@every_method
def test_the_whole_pretrained_vocabulary_can_be_kept(planted, method, tmp_path):
    old = base(planted)
    start = wordvane.Vectors([*old.words, *map(str, range(5000))], np.r_[old.matrix, np.ones((5000, 7))])
    more = [[word.replace("g1w3", "new") for word in line] for line in planted_lines(groups=2, lines=100)]
    model = train(more, method=method, pretrained=start, keep_vocabulary=True)
    assert (model.words, model.counts) == ([*start.words, "new"], None)
    np.testing.assert_array_equal(model[["g3w0", "17"]], start[["g3w0", "17"]])
    model.save(tmp_path / "model")
    assert moved(train(misleading(15), update=tmp_path / "model", epochs=100), model) < 0.01
    counted = train(more, method=method, pretrained=old, keep_vocabulary=True)
    assert counted.total_count == old.total_count + 1200
    with pytest.raises(WordvaneError, match="only with pretrained"):
        train(more, keep_vocabulary=True)


def test_a_sorted_file_does_not_expose_the_common_words_at_its_end(planted):
    old = base(planted)
    words = sorted([*old.words, *map(str, range(5000))])
    start = wordvane.Vectors(words, [old[word] if word in old else np.ones(7) for word in words])
    assert moved(train(misleading(15), pretrained=start, epochs=100, min_count=1), old) < 0.05
