"""Index arithmetic along chains that may be cyclic."""

import numpy as np

from hbindex.support.arrays import Ints


def wrap_ring_index(indices: Ints, positions: Ints, ring_sizes: Ints, step: int | Ints) -> Ints:
    """Return the indices of the residues ``step`` links after those at ``indices``, wrapping around cyclic chains.

    ``positions`` counts each residue from 0 within its chain. ``ring_sizes`` is its chain's length, or 0 if linear.
    """
    wrapped_steps = (positions + step) % np.maximum(ring_sizes, 1) - positions
    return np.asarray(indices + np.where(ring_sizes > 0, wrapped_steps, step))


def compute_ring_offset(separations: Ints, ring_sizes: Ints) -> Ints:
    """Reduce ``separations`` modulo ``ring_sizes`` to the direction with the shorter signed length.

    A tie gives the negative direction. A ring size of 0 means a linear chain, whose separation is unchanged.
    """
    forward = separations % np.maximum(ring_sizes, 1)
    shorter = np.where(forward + 1 < ring_sizes - forward, forward, forward - ring_sizes)
    return np.where(ring_sizes == 0, separations, shorter)
