"""Check and time everything, and say what passes."""

import tempfile
from pathlib import Path
from typing import Literal

import torch
import triton

import wordvane
from benchmarks.gpu import agreement, speed
from benchmarks.gpu.devices import Interpreted, Simulated, all_programs, training_on
from benchmarks.quality import scores
from wordvane.backends.gpu.device import open_gpu

MOST_ERROR = 0.02  # tensor cores keep 10 bits of each factor, and a run of steps compounds that
MOST_POINTS_LOST = 1
WORDS_PER_SECOND, CELLS_PER_SECOND = 200e6, 1e9
METHODS = ("skipgram", "cbow", "glove")


def _kernels(gpu, tokens):
    few, many = agreement.ragged_corpus(120), agreement.ragged_corpus(tokens)
    for name, method in agreement.CASES.items():
        for mode, corpus, together in (("in turn", few, False), ("at once", many, True)):
            error = agreement.disagreement(gpu, method, corpus, together)
            yield f"{name}, {mode}: error against the twin", f"{error:.1e}", f"< {MOST_ERROR}", error < MOST_ERROR


def _quality(gpu, corpus, sets, methods, options):
    def scored(method, **place):
        model = wordvane.train(corpus, method, progress=False, **options, **place)
        with tempfile.TemporaryDirectory() as scratch:
            model.save(path := Path(scratch, "model.safetensors"))
            return scores(str(path), str(sets)) | {"loss": model.losses[-1]}

    for method in methods:
        theirs = scored(method)
        with training_on(gpu), all_programs():
            ours = scored(method, device="cuda")
        for name in ours:
            judged, figures = name == "analogy", f"{ours[name]:.3g} (CPU {theirs[name]:.3g})"
            passed = ours[name] >= theirs[name] - MOST_POINTS_LOST if judged else None
            yield f"{method}: {name}", figures, f"at most {MOST_POINTS_LOST} lower" if judged else "", passed


def _speed(gpu, corpus, words, methods, epochs):
    shape, glove = {"dim": 128, "window": 5, "negative": 5, "sample": 1e-3, "epochs": 1}, wordvane.GloVe(**epochs)
    longer = speed.repeated(corpus, words)
    for name, method, text, hold, target in (
        ("words/s", wordvane.SkipGram(**shape), longer, True, WORDS_PER_SECOND),
        ("words/s", wordvane.CBOW(**shape), longer, True, None),
        ("cells/s", glove, corpus, True, CELLS_PER_SECOND),
        ("cells/s, all streamed", glove, corpus, False, None),
    ):
        if method.name in methods:
            rate = speed.rate(gpu, method, text, words, hold=hold)
            yield (
                f"{method.name}: {name}",
                f"{rate:,.0f}",
                f"{target:,.0f}" if target else "",
                target and rate >= target,
            )


def main(
    corpus: Path,
    sets: Path,
    /,
    *methods: Literal["skipgram", "cbow", "glove"],
    device: str = "cuda",
    words: int = 1_000_000_000,
    epochs: int | None = None,
    without_gpu: Literal["interpret", "simulate"] | None = None,
) -> int:
    """Check the kernels, compare quality with the CPU's, and time long runs. Fails if a target is missed.

    Args:
        corpus: Text, enough of it to score analogies.
        sets: The folder of evaluation sets.
        methods: Those to score and time. Default: all.
        device: The GPU.
        words: Words or cells in each timed run, at least. A shorter corpus is repeated.
        epochs: For the comparison of quality, and the least for GloVe's timing. Default: each method's own.
        without_gpu: "simulate" compares quality alone, with an H100's programs simulated on the CPU.
            "interpret" tries this command on a tiny corpus, and needs TRITON_INTERPRET=1.
    """
    if without_gpu:
        gpu, where = (
            Simulated() if without_gpu == "simulate" else Interpreted(multiprocessors=2),
            f"No GPU: {without_gpu}",
        )
    else:
        gpu = open_gpu(device)
        where = torch.cuda.get_device_name(gpu.device)
    text, options = wordvane.Corpus(corpus, progress=False), {"epochs": epochs} if epochs else {}
    parts = [_quality(gpu, text, sets, methods or METHODS, options)]
    if without_gpu != "simulate":
        # Timing comes last, when every kernel has been compiled.
        parts = [_kernels(gpu, 120 if without_gpu else 200_000), *parts]
        parts.append(_speed(gpu, text, words, methods or METHODS, options))
    print(f"{where}. PyTorch {torch.__version__}, Triton {triton.__version__}. {text}\n")
    print("| Check | Found | Target | Verdict |\n|---|---|---|---|")
    failures = 0
    for part in parts:
        for *cells, passed in part:
            print(f"| {' | '.join(cells)} | {'' if passed is None else 'pass' if passed else 'FAIL'} |", flush=True)
            failures += passed is not None and not passed
    print(f"\n{failures} failed." if failures else "\nAll passed.")
    return int(failures > 0)
