"""Tables of neighbours, normalised exports, and the recipes of docs/serving.md on the real programs."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, require, require_module

import wordvane
from wordvane import Vectors, WordvaneError

WORDS = ["cat", "new york", "it's\ta\\b", *(f"w{row}" for row in range(1500))]


@pytest.fixture
def vectors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    made = Vectors(WORDS, rng.normal(size=(len(WORDS), 8)) * rng.lognormal(size=(len(WORDS), 1)))
    made.save("model.safetensors")
    return made


@pytest.mark.parametrize(("name", "read"), [("near.csv", pd.read_csv), ("near.parquet", pd.read_parquet)])
def test_the_table_of_all_neighbours_spans_batches(cli, tmp_path, name, read):
    matrix = np.random.default_rng(0).normal(size=(8300, 4))
    matrix[5] = 0
    (items := Vectors(range(10, 8310), matrix)).save(tmp_path / "items")
    outcome = cli("similar", tmp_path / "items", "--all", "--topn", 2, "--exclude", 11, "-o", tmp_path / name)
    table = read(tmp_path / name)
    assert (outcome.out, list(table), len(table)) == ("", ["item", "rank", "neighbour", "score"], 2 * 8299)
    assert 11 not in set(table.neighbour)
    assert 15 not in set(table.item)
    for item in (10, 11, 8201, 8202, 8309):
        expected = [(item, rank, *near) for rank, near in enumerate(items.most_similar(item, topn=2, exclude=[11]), 1)]
        np.testing.assert_allclose(table[table.item == item], expected, atol=1e-6, rtol=0)


def test_a_table_with_titles_for_some_words(cli, vectors):
    near = vectors.most_similar("cat", topn=1)[0][0]
    Path("titles.csv").write_text(f"id,title\ncat,Cat\n{near},=1+1\n")
    cli("similar", "model.safetensors", "cat", "--topn", 2, "--labels", "titles.csv", "-o", "near.csv")
    table = pd.read_csv("near.csv", keep_default_na=False)
    assert table[["item", "item_label", "neighbour_label"]].values.tolist() == [
        ["cat", "Cat", "'=1+1"],
        ["cat", "Cat", ""],
    ]


@pytest.mark.usefixtures("vectors")
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "near.txt"], ".csv, .tsv or .parquet"),
        (["-o", "near.csv", "--json"], "not both"),
        (["-o", "kept.csv", "--labels", "kept.csv"], "also an input"),
        (["-o", "kept.csv", "--exclude-list", "kept.csv"], "also an input"),
        (["-o", "kept.csv", "--topn", 0], "at least 1"),
        (["-o", "kept.csv", "--recall", 0.9], "--approximate"),
    ],
)
def test_a_mistake_overwrites_nothing(cli, flags, cause):
    Path("kept.csv").write_text("id,title\ncat,Cat\n")
    assert cause in cli("similar", "model.safetensors", "--all", *flags).err
    assert Path("kept.csv").read_text() == "id,title\ncat,Cat\n"


@pytest.mark.parametrize("name", ["unit.txt", "unit.bin", "unit.parquet", "unit.safetensors"])
def test_a_normalised_export(cli, tmp_path, name):
    Vectors(["a", "b", "c"], [[3, 4], [0, 0], [0, -0.5]]).save(tmp_path / "model")
    assert not cli("convert", tmp_path / "model", tmp_path / name, "--normalize").failed
    np.testing.assert_allclose(wordvane.load(tmp_path / name).matrix, [[0.6, 0.8], [0, 0], [0, -1]], atol=1e-6)


def test_subwords_cannot_be_saved_half_normalised(tmp_path):
    subwords = wordvane.vectors.subwords.Subwords(2, 3, 4, np.ones((4, 2), np.float32))
    with pytest.raises(WordvaneError, match="n-grams"):
        wordvane.export(Vectors(["a"], [[3, 4]], subwords=subwords), tmp_path / "unit.safetensors", normalize=True)


def run_recipe(library, vectors):
    blocks = re.findall(
        r"^```py\w*\n(.*?)^```", (ROOT / "docs/serving.md").read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    (recipe,), names = [block for block in blocks if f"import {library}" in block], {}
    exec(recipe, names)
    assert (
        names["nearest"]
        == [(word, pytest.approx(cosine, abs=1e-5)) for word, cosine in vectors.most_similar("cat")][:5]
    )
    return names


def test_the_recipe_for_faiss(vectors):
    run_recipe("faiss", vectors)


@pytest.fixture
def postgres(monkeypatch):
    """A server of its own, on a socket file only. WORDVANE_TEST_POSTGRES is the folder of its programs."""
    programs = os.environ.get("WORDVANE_TEST_POSTGRES")
    require(programs, "PostgreSQL with pgvector, named by WORDVANE_TEST_POSTGRES")
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    user = "nobody" if os.getuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([Path(programs, program), "-D", "data", *arguments], cwd=folder, user=user, check=True)

        run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-c listen_addresses='' -k {folder}", "start")
        try:
            for name, value in {"PGHOST": folder, "PGUSER": "test", "PGDATABASE": "postgres"}.items():
                monkeypatch.setenv(name, value)
            yield
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.mark.slow
@pytest.mark.usefixtures("postgres")
def test_the_recipe_for_pgvector(vectors):
    psycopg = require_module("psycopg")
    run_recipe("psycopg", vectors)
    query = run_recipe("psycopg", vectors)["QUERY"]  # the second run replaces the table
    with psycopg.connect() as database:
        assert {item for (item,) in database.execute("SELECT item FROM item_vectors")} == set(WORDS)
        database.execute("SET enable_sort = off")  # a table this small would not need its index
        asked = {"item": "new york", "topn": 100}
        assert "item_vectors_embedding_idx" in str(database.execute(f"EXPLAIN {query}", asked).fetchall())
        assert len(database.execute(query, asked).fetchall()) <= 40
        database.execute("SET hnsw.iterative_scan = strict_order")
        assert len(database.execute(query, asked).fetchall()) == 100
        assert database.execute(query, {"item": "unknown", "topn": 5}).fetchall() == []
