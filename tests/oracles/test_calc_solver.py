"""The `calc` preset's own variant of Eq. 7-17, against a general solver."""

from dataclasses import replace

import numpy as np
import pytest
from samples import labelled_grids

import decompext as dx

cp = pytest.importorskip("cvxpy")


def test_the_presets_codes_solve_eq_9(rng):
    labelled, image = labelled_grids(rng), labelled_grids(rng)[2][0]
    calc = replace(dx.get_preset("calc")[0].encoder, n_atoms=12, k=4)
    calc = calc.fit(np.vstack([each.values for each, _ in labelled]), labelled)
    B, R = calc.arrays["codebook"], calc.templates.toarray().reshape(12, 12, 3)
    distances = np.linalg.norm(image.values[:, None] - B, axis=2)
    words, around = distances.argmin(axis=1), np.linalg.norm(image.centers[:, None] - image.centers, axis=2) <= 17
    match = (R[words[:, None], words] * around[..., None]).sum(axis=1)
    assert (calc.weighting, calc.neighbours) == ("class", "all") and calc.closeness != "relative"
    for i in (0, 11, 27):
        near, solutions = np.argsort(distances[i])[:4], []
        d = np.exp((distances[i, near] - distances[i, near].max()) / calc.sigma)
        for q, w in enumerate(match[i] / match.max(axis=0)):
            c, strength = cp.Variable(4), R[words[i], near, q] / calc.sigma_c
            g = 1 + strength if calc.closeness == "linear" else np.exp(np.minimum(strength, 50))
            apart = calc.alpha * cp.sum_squares(cp.multiply(d, c)) + calc.beta * cp.sum_squares(cp.multiply(1 / g, c))
            together = cp.sum_squares(cp.multiply(calc.alpha * d + calc.beta / g, c))
            cost = cp.sum_squares(w * image.values[i] - c @ B[near]) + calc.lam * (together if calc.mixed else apart)
            cp.Problem(cp.Minimize(cost), [cp.sum(c) == w]).solve(solver=cp.CLARABEL)
            solutions.append(c.value)
        np.testing.assert_allclose(calc.transform(image).toarray()[i, near], np.max(solutions, axis=0), atol=1e-5)
