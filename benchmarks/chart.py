"""python -m benchmarks.chart: draw the README's chart from the tables of docs/performance.md."""

import re

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.harness import ROOT

CASES = {
    "skipgram": ("skip-gram", "gensim"),
    "cbow": ("CBOW", "gensim"),
    "subwords": ("with subwords", "fastText"),
    "glove": ("GloVe", "Stanford"),
}
OURS, PEER = "#0b6e8a", "#b9c0c7"


def seconds(case: str, peer: str) -> tuple[str, str]:
    """Ours and the peer's, as the page writes them."""
    page = (ROOT / "docs/performance.md").read_text("utf-8")
    found = re.search(rf"(?ms)^\| `{case}`[^|]*\|[^|]*\| ([\d.]+) \|.*?^\| \| {peer}[^|]*\| (~?[\d.]+) \|", page)
    return found[1], found[2]


def main() -> None:
    figure = Figure(figsize=(7, 2.7), layout="constrained")
    axes = figure.subplots()
    for row, (case, (_, peer)) in enumerate(CASES.items()):
        ours, theirs = seconds(case, peer)
        times = float(ours), float(theirs.lstrip("~"))
        bars = axes.barh([row - 0.2, row + 0.2], times, 0.38, color=[OURS, PEER])
        labels = [f"wordvane {ours} s: {times[1] / times[0]:.0f} times as fast", f"{peer} {theirs} s"]
        axes.bar_label(bars, labels, padding=4, fontsize=9)
    axes.set_yticks(range(len(CASES)), [name for name, _ in CASES.values()])
    axes.set(xticks=[], xmargin=0.22)
    axes.set_title("From 17 million words to a saved model, on two cores", loc="left", fontsize=10)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    with mpl.rc_context({"svg.hashsalt": "wordvane", "svg.fonttype": "none"}):
        figure.savefig(ROOT / "docs/images/speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
