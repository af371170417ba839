"""The distribution that the rotation network predicts: a mixture of heavy-tailed, anisotropic densities on SO(3).

A component is a Student t distribution in the Gibbs vector, ``axis × tan(angle / 2)``, of the rotation from its
centre. That vector maps SO(3) one to one onto space, so the density is normalised exactly. The code runs on both NumPy
and PyTorch, so that training and prediction share it.

A ``mixture`` has the shape (bonds, components, 11). Its last axis holds:

- 0: the component's log weight;
- 1 to 4: its centre, a quaternion (x, y, z, w);
- 5 to 10: the lower triangular matrix that whitens the Gibbs vector, as the logarithms of its three diagonal elements
  and then the elements (1, 0), (2, 0) and (2, 1), each divided by the diagonal element of its row.
"""

import math
from typing import Any

import numpy as np

from hbindex.rotations.algebra import invert_quaternions, multiply_quaternions, split_quaternions
from hbindex.support.arrays import Floats

MIXTURE_COMPONENT_COUNT = 6
PARAMETERS_PER_COMPONENT = 11
CENTRE_COLUMNS = slice(1, 5)
FIRST_WHITENING_COLUMN = 5
DEGREES_OF_FREEDOM = 6  # of the t distribution

_LOG_NORMALISER = (
    math.lgamma((DEGREES_OF_FREEDOM + 3) / 2)
    - math.lgamma(DEGREES_OF_FREEDOM / 2)
    + math.log(DEGREES_OF_FREEDOM**DEGREES_OF_FREEDOM * math.pi) / 2
)


def compute_weighted_log_densities(array_module: Any, mixture: Any, quaternions: Any) -> Any:
    """Return each component's log weight plus its log density at ``quaternions``, relative to the uniform density.

    ``array_module`` is ``numpy`` or ``torch``. ``mixture`` has the shape (bonds, components, 11), ``quaternions``
    (bonds, 4, n), and the result (bonds, components, n).
    """
    log_scale, numerator, denominator = _compute_density_factors(array_module, mixture, quaternions)
    return (
        log_scale
        + (DEGREES_OF_FREEDOM - 1) / 2 * array_module.log(numerator)
        - (DEGREES_OF_FREEDOM + 3) / 2 * array_module.log(denominator)
    )


def compute_densities(mixture: Floats, quaternions: Floats) -> Floats:
    """Return the density of each bond's ``mixture`` at ``quaternions``, relative to the uniform density.

    ``quaternions`` has the shape (bonds, 4, n), and the result (bonds, n).
    """
    log_scale, numerator, denominator = _compute_density_factors(np, mixture, quaternions)
    # With 6 degrees of freedom the term is numerator^2.5 / denominator^4.5. That needs no logarithm, which is slow,
    # and is computed in the two existing arrays.
    ratio = np.divide(numerator, denominator, out=numerator)
    terms = np.divide(ratio, denominator, out=denominator)
    np.square(terms, out=terms)
    terms *= np.sqrt(ratio, out=ratio)
    return np.asarray((np.exp(log_scale).mT @ terms)[:, 0])


def _compute_density_factors(array_module: Any, mixture: Any, quaternions: Any) -> tuple[Any, Any, Any]:
    """Return the three factors of the weighted density of each component of ``mixture`` at ``quaternions``.

    They are the logarithm of a constant, and two quadratic forms in the quaternion: a power of the first multiplies the
    constant, and a power of the second divides it.
    """
    log_weight = mixture[..., :1]
    whitening = (mixture[..., column, None] for column in range(FIRST_WHITENING_COLUMN, PARAMETERS_PER_COMPONENT))
    log_m00, log_m11, log_m22, m10, m20, m21 = whitening
    # The rotation from the centre and the whitening are both linear, so they are applied to a basis first.
    basis = array_module.eye(4, dtype=mixture.dtype, device=mixture.device)
    inverse_centres = invert_quaternions(split_quaternions(mixture[:, :, None, CENTRE_COLUMNS]))
    x, y, z, w = multiply_quaternions(inverse_centres, split_quaternions(basis))
    linear_maps = (
        array_module.exp(log_m00) * x,
        array_module.exp(log_m11) * (m10 * x + y),
        array_module.exp(log_m22) * (m20 * x + m21 * y + z),
        w,
    )
    x, y, z, w = (linear_map @ quaternions for linear_map in linear_maps)
    w_squared = w * w + 1e-8  # keeps the logarithm finite at a rotation by π
    log_scale = log_weight + log_m00 + log_m11 + log_m22 + _LOG_NORMALISER
    return log_scale, w_squared, x * x + y * y + z * z + DEGREES_OF_FREEDOM * w_squared
