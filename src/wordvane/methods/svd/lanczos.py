"""The leading eigenvectors of A.T @ A, by block Lanczos with thick restarts and full orthogonalisation."""

from collections.abc import Callable

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.kernels.simd import round_up
from wordvane.methods.svd.banded import Banded
from wordvane.methods.svd.products import GramProduct, aligned_matrix, inner_products, stripes, transform
from wordvane.run import Run

TOLERANCE = 1e-3  # of each residual, as a share of its eigenvalue; the value's own error is about its square
_NEGLIGIBLE = 1e-11  # of the largest eigenvalue


def capacity(rank: int, width: int) -> int:
    """The vectors in a full basis."""
    return round_up(rank, width) + max(round_up(rank, width), 10 * width)


class Lanczos:
    """An orthonormal basis Q, and the next block W, with (A.T @ A) Q = Q H + W R for a small H and R."""

    def __init__(self, matrix: Banded, rank: int, width: int, run: Run) -> None:
        self.rank, self.width, self.run, self.size = rank, width, run, 0
        self.rng = np.random.default_rng(run.seed)
        self.gram = GramProduct(matrix, width, run)
        self.basis = np.empty((matrix.shape[1], capacity(rank, width)), np.float32)
        self.projected = np.zeros((self.basis.shape[1],) * 2)  # the upper triangle of H
        self.block = aligned_matrix(len(self.basis), width)
        self.block[:] = self.rng.random(self.block.shape, np.float32) - 0.5
        self.gram.apply(self.block)  # so that empty columns of A get exact zeros
        self._orthonormalise(0)

    def solve(self, report: Callable[[int], None]) -> tuple[Array, Floats]:
        """The eigenvalues, largest first, and their vectors. `report` is told how many are settled."""
        rank, width, full = self.rank, self.width, self.basis.shape[1]
        keep = rank + (full - rank) // 3
        keep, coupled, settled, unchecked = full - round_up(full - keep, width), 0, 0, 0
        while True:
            start, self.size = self.size, self.size + width
            self.basis[:, start : self.size] = self.block
            self.gram.apply(self.block)
            self.projected[: self.size, start : self.size], remainder = self._orthonormalise(coupled)
            coupled = start
            report(settled)
            # A check costs about size ** 3 in these units, which holds checks to a tenth of the work.
            unchecked += self.gram.matrix.cells + len(self.basis) * self.size // 2
            if self.size < full and (self.size <= rank or unchecked < self.size**3):
                continue
            unchecked = 0
            values, mixture = np.linalg.eigh(self.projected[: self.size, : self.size], "U")
            values, mixture = values[::-1], mixture[:, ::-1]
            residuals = np.linalg.norm(remainder @ mixture[start:, :rank], axis=0)
            settled = int((residuals <= TOLERANCE * abs(values[:rank]) + _NEGLIGIBLE * abs(values[0])).sum())
            if settled == rank:
                transform(self.basis, mixture[:, :rank], self.run)
                del self.gram, self.block  # room for the copy
                return values[:rank], self.basis[:, :rank].copy()
            if self.size == full:
                transform(self.basis, mixture[:, :keep], self.run)
                self.projected[:keep, :keep] = np.diag(values[:keep])
                self.size, coupled = keep, 0

    def _orthonormalise(self, coupled: int) -> tuple[Array, Array]:
        """Make the block orthonormal and orthogonal to the basis. Returns its parts along each of the two.

        But for rounding, it has no part along the vectors before `coupled`, so the first pass skips them.
        """
        along_basis, along_block = np.zeros((self.size, self.width)), np.eye(self.width)
        first_pass = True
        while True:
            removed, products = self._project_out(self.basis[:, coupled : self.size])
            along_basis[coupled:] += removed @ along_block
            squares, axes = np.linalg.eigh(products)
            # What is left of a direction that lay in the basis is noise, and a random one takes its place.
            lost = squares <= (1e-14 * squares[-1] if first_pass else 1e-8)
            lengths = np.sqrt(np.where(lost, 1, squares))
            transform(self.block, axes / lengths, self.run)
            along_block = (axes * lengths * ~lost).T @ along_block
            if lost.any():
                self.block[:, lost] = self.rng.normal(0, len(self.block) ** -0.5, (len(self.block), lost.sum()))
            if not first_pass and squares[0] > 0.25:
                return along_basis, along_block
            first_pass, coupled = False, 0

    def _project_out(self, vectors: Floats) -> tuple[Floats, Array]:
        """Remove the block's parts along `vectors`. Returns them, and the inner products of what is left."""
        block = self.block
        parts: Floats = np.sum(
            self.run.map(lambda stripe: vectors[stripe].T @ block[stripe], stripes(len(block))), axis=0
        )

        def subtract(stripe: slice) -> Array:
            block[stripe] -= vectors[stripe] @ parts
            return inner_products(block[stripe])

        return parts, np.sum(self.run.map(subtract, stripes(len(block))), axis=0)
