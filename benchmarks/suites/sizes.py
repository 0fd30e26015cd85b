"""Each feature beside its peer on a tiny, a usual and a tenfold input, in shapes that nothing was tuned to.

A job takes a `Given`, prepares untimed, and returns the function to time. Growth is tenfold over usual, so about 10 is
linear. With --short the inputs are a quarter of the size, and commands and slow peers leave out the tenfold.
"""

import contextlib
import csv
import functools
import io
import itertools
import json
import resource
import subprocess
import tarfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, Contender, Setup, call, wordvane
from benchmarks.suites import classify, reading, search

SIZES = {"tiny": 0.01, "usual": 1, "tenfold": 10}
SLOW_PEER = 0.15  # seconds at the usual size
Timed = Callable[[], object]


@dataclass(frozen=True)
class Given:
    library: str
    corpus: str
    scratch: str
    threads: int
    scale: float

    @property
    def ours(self) -> bool:
        return self.library == "wordvane"

    @property
    def run(self) -> dict[str, Any]:
        return {"threads": self.threads, "progress": False}

    def many(self, usual: int, least: int = 1) -> int:
        return max(round(usual * self.scale), least)

    def path(self, name: str) -> Path:
        return Path(self.scratch, f"sizes-{self.scale}-{name}")

    def tokens(self, count: int, length: int) -> list[list[str]]:
        with Path(self.corpus).open(encoding="utf-8") as file:
            words = itertools.cycle(itertools.chain.from_iterable(map(str.split, file)))
            return [list(itertools.islice(words, length)) for _ in range(count)]

    def texts(self, count: int, length: int) -> list[str]:
        return list(map(" ".join, self.tokens(count, length)))

    def write(self, name: str, lines: Any) -> Path:
        self.path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return self.path(name)

    def gensim(self) -> Any:
        return import_module("wordvane.gensim" if self.ours else "gensim.models")


def ours() -> Any:
    return import_module("wordvane")


def rng(seed: int) -> Any:
    return import_module("numpy").random.default_rng(seed)


def each(function: Callable[[Any], object], items: Any) -> Timed:
    return lambda: [function(item) for item in items]


