"""The SVD family from text to a saved model, and the factorisation alone beside SciPy's and scikit-learn's."""

import json
import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call
from benchmarks.quality import scoring
from benchmarks.training import ours

METHODS = "svd", "ppmi", "hal", "coals", "hellinger"
OURS, PROPACK, ARPACK = "wordvane", "svds, propack", "svds, arpack"
# By power iterations: with scikit-learn's own choice, 7, and with the fewest that come near the exact scores.
RANDOMISED = {"randomized_svd, n_iter=2": 2, "randomized_svd": "auto"}


def save_ppmi(corpus: str, folder: str) -> None:
    import scipy.sparse

    import wordvane

    if not Path(folder, "ppmi.npz").exists():
        read = wordvane.Corpus(corpus)
        Path(folder, "words.json").write_text(json.dumps(read.words))
        scipy.sparse.save_npz(Path(folder, "ppmi.npz"), wordvane.PPMI().weighted_counts(read), compressed=False)


def factorise(solver: str, folder: str, dim: int, threads: int, path: str) -> dict[str, float]:
    """Time the solver on the float32 matrix. "energy" is the sum of the squared singular values: more is nearer."""
    import numpy as np
    import scipy.sparse
    from scipy.sparse.linalg import svds
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    import wordvane
    from wordvane.methods.svd.solver import truncated_svd
    from wordvane.run import RunOptions

    matrix = scipy.sparse.load_npz(Path(folder, "ppmi.npz"))
    with RunOptions(threads=threads, progress=False).start() as run, threadpool_limits(threads):
        if solver == OURS:
            truncated_svd(matrix[:400, :400], 2, run)  # loads the kernels
        started = time.perf_counter()
        if solver == OURS:
            left, values, _ = truncated_svd(matrix, dim, run)
        elif solver in RANDOMISED:
            left, values, _ = randomized_svd(matrix, dim, n_iter=RANDOMISED[solver], random_state=1)
        else:
            left, values, _ = svds(matrix, dim, tol=1e-3, solver=solver.rpartition(" ")[2], rng=1)
        seconds = time.perf_counter() - started
    wordvane.Vectors(json.loads(Path(folder, "words.json").read_text()), left * np.sqrt(values)).save(path)
    return {"seconds": seconds, "energy": float(np.square(values, dtype=np.float64).sum())}


def _solver(setup: Setup, solver: str, dim: int) -> Contender:
    path = setup.scratch / f"{solver}.safetensors"
    command = call(factorise, solver, setup.scratch, dim, setup.threads, path)
    return Contender(solver, command, scoring(path, setup), call(save_ppmi, setup.corpus, setup.scratch))


def cases(setup: Setup) -> dict[str, list[Contender]]:
    # A solver's time cannot be scaled up from a part of the work, so a short run has only the quickest peer.
    solvers = [OURS, *RANDOMISED][:2] if setup.short else [OURS, *RANDOMISED, PROPACK, ARPACK]
    found = {f"ppmi-factorise-{dim}": [_solver(setup, solver, dim) for solver in solvers] for dim in (100, 300)}
    found |= {f"{method}-defaults": [ours(setup, method, {}, f"{OURS} {method}")] for method in METHODS}
    found["ppmi-memory"] = [ours(setup, "ppmi", {}), ours(setup, "ppmi", {"memory": "300MB"}, f"{OURS}, 300MB")]
    return found
