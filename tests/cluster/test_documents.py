"""Workers read archives and marked-up files whole, and never cut them at line ends."""

import shutil

import pytest

import wordvane

LINES = [f"w{at % 7} İki col·legi w{at % 11}" for at in range(500)]
PAGES = "".join(f"<page><revision><text>[[no|{line}]]</text></revision></page>\n" for line in LINES)
FILES = {
    "dump.xml": f"<mediawiki>\n{PAGES}</mediawiki>\n",
    "page.html": "".join(f"<p class=no>{line}\n" for line in LINES),
    "wiki_00": "".join(f'<doc id="1" url="no" title="no">\n{line}\n</doc>\n' for line in LINES),
    "a.conllu": ("1\tw1" + "\t_" * 8 + "\n2\tw2" + "\t_" * 8 + "\n\n") * 500,
}


@pytest.mark.parametrize("kind", [None, "tar", "zip"])
def test_a_cluster_reads_what_one_machine_does(client, tmp_path, kind):
    (folder := tmp_path / "corpus").mkdir()
    for name, content in FILES.items():
        (folder / name).write_text(content, "utf-8")
    source = shutil.make_archive(tmp_path / "packed", kind, folder) if kind else folder
    whole = wordvane.Corpus(source, progress=False)
    model = wordvane.train(source, "glove", cluster=client, dim=4, epochs=1, progress=False)
    assert set(whole.words) == {"iki", "col·legi", *(f"w{at}" for at in range(11))}
    assert (list(model.words), model.counts.tolist()) == (whole.words, whole.counts.tolist())


def test_a_graph_is_walked_whole(client, tmp_path):
    (path := tmp_path / "edges.txt").write_text("".join(f"n{at} n{(at + 1) % 50}\n" for at in range(50)))
    spread, whole = (wordvane.cooccurrences(path, graph=True, cluster=where) for where in (client, None))
    assert (spread != whole).nnz == 0


def test_ids_that_are_all_digits_in_some_files_or_days_are_the_same_items(client, tmp_path):
    for name, text in {"a.txt": "1 2 3\n", "b.txt": "2 3 85123A\n", "day.log": "1 2 7\n", "empty.log": ""}.items():
        (tmp_path / name).write_text(text * 20)
    model = wordvane.train(tmp_path / "*.txt", items=True, cluster=client, dim=4, epochs=1)
    assert sorted(model.words) == ["1", "2", "3", "85123A"]
    assert wordvane.train(tmp_path / "day.log", update=model, cluster=client).words == [*model.words, "7"]
    assert (wordvane.train(tmp_path / "empty.log", update=model, cluster=client).matrix == model.matrix).all()
