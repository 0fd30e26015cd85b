"""--labels: titles beside ids."""

import json

import pandas as pd
import pytest

from wordvane import Vectors

MOVIES = 'movieId,title,genres\n1,Toy Story,A|B\n2,"Heat, The",B\n3,Up,C\n7,Jaws,C\n900,Not Trained,C\n'
TITLES = {2: "Heat, The", 3: "Up", 7: "Jaws"}


@pytest.fixture(params=[int, str])
def films(tmp_path, request):
    Vectors(list(map(request.param, [1, 2, 3, 7])), [[1, 0], [1, 0.1], [0, 1], [-1, 2]]).save(tmp_path / "films")
    return tmp_path / "films"


def titles(cli, films, *flags):
    outcome = cli("similar", films, 1, "--json", "--labels", *flags)
    assert not outcome.failed, outcome.err
    return {int(near["word"]): near["label"] for near in json.loads(outcome.out)["1"]}


def test_titles_are_shown_beside_ids(cli, films, tmp_path):
    (table := tmp_path / "movies.csv").write_text(MOVIES)
    assert cli("similar", films, 1, "--topn", 1, "--labels", table).out == "1  Toy Story\n  2  0.9950  Heat, The\n"
    assert cli("analogy", films, 1, 2, 3, "--labels", table).out.split()[::2] == ["7", "Jaws"]
    assert cli("similar", films, 1, 2, 7, "--odd-one-out", "--labels", table).out == "7  Jaws\n"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("\ufeff" + MOVIES.replace("\n", "\r\n"), []),
        (',film,title\n0,1,Toy Story\n1,2,"Heat, The"\n2,3,Up\n3,7,Jaws\n', []),
        ("name;imdbId;movie_id\nHeat, The;113277;2.0\nUp;1049413;3.0\nLost;5;\nJaws;73195;7.0\nJaws 2;1;7.0\n", []),
        (
            "1::Toy Story::A\n2::Heat, The::B\n3::Up::C\n7::Jaws::C\n",
            ["--labels-delimiter", "::", "--labels-no-header"],
        ),
        ("a;b;c;d\n7;2;Heat, The;x y\n2;3;Up;x y\n3;7;Jaws;x y\n", ["--labels-id", "b", "--labels-column", "c"]),
    ],
)
def test_tables_as_they_are_saved(cli, films, tmp_path, text, flags):
    (table := tmp_path / "movies.csv").write_text(text, "utf-8", newline="")
    assert titles(cli, films, table, *flags) == TITLES


def test_parquet_with_missing_titles(cli, films, tmp_path):
    pd.DataFrame({"item": [2, 3, None], "name": ["Heat", None, "x"]}).to_parquet(table := tmp_path / "movies.parquet")
    assert titles(cli, films, table) == {2: "Heat", 3: None, 7: None}
    assert "3 of the model's 4 ids have no title" in cli("similar", films, 1, "--labels", table).err


def test_a_title_cannot_steer_the_terminal(cli, films, tmp_path):
    (table := tmp_path / "movies.csv").write_text("id,title\n2,A\x1b[2J\n")
    assert "A\\x1b[2J" in cli("similar", films, 1, "--labels", table).out


@pytest.mark.parametrize(
    ("data", "remedy"),
    [
        (b"movieId,sequelId,title\n1,2,A\n2,3,B\n", "'movieId', 'sequelId'. Choose one with --labels-id"),
        (b"id,english,french\n1,The Cat,Le Chat\n", "'english', 'french'. Choose one with --labels-column"),
        (b"id,title\n50,A\n", "No id of the model"),
        (b"id,title\n1,caf\xe9 noir\n", "--labels-encoding"),
        (b"1,Toy Story\n2,Heat\n", "--labels-no-header"),
        (b"title\nUp\n", "not a table with a column of ids"),
    ],
)
def test_an_unclear_table_is_refused(cli, films, tmp_path, data, remedy):
    (table := tmp_path / "movies.csv").write_bytes(data)
    outcome = cli("similar", films, 1, "--labels", table)
    assert outcome.failed
    assert remedy in outcome.err


def test_a_column_needs_its_table(cli, films):
    assert "Name it with --labels" in cli("similar", films, 1, "--labels-id", "id").err