def classifying(g: Given, step: str, count: int, length: int, labels: int) -> Timed:
    """Neighbouring texts share a label, since they share a subject."""
    texts = g.texts(g.many(count, 8), length)
    labels = min(labels, len(texts) // 4)
    examples = texts, [[f"c{at * labels // len(texts)}"] for at in range(len(texts))]
    if step != "fit":  # the model is of one size, and the texts grow
        known = g.texts(4 * labels + 200, length)
        examples = known, [[f"c{at % labels}"] for at in range(len(known))]
    if g.library == "fastText" or step.startswith("file"):
        lines = g.write("labelled.txt", (f"__label__{own[0]} {text}" for text, own in zip(*examples, strict=True)))
        fit = functools.partial(classify.fit_fasttext, str(lines), g.threads, {"bucket": 100_000, "lr": 0.5})
        if step == "fit":
            return fit
        (model := fit()).save_model(saved := str(g.path("fasttext.bin")))
        predict = ours().Classifier.load(saved).predict if g.ours else functools.partial(classify.fasttext_top, model)
    elif step == "fit":
        flat = [own[0] for own in examples[1]]
        return lambda: ours().Classifier(**g.run).fit(texts, flat) if g.ours else classify.fit_sklearn(examples)
    else:
        predict = classify.fit_wordvane(examples, [], g.threads).predict if g.ours else classify.fit_sklearn(examples)
    return each(predict, [[text] for text in texts] if step.endswith("one") else [texts])


def searching(g: Given, step: str, count: int, length: int, asked: int = 0) -> Timed:
    """The index grows, and the queries and additions stay. bm25s can only add by building again."""
    texts, queries = g.texts(g.many(count, 12), length), g.texts(100, asked)
    library = search.OUR_BM25 if g.ours else search.PEER
    if step == "build":
        return lambda: search.searcher(library, texts, g.threads)
    index, ask = search.searcher(library, texts, g.threads)
    if step == "add":
        return each(lambda text: (index.add([text], progress=False), ask(text)), queries[:10])
    if step == "one":
        return each(ask, queries)
    if g.ours:
        return lambda: index.search_each(queries * 5)
    options = {"stopwords": "en", "stemmer": import_module("Stemmer").Stemmer("english"), "show_progress": False}
    tokenize = functools.partial(import_module("bm25s").tokenize, queries * 5, return_ids=False, **options)
    return lambda: index.retrieve(tokenize(), k=10, show_progress=False)


def documents(g: Given, step: str, count: int, length: int, compatible: bool = False) -> Timed:
    rows = g.tokens(g.many(count, 2), length)
    known = rows if step == "train" else g.tokens(40_000 // length, length)
    if g.ours and not compatible:
        train = functools.partial(ours().train, known, "doc2vec", dim=100, epochs=10, min_count=2, **g.run)
    else:
        module = import_module(g.gensim().Doc2Vec.__module__)
        tagged = [module.TaggedDocument(words, [at]) for at, words in enumerate(known)]
        train = functools.partial(module.Doc2Vec, tagged, dm=0, epochs=10, min_count=2, workers=g.threads)
    if step == "train":
        return train
    if hasattr(model := train(), "infer_vector"):
        return each(model.infer_vector, rows)
    return each(model.embed, [[row] for row in rows] if step == "one" else [rows])


def histories(count: int, length: int, items: int) -> list[list[str]]:
    return [
        [f"i{item}" for item in row] for row in (items * rng(length).random((count, length)) ** 2).astype(int).tolist()
    ]


def recommending(g: Given, step: str, count: int, length: int) -> Timed:
    """The histories grow, and the 2,000 items stay."""
    known, asked = histories(5000, 8, 2000), histories(g.many(count), length, 2000)
    if not g.ours:
        vectors = g.gensim().Word2Vec(known, min_count=1, epochs=1).wv
        return each(lambda items: vectors.most_similar([item for item in items if item in vectors]), asked)
    model = ours().train(known, items=True, epochs=1, **g.run)
    if step == "evaluate":
        return lambda: ours().evaluate(model, sequences=asked)
    return each(model.recommend, asked) if step == "one" else lambda: model.recommend_each(asked, exclude_seen=True)


def random_vectors(count: int, seed: int = 0) -> Any:
    matrix = rng(seed).standard_normal((count, 100), "float32")
    return ours().Vectors([f"w{at}" for at in range(count)], matrix, counts=range(count + 50, 50, -1))


def all_neighbours(g: Given) -> Timed:
    """Every pair is compared, so the pairs grow tenfold."""
    vectors = random_vectors(round(6000 * g.scale**0.5))
    if g.ours:
        return vectors.neighbours
    index = import_module("sklearn.neighbors").NearestNeighbors(n_neighbors=10, metric="cosine")
    return index.fit(vectors.matrix).kneighbors


def edges(g: Given, shape: str) -> Path:
    size = g.many(4000, 5)
    pairs = {"star": ((0, at) for at in range(1, size)), "chain": itertools.pairwise(range(size))}
    pairs["dense"] = itertools.combinations(range(round((50 * size) ** 0.5)), 2)
    return g.write("edges.txt", (f"{source} {target}" for source, target in pairs[shape]))


def walking(g: Given, shape: str, p: float, q: float) -> Timed:
    return functools.partial(ours().Corpus, edges(g, shape), graph=True, p=p, q=q, walks=4, **g.run)


def small_documents(g: Given, kind: str) -> Path:
    """Thousands of documents of 30 words."""
    texts, path = g.texts(g.many(10_000 if kind in ("csv", "jsonl") else 1200, 2), 30), g.path(f"small.{kind}")
    if kind in ("html", "folder"):
        path.mkdir(exist_ok=True)
        for at, text in enumerate(texts):
            page = f"<!DOCTYPE html><html><p>{text}</p></html>"
            (path / f"{at}.{kind.replace('folder', 'txt')}").write_text(page if kind == "html" else text, "utf-8")
    elif kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            each(lambda at: archive.writestr(f"{at}.txt", texts[at]), range(len(texts)))()
    elif kind == "tar":
        with tarfile.open(path := g.path("small.tar.gz"), "w:gz", compresslevel=1) as tar:
            for at, data in enumerate(map(str.encode, texts)):
                (entry := tarfile.TarInfo(f"{at}.txt")).size = len(data)
                tar.addfile(entry, io.BytesIO(data))
    elif kind == "conllu":
        rows = ((f"{at}\t{w}\t{w}\tX\t_\t_\t0\tdep\t_\t_\n" for at, w in enumerate(t.split(), 1)) for t in texts)
        g.write("small.conllu", map("".join, rows))
    elif kind == "wikipedia":
        page = "<page><title>T{0}</title><ns>0</ns><id>{0}</id><revision><text>'''T''' [[a|b]] {1} {1}</text>"
        pages = (page.format(at, reading.escape(text)) + "</revision></page>" for at, text in enumerate(texts))
        dump = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">{"".join(pages)}</mediawiki>'
        (path := g.path("small.xml.bz2")).write_bytes(reading.bz2.compress(dump.encode(), 1))
    else:
        reading.write_table(str(g.write("cells.txt", texts)), str(path), 30, -1)
    return path


def reading_small(g: Given, kind: str) -> Timed:
    """The peer is the format's usual parser, with gensim's tokenizer and its count of the words."""
    path = small_documents(g, kind)
    if g.ours:
        return functools.partial(ours().Corpus, path, min_count=1, **g.run)
    if kind == "wikipedia":
        return functools.partial(reading.scan_with_wikicorpus, str(path), g.threads)

    def texts() -> Any:
        with contextlib.ExitStack() as stack:
            if kind == "html":
                parse = import_module("lxml.html").parse
                yield from (parse(page).getroot().text_content() for page in path.iterdir())
            elif kind == "folder":
                yield from (file.read_text("utf-8") for file in path.iterdir())
            elif kind == "zip":
                yield from map((archive := stack.enter_context(zipfile.ZipFile(path))).read, archive.infolist())
            elif kind == "tar":
                tar = stack.enter_context(tarfile.open(path, "r|gz"))
                yield from (tar.extractfile(entry).read() for entry in tar)
            elif kind == "xlsx":
                book = import_module("python_calamine").CalamineWorkbook.from_path(str(path))
                yield from (row[-1] for row in book.get_sheet_by_index(0).to_python())
            elif kind == "conllu":
                sentences = path.read_text("utf-8").split("\n\n")
                yield from (" ".join(row.split("\t")[1] for row in rows.splitlines()) for rows in sentences)
            else:
                file = stack.enter_context(path.open(encoding="utf-8", newline=""))
                yield from (row["text"] for row in (csv.DictReader(file) if kind == "csv" else map(json.loads, file)))

    tokenize = functools.partial(import_module("gensim.utils").tokenize, lowercase=True)
    return lambda: g.gensim().Word2Vec().scan_vocab(list(tokenize(text)) for text in texts())


def events(g: Given) -> Path:
    rows = histories(g.many(20_000), 2, 2000)
    lines = (f"u{user},{item},{user * 7 % 1000 + at}" for user, row in enumerate(rows) for at, item in enumerate(row))
    return g.write("events.csv", ["user,item,time", *lines])


def reading_events(g: Given) -> Timed:
    path = events(g)
    if g.ours:
        return lambda: ours().Corpus(path, group_by="user", column="item", order_by="time", min_count=1, **g.run)
    read = import_module("pandas").read_csv
    return lambda: read(path).sort_values("time").groupby("user")["item"].agg(list)


def compatible(g: Given, step: str, kind: str = "Word2Vec") -> Timed:
    """The model grows, and each small call stays as it is."""
    rows, options = g.tokens(g.many(4000, 20), 20), {"bucket": g.many(20_000, 100)} if kind == "FastText" else {}
    make = functools.partial(getattr(g.gensim(), kind), rows, min_count=1, workers=g.threads, **options)
    if step == "new":
        return functools.partial(make, epochs=3)
    model, batches = make(epochs=1), [rows[at : at + 2] for at in range(20)]
    if step == "file":
        getattr(import_module("gensim.models"), kind)(rows, min_count=1, epochs=1, **options).save(
            saved := str(g.path("gensim.model"))
        )
        return lambda: type(model).load(saved).wv.most_similar(rows[0][0])

    def train(batch: list[list[str]]) -> None:
        if step == "grow":
            model.build_vocab([*batch, [f"new{model.train_count}"]], update=True)
        model.train(batch, total_examples=len(batch), epochs=1)

    return each(train, batches[:2] if step == "grow" or options else batches)


def updating(g: Given) -> Timed:
    """One update of 200 sentences, to a model that grows."""
    rows = g.tokens(g.many(4000, 20) + 200, 20)
    old, new = rows[:-200], rows[-200:]
    if g.ours:
        model = ours().train(old, min_count=1, epochs=1, **g.run)
        return lambda: ours().train(new, update=model, epochs=5, **g.run)
    model = g.gensim().Word2Vec(old, sg=1, min_count=1, epochs=1, workers=g.threads)
    return lambda: (model.build_vocab(new, update=True), model.train(new, total_examples=200, epochs=5))


def coherence(g: Given, count: int, length: int) -> Timed:
    rows = g.tokens(g.many(count, 4), length)
    model = ours().train(g.tokens(1000, 40), "lda", dim=20, epochs=1, min_count=1, **g.run)
    if g.ours:
        return lambda: model.coherence(rows)
    topics = [[word for word, _ in topic] for topic in model.topics(topn=10)]
    words = import_module("gensim.corpora").Dictionary(rows + topics)
    options = {"topics": topics, "texts": rows, "dictionary": words, "coherence": "c_npmi", "processes": 1}
    return lambda: g.gensim().CoherenceModel(**options).get_coherence()


def research(g: Given, step: str) -> Timed:
    if step == "resample":
        return functools.partial(ours().resample, g.texts(g.many(2000, 40), 20), models=3, epochs=2, **g.run)
    first, second = (random_vectors(g.many(4000, 200), seed) for seed in range(2))
    lists = [first.words[at::4][: g.many(40, 4)] for at in range(4)]
    return {
        "combine": lambda: ours().combine([first, second], dim=50),
        "changes": lambda: ours().changes(first, second),
        "weat": lambda: ours().weat(first, **dict(zip("xyab", lists, strict=True))),
        "axis": lambda: ours().rank_on_axis(first, a=lists[0], b=lists[1]).ends(),
    }[step]


def command(g: Given, *lines: str) -> Timed:
    """The last line is timed, and the others prepare for it. A word in capitals is an input or a saved file."""
    texts = g.texts(g.many(2000, 40), 20)
    inputs = {
        "TEXT": lambda: g.write("text.txt", texts),
        "LABELLED": lambda: g.write("labels.txt", (f"__label__{at // 10 % 4} {t}" for at, t in enumerate(texts))),
        "EVENTS": lambda: events(g),
        "EDGES": lambda: edges(g, "star"),
        "ZIP": lambda: small_documents(g, "zip"),
        "VECTORS": lambda: random_vectors(g.many(4000, 200)).save(saved := g.path("vectors.safetensors")) or saved,
        "SAVED": lambda: g.path("saved.safetensors"),
        "TABLE": lambda: g.path("table.csv"),
        "THREADS": lambda: g.threads,
    }
    commands = [wordvane(*(inputs[word]() if word in inputs else word for word in line.split())) for line in lines]
    run = functools.partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, cwd=ROOT)
    *before, last = (functools.partial(run, list(map(str, words))) for words in commands)
    each(lambda step: step(), before)()
    return last


_SAVE, _LOG = "-o SAVED --threads THREADS", "EVENTS --group-by user --column item --order-by time"
_FIT, _INDEX, _ITEMS = f"classify train LABELLED {_SAVE}", f"index TEXT {_SAVE}", f"train {_LOG} --epochs 1 {_SAVE}"
_SKLEARN, _BOTH, _GENSIM = ["scikit-learn"], ["scikit-learn", "fastText"], ["gensim"]
# The peers, the job, and its arguments.
JOBS: dict[str, tuple[Any, ...]] = {
    "classify-fit": (_BOTH, classifying, "fit", 800, 20, 4),
    "classify-fit-labels": (_SKLEARN, classifying, "fit", 400, 12, 100),
    "classify-fit-long": (_SKLEARN, classifying, "fit", 16, 2000, 2),
    "classify-many": (_BOTH, classifying, "many", 8000, 12, 50),
    "classify-one": (_BOTH, classifying, "one", 200, 12, 4),
    "classify-file-many": (["fastText"], classifying, "file", 8000, 12, 4),
    "classify-file-one": (["fastText"], classifying, "file-one", 400, 12, 4),
    "index-build": (["bm25s"], searching, "build", 8000, 12),
    "index-build-long": (["bm25s"], searching, "build", 20, 5000),
    "index-one": (["bm25s"], searching, "one", 8000, 12, 4),
    "index-one-long": (["bm25s"], searching, "one", 4000, 12, 200),
    "index-many": (["bm25s"], searching, "many", 8000, 12, 4),
    "index-add": ([], searching, "add", 8000, 12, 12),
    "doc2vec-train": (_GENSIM, documents, "train", 2000, 8),
    "doc2vec-train-long": (_GENSIM, documents, "train", 8, 5000),
    "doc2vec-one": (_GENSIM, documents, "one", 200, 20),
    "doc2vec-many": (_GENSIM, documents, "many", 1000, 20),
    "recommend-one": (_GENSIM, recommending, "one", 400, 3),
    "recommend-each": (_GENSIM, recommending, "each", 1200, 2),
    "recommend-each-long": (_GENSIM, recommending, "each", 15, 1000),
    "recommend-evaluate": ([], recommending, "evaluate", 1000, 3),
    "neighbours": (_SKLEARN, all_neighbours),
    "graph-star": ([], walking, "star", 0.25, 4),
    "graph-chain": ([], walking, "chain", 4, 0.25),
    "graph-dense": ([], walking, "dense", 4, 0.25),
    **{
        f"read-{kind}": (["parser and gensim"], reading_small, kind)
        for kind in ("wikipedia", "html", "conllu", "folder", "zip", "tar", "xlsx", "csv", "jsonl")
    },
    "read-events": (["pandas"], reading_events),
    "gensim-new": (_GENSIM, compatible, "new"),
    "gensim-loop": (_GENSIM, compatible, "loop"),
    "gensim-loop-fasttext": (_GENSIM, compatible, "loop", "FastText"),
    "gensim-grow": (_GENSIM, compatible, "grow"),
    "gensim-file": (_GENSIM, compatible, "file"),
    "gensim-infer": (_GENSIM, documents, "one", 200, 20, True),
    "update": (_GENSIM, updating),
    "coherence": (_GENSIM, coherence, 2000, 20),
    "coherence-long": (_GENSIM, coherence, 8, 5000),
    **{step: ([], research, step) for step in ("combine", "changes", "resample", "weat", "axis")},
    "command-classify": ([], command, _FIT),
    "command-predict": ([], command, _FIT, "classify predict SAVED TEXT -o TABLE"),
    "command-index": ([], command, _INDEX),
    "command-search": ([], command, _INDEX, "search SAVED history"),
    "command-doc2vec": ([], command, f"train ZIP --method doc2vec --epochs 2 --min-count 1 {_SAVE}"),
    "command-recommend": ([], command, _ITEMS, f"recommend SAVED --histories {_LOG} -o TABLE"),
    "command-graph": ([], command, f"train EDGES --graph --walks 1 --epochs 1 {_SAVE}"),
    "command-neighbours": ([], command, "similar VECTORS --all -o TABLE"),
    "command-combine": ([], command, "combine VECTORS VECTORS --dim 50 -o SAVED"),
    "command-changes": ([], command, "changes VECTORS VECTORS"),
    "command-bias": ([], command, "bias VECTORS -x w0 w1 -y w2 w3 -a w4 w5 -b w6 w7"),
}


def _clocks() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime


def measure(name: str, library: str, corpus: str, scratch: str, threads: int, short: bool) -> dict[str, float]:
    """Milliseconds on the clock and of the processor. "seconds" is the usual size."""
    _, job, *arguments = JOBS[name]
    wall, cpu = {}, {}
    for size, share in SIZES.items():
        if short and size == "tenfold" and (job is command or (library != "wordvane" and cpu["usual"] > SLOW_PEER)):
            break
        timed = job(Given(library, corpus, scratch, threads, share * (1 if short else 4)), *arguments)
        for _ in range(1 + (size == "tiny")):  # the first call imports, and loads kernels
            started, _, stopped = _clocks(), timed(), _clocks()
        wall[size], cpu[size] = stopped[0] - started[0], stopped[1] - started[1]
    figures = {f"{size} ms": 1000 * wall[size] for size in wall} | {f"{size} CPU ms": 1000 * cpu[size] for size in cpu}
    return {"seconds": wall["usual"], **figures} | (
        {"growth": cpu["tenfold"] / cpu["usual"]} if "tenfold" in cpu else {}
    )


def cases(setup: Setup) -> dict[str, list[Contender]]:
    given = setup.corpus, setup.scratch, setup.threads, setup.short
    return {
        f"sizes-{name}": [Contender(library, call(measure, name, library, *given)) for library in ("wordvane", *peers)]
        for name, (peers, *_) in JOBS.items()
    }
