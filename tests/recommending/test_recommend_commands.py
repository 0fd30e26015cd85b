"""wordvane recommend, retire and evaluate --sequences."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import WordvaneError
from wordvane.cli import recommend

HISTORIES = {"ann": [150, 152], "bob": [7], "=cy": [300, 200, 201]}


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_one_history_with_titles(cli, model, saved, tmp_path):
    (tmp_path / "titles.csv").write_text("itemId,title\n" + "".join(f"{item},Film {item}\n" for item in model))
    (tmp_path / "stock.txt").write_text("".join(f"{item}\r\n" for item in range(140, 160)))
    flags = ["--labels", tmp_path / "titles.csv", "--among", tmp_path / "stock.txt", "--exclude", 153, "--exclude-seen"]
    expected = model.recommend([150, 152], among=range(140, 160), exclude=[150, 153])
    found = cli("recommend", saved, 150, 7, 152, *flags, "--json")
    assert json.loads(found.out) == [{"item": item, "score": s, "label": f"Film {item}"} for item, s in expected]
    assert "lacks 1 of the 3" in found.err
    assert cli("recommend", saved, 150, 152, *flags).out.splitlines()[0].endswith(f"Film {expected[0][0]}")


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("lines.txt", "150 152\r\n\r\n300 200 201\r\n", []),
        ("baskets.csv", "150,152\n7\n300,200,201\n", []),
        ("lists.csv", 'user,seen\nann,"[150, 152]"\nbob,[7]\n=cy,"[300, 200, 201]"\n', ["--id", "user"]),
        (
            "events.csv",
            "user,film,time\nann,152,2\nbob,7,1\n=cy,201,3\nann,150,1\n=cy,300,1\n=cy,200,2\n",
            ["--group-by", "user", "--column", "film", "--order-by", "time"],
        ),
    ],
)
def test_files_of_histories(cli, model, saved, tmp_path, monkeypatch, name, text, flags):
    monkeypatch.setattr(recommend, "_ROWS_A_BATCH", 10)
    (tmp_path / name).write_text(text, newline="")
    done = cli("recommend", saved, "--histories", tmp_path / name, *flags, "--topn", 3, "-o", tmp_path / "out.csv")
    assert "1 of the 3 histories" in done.err
    names = ["ann", "bob", "'=cy"] if flags else "012"
    expected = [
        [user, str(rank), str(item)]
        for user, ranking in zip(names, model.recommend_each(HISTORIES.values(), topn=3), strict=True)
        for rank, (item, _) in enumerate(ranking, 1)
    ]
    rows = rows_of(tmp_path / "out.csv")
    assert list(rows[0]) == ["user" if flags else "history", "rank", "item", "score"]
    assert [list(row.values())[:3] for row in rows] == expected


def test_parquet_in_and_out(cli, model, saved, tmp_path):
    arrow, parquet = require_module("pyarrow"), require_module("pyarrow.parquet")
    parquet.write_table(
        arrow.table({"user": list(HISTORIES), "seen": list(HISTORIES.values())}), tmp_path / "h.parquet"
    )
    flags = ["--id", "user", "--column", "seen", "-o", tmp_path / "out.parquet"]
    assert not cli("recommend", saved, "--histories", tmp_path / "h.parquet", *flags).failed
    table = parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert table["user"][-1] == "=cy"
    assert table["item"] == [item for ranking in model.recommend_each(HISTORIES.values()) for item, _ in ranking]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("other.txt", "a b c\n" * 50, "No item of --histories"),
        ("log.csv", "user,item,time\n" + "".join(f"{n},150,170000000{n}\n" for n in range(9)), "--group-by user"),
        ("log.txt", "".join(f"{n} 150 170000000{n}\n" for n in range(9)), "--group-by"),
    ],
)
def test_a_misread_file_is_refused_and_writes_nothing(cli, saved, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in cli("recommend", saved, "--histories", tmp_path / name, "-o", tmp_path / "out.csv").err
    assert not (tmp_path / "out.csv").exists()


def test_mistakes(cli, model, saved, tmp_path):
    wordvane.export(model, tmp_path / "plain.txt")
    assert "only vectors" in cli("recommend", tmp_path / "plain.txt", 150).err
    assert "Name the items" in cli("recommend", saved).err
    assert "only with --histories" in cli("recommend", saved, 150, "--group-by", "user").err
    (tmp_path / "h.csv").write_text("150,152\n")
    assert cli("recommend", saved, "--histories", tmp_path / "h.csv", "-o", tmp_path / "h.csv").failed


def test_one_recommendation_imports_no_compiler(saved):
    code = "import sys; from wordvane.cli.app import main; main(sys.argv[1:]); assert 'numba' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code, "recommend", saved, "150"], capture_output=True, check=True)
    assert len(done.stdout.splitlines()) == 10


def test_retiring_in_place(cli, model, tmp_path):
    path = tmp_path / "items.safetensors"
    model.save(path)
    (tmp_path / "gone.txt").write_text("152\n7\n")
    assert "Retired 2 items" in cli("retire", path, 151, "--list", tmp_path / "gone.txt", "-o", path).err
    assert wordvane.load(path).recommend([150]) == model.without([151, 152]).recommend([150])


def test_the_scores_are_those_of_a_plain_loop(fit, log):
    model, held_out = fit(log[:700]), [*log[700:], [150, 7], [150]]
    (score,) = wordvane.evaluate(model, sequences=held_out, hits_at=5)
    cases = [(line[:-1], line[-1]) for line in held_out[:-1]]
    lists = [[item for item, _ in model.recommend(history, topn=5, exclude=history)] for history, _ in cases]
    gains = [
        1 / np.log2(2 + top.index(last)) if last in top else 0 for top, (_, last) in zip(lists, cases, strict=True)
    ]
    popular = [last in [item for item in model if item not in history][:5] for history, last in cases]
    assert (score.cases, score.seen_excluded, score.retrained) == (201, True, False)
    assert (score.value, score.ndcg) == pytest.approx((np.mean(np.array(gains) > 0), np.mean(gains)))
    assert score.catalogue_coverage == len(set().union(*lists)) / len(model)
    assert score.baseline == score.baselines["popularity"].value == np.mean(popular)
    assert min(score.value, score.baselines["co-occurrence, last item"].value) > 0.5
    assert not wordvane.evaluate(model, sequences=held_out, exclude_seen=False)[0].seen_excluded
    assert not wordvane.evaluate(model, sequences=[line * 2 for line in held_out])[0].seen_excluded


def test_held_out_items_never_leak(cli, fit, tmp_path):
    noise = np.random.default_rng(0).integers(1000, size=(400, 5))
    np.savetxt(tmp_path / "noise.csv", noise, "%d", ",")
    model = fit(noise)
    model.save(tmp_path / "noise.safetensors")
    assert np.mean([line[-1] in dict(model.recommend(line[:-1])) for line in noise]) > 0.5
    done = cli("evaluate", tmp_path / "noise.safetensors", "--sequences", tmp_path / "noise.csv", "--json")
    (score,) = json.loads(done.out)
    assert score["retrained"]
    assert max(part["value"] for part in (score, *score["baselines"].values())) < 0.05
    with pytest.raises(WordvaneError, match="was trained on the last items"):
        wordvane.evaluate(model, sequences=noise[:200])
    fit(noise[:, :-1]).save(tmp_path / "fair.safetensors")
    shown = cli("evaluate", tmp_path / "fair.safetensors", "--sequences", tmp_path / "noise.csv").out
    assert all(name in shown for name in ("NDCG", "catalogue coverage", "popularity", "co-occurrence"))
