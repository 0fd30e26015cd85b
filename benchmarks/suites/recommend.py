"""Recommendations on real logs, through daily updates, and among a million items."""

import csv
import threading
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import Contender, Setup, call

LOGS = ("retail", "beauty", "movielens")
_FIRST_SHARE, _DAYS = 0.7, 10


def sequences_of(data: str, name: str) -> list[list[str]]:
    """Baskets are shuffled, since the file lists each one's items by department."""
    import numpy as np

    folder = Path(data, "tasks", "items")
    if name == "groceries":
        rng, lines = np.random.default_rng(0), Path(data, "files", "groceries.csv").read_text().splitlines()
        return [rng.permutation([item.strip() for item in line.split(",")]).tolist() for line in lines]
    if name == "retail":
        return [line.split() for line in (folder / "retail-sessions.txt").read_text().splitlines()]
    if name == "beauty":
        return [line.split()[1:] for line in (folder / "Beauty.txt").read_text().splitlines()]
    users = defaultdict(list)
    with (folder / "ratings.csv").open(newline="") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: int(row["timestamp"])):
            users[row["userId"]].append(row["movieId"])
    return list(users.values())


def next_item(data: str, name: str, threads: int, validation: bool = False, **options: object) -> dict[str, float]:
    """Hit rates at 10 on each sequence's last item, or for `validation` on its second-last."""
    import wordvane

    sequences = [items[:-1] if validation else items for items in sequences_of(data, name)]
    model = wordvane.train([items[:-1] for items in sequences], items=True, threads=threads, **options)
    (score,) = wordvane.evaluate(model, sequences=sequences)
    nearest = model.neighbours(model.words[:500]).rows
    return {
        "recommend": 100 * score.value,
        "NDCG": 100 * score.ndcg,
        "coverage": 100 * score.catalogue_coverage,
        **{name: 100 * baseline.value for name, baseline in score.baselines.items()},
        "rare neighbours": 100 * float((model.counts[nearest] <= 2).mean()),
    }


def baskets(data: str, threads: int) -> dict[str, float]:
    return next_item(data, "groceries", threads, window="all")


def daily(data: str, threads: int, validation: bool = False) -> dict[str, float]:
    """Train on 70% of Beauty's users, and add the others in ten updates. Each user's last item is held out."""
    import numpy as np

    import wordvane

    users = [items[:-1] if validation else items for items in sequences_of(data, "beauty")]
    users = [users[at] for at in np.random.default_rng(0).permutation(len(users))]
    seen, first = [items[:-1] for items in users], int(_FIRST_SHARE * len(users))
    before = after = wordvane.train(seen[:first], items=True, threads=threads)
    for day in np.array_split(np.arange(first, len(seen)), _DAYS):
        after = wordvane.train([seen[at] for at in day], update=after, threads=threads)
    figures, lists = {}, defaultdict(list)
    for name, model in (("before", before), ("after", after)):
        (score,) = wordvane.evaluate(model, sequences=users)
        figures[f"recommend {name}"] = 100 * score.value
        figures[f"neighbours {name}"] = 100 * score.baselines["neighbours, last item"].value
        lists["neighbours"].append(model.most_similar_each(before.words))
        lists["recommendations"].append(model.recommend_each(seen[:first], exclude_seen=True))
    for name, (old, new) in lists.items():
        figures[f"{name} kept"] = 10 * np.mean([len(dict(a).keys() & dict(b)) for a, b in zip(old, new, strict=True)])
    return figures


def million(threads: int, size: int = 1_000_000) -> dict[str, float]:
    """Histories of 20 popular items, whose rows of counts are full, with 100 items excluded."""
    import numpy as np

    import wordvane

    rng = np.random.default_rng(0)
    log = np.append(rng.permutation(size), rng.integers(10_000, size=size)).reshape(-1, 20)
    model = wordvane.train(log, epochs=1, threads=threads)
    model.matrix = rng.standard_normal(model.matrix.shape, np.float32)  # one short epoch leaves most rows alike
    calls = {
        "most_similar": lambda items: model.most_similar(items[0]),
        "recommend": lambda items: model.recommend(items[:20], exclude=items[20:]),
    }
    # Repeated queries make the model build an int8 copy. Searches are then at their fastest, and the rest shows most.
    for item in range(60):
        model.most_similar(item)
    for thread in threading.enumerate():
        if thread.name == "wordvane-sketch":
            thread.join()
    seconds = defaultdict(list)
    for items in rng.integers(10_000, size=(200, 120)).tolist():
        for name, ask in calls.items():
            started = time.perf_counter()
            ask(items)
            seconds[name].append(time.perf_counter() - started)
    figures = {f"{name} ms": 1000 * float(np.median(times)) for name, times in seconds.items()}
    return figures | {"recommend / most_similar": figures["recommend ms"] / figures["most_similar ms"]}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found = {"recommend-million": [Contender("wordvane", call(million, setup.threads))]}
    if not setup.sets or not setup.sets.with_name("tasks").is_dir():
        return found
    data, threads = setup.sets.parent, setup.threads
    return found | {
        "recommend-logs": [Contender(f"wordvane {name}", call(next_item, data, name, threads)) for name in LOGS],
        "recommend-validation": [
            Contender(f"wordvane {name}", call(next_item, data, name, threads, True)) for name in LOGS
        ],
        "recommend-baskets": [
            Contender("wordvane", call(next_item, data, "groceries", threads)),
            Contender("wordvane --window all", call(baskets, data, threads)),
        ],
        "recommend-daily": [Contender("wordvane", call(daily, data, threads))],
    }
