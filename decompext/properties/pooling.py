"""From codes to a signature: max pooling (Fang, Eq. 14) and normalising, and the weights that score a signature."""

import numpy as np

from .._validation import Array
from ..pooling import max_pool_numpy, power_normalise
from .drawing import Draw
from .specification import UNIT, Case, Specification, close, is_parallel, largest


def _are_maxima(pooled: Array, responses: Array, cells: Array, n_cells: int) -> bool:
    wanted = np.zeros((n_cells, responses.shape[1]))
    np.maximum.at(wanted, cells, responses)
    return close(pooled, wanted)


def _lie_in_their_cells(cells: Array, places: Array, side: int) -> bool:
    corners = np.stack(np.divmod(cells, side), axis=1)
    return bool((cells % 1 == 0).all() and (corners <= places * side).all() and (places * side < corners + 1).all())


def cell_numbers(places: Array, side: int) -> Array:
    return (places * side).astype(int) @ [side, 1]


def max_pool(codes: Array, cells: Array, n_cells: int) -> Array:
    return max_pool_numpy(codes, cells[:, None], n_cells, "abs")


def _each_sign_alone(codes: Array, cells: Array, n_cells: int) -> Array:
    return np.hstack([max_pool_numpy(sign * codes, cells[:, None], n_cells, "positive") for sign in (1, -1)])


def _pooling_inputs(draw: Draw) -> Case:
    codes, n_cells = draw.array(*draw.shape()) * draw.scale(), draw.count()
    return codes, draw.labels(len(codes), n_cells), n_cells


def _fold_inputs(draw: Draw) -> Case:
    signatures = draw.rows(*draw.shape())
    return draw.array(len(signatures)), signatures, draw.number() * draw.scale()


_POOLING = Specification(
    "codes (n, M), cells (n,), n_cells",
    "the maxima (n_cells, M)",
    (max_pool,),
    _pooling_inputs,
    {
        "Each entry is the atom's largest absolute code in the cell, or 0 if the cell is empty.": (
            lambda pooled, codes, *rest: _are_maxima(pooled, np.abs(codes), *rest)
        )
    },
)

SPECIFICATIONS = {
    "cell_numbers": Specification(
        "places (n, 2), side",
        "each place's cell (n,)",
        (cell_numbers,),
        lambda draw: (draw.fractions(draw.count(), 2) % 1, draw.count()),
        {"Cells go row by row, and each holds the places on its top and left edges.": _lie_in_their_cells},
    ),
    "max_pool": _POOLING,
    "pooling_kernel": _POOLING,
    "split_pool": Specification(
        "codes (n, M), cells (n,), n_cells",
        "the positive maxima and then the negative ones (n_cells, 2 M)",
        (lambda codes, cells, n_cells: max_pool_numpy(codes, cells[:, None], n_cells, "split"), _each_sign_alone),
        _pooling_inputs,
        {
            "Each entry is the largest of the atom's codes in the cell, or of their negatives, and is at least 0.": (
                lambda pooled, codes, *rest: _are_maxima(pooled, np.c_[codes, -codes], *rest)
            )
        },
        "fang2014/eq14",
    ),
    "power_normalise": Specification(
        "values (length,)",
        "the signature (length,), for values that are not all zero",
        (power_normalise,),
        lambda draw: (draw.nonzero_rows(1, draw.count())[0] * draw.scale(),),
        UNIT
        | {
            "Its squares are in proportion to the values' sizes, and it keeps their signs.": (
                lambda found, values: close(found * np.abs(found), values / np.abs(values).sum())
            )
        },
    ),
    "normalise_signatures": Specification(
        "values (n, length), power",
        "the signatures (n, length)",
        (power_normalise,),
        lambda draw: (draw.array(*draw.shape()) * draw.scale(), draw.choice(1.0, 0.5, 0.25)),
        {
            "Each row has unit length, unless it was all zero and stays so.": lambda found, values, power: close(
                np.linalg.norm(found, axis=1), values.any(axis=1) * 1.0
            ),
            "Each row is in proportion to its values' sizes raised to the power, with their signs.": (
                lambda found, values, power: all(map(is_parallel, found, np.sign(values) * np.abs(values) ** power))
            ),
        },
    ),
    "fold": Specification(
        "coefficients (n,), signatures (n, length), theta",
        "the channel's weight vector (length,)",
        (lambda coefficients, signatures, theta: theta * coefficients @ signatures,),
        _fold_inputs,
        {
            "It is theta times the sum of the signatures, each times its coefficient.": (
                lambda found, alphas, signatures, theta: close(
                    found / theta, (alphas * signatures.T).sum(axis=1), largest(alphas) * largest(signatures)
                )
            )
        },
    ),
}
