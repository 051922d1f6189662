"""Every variant of CALC, held to the plain version in algorithm1.py; and the control."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from samples import fitted_calc, grid_of, labelled_grids, unit_rows
from scipy import stats

import decompext as dx
from decompext.coding.calc import algorithm1, variants

NUMBERS = {"lam": 0.4, "alpha": 0.7, "beta": 0.3, "sigma": 0.5, "sigma_c": 0.6, "weighting": "image"}
VARIANTS = [
    *({"weighting": name} for name in ("descriptor", "image", "class", "word", "training", "one")),
    {"neighbours": "other-patches", "scaling": "row-sum", "temperature": 2.0, "sigma_c": 0.05},
    {"neighbours": "other-words", "scaling": "matrix-max", "temperature": 1.0, "stretch": True},
    {"entropy": "unnormalised", "temperature": 1.0},
    {"entropy": "unnormalised", "temperature": 0.5, "scaling": "row-sum", "stretch": True, "words": "sparse"},
    {"closeness": "linear", "mixed": True},
    {"closeness": "relative", "neighbours": "other-words"},
    {"closeness": "relative", "mixed": True},
    {"beta": 0.0, "lam": 0.01},  # one solve serves all classes; so small a penalty gives negative codes too
]


def labels_and_context(calc, image):
    labels = np.square(image.values[:, None] - calc.arrays["codebook"]).sum(axis=2).argmin(axis=1)
    N = algorithm1.context_numpy(image.centers, calc.radius)
    return labels, variants.narrow_context(N, labels, calc.neighbours)


def plain_templates(calc, labelled):
    names = dict.fromkeys(name for _, name in labelled)
    classes = [[labels_and_context(calc, image) for image, own in labelled if own == name] for name in names]
    return algorithm1.templates_numpy(
        algorithm1.count_pairs_numpy(classes, calc.n_atoms).astype(float),
        calc.temperature,
        scale=partial(variants.scale_dense, scaling=calc.scaling),
        weigh=partial(variants.column_weights, stretch=calc.stretch, entropy=calc.entropy, n_classes=len(names)),
    )[0]


def plain_codes(calc, image, R, largest_match=1.0):
    labels, N = labels_and_context(calc, image)
    return algorithm1.calc_numpy(
        image.values,
        N,
        calc.arrays["codebook"],
        R,
        **{name: getattr(calc, name) for name in ("k", "lam", "alpha", "beta", "sigma", "sigma_c")},
        scale=lambda match: variants.match_weights(match, calc.weighting, labels, largest_match),
        closeness=partial(variants.closeness_of, closeness=calc.closeness),
        penalty=lambda d, g, *_: calc.penalty.diagonal(d, g),
    )


def largest_match(calc, labelled, R):
    def matches(image):
        labels, N = labels_and_context(calc, image)
        return (R[:, labels[:, None], labels] * N).sum(axis=2)

    return max(matches(image).max() for image, _ in labelled)


def test_algorithm_1_with_its_own_steps_is_the_default_calc(rng):
    labelled, image = labelled_grids(rng), labelled_grids(rng)[3][0]
    numbers = {"k": 4, "lam": 0.4, "alpha": 0.7, "beta": 0.3, "sigma": 0.5, "sigma_c": 0.6}
    calc = fitted_calc(rng, labelled, temperature=2.0, **numbers)
    classes = [[labels_and_context(calc, each) for each, own in labelled if own == name] for name in "abc"]
    R, _ = algorithm1.templates_numpy(algorithm1.count_pairs_numpy(classes, 12), 2.0)
    N = algorithm1.context_numpy(image.centers, 17)
    expected = algorithm1.calc_numpy(image.values, N, calc.arrays["codebook"], R, **numbers)
    np.testing.assert_allclose(calc.transform(image).toarray(), expected, atol=2e-5)


@pytest.mark.parametrize("engine", ["numba", "numpy"])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_the_fast_calc_equals_algorithm_1(rng, variant, engine):
    labelled, image = labelled_grids(rng), labelled_grids(rng)[3][0]
    calc = fitted_calc(rng, labelled, engine=engine, **NUMBERS | variant)
    R = plain_templates(calc, labelled)
    np.testing.assert_allclose(calc.templates.toarray().T.reshape(R.shape), R, atol=1e-5)
    expected = plain_codes(calc, image, R, largest_match=largest_match(calc, labelled, R))
    np.testing.assert_allclose(calc.transform(image).toarray(), expected, atol=2e-5)


@pytest.mark.parametrize("engine", ["numba", "numpy"])
@pytest.mark.parametrize(
    "variant", [{}, {"neighbours": "other-words", "scaling": "row-sum"}, {"scaling": "matrix-max", "weighting": "one"}]
)
def test_a_training_image_is_left_out_of_its_own_template(rng, variant, engine):
    labelled, new = labelled_grids(rng, "aabccc"), labelled_grids(rng)[3][0]
    calc = fitted_calc(rng, labelled, leave_out=True, engine=engine, **NUMBERS | variant)
    for image, others in ((labelled[4][0], labelled[:4] + labelled[5:]), (new, labelled)):
        expected = plain_codes(calc, image, plain_templates(calc, others))
        np.testing.assert_allclose(calc.transform(image).toarray(), expected, atol=2e-5)
    lone, R = labelled[2][0], plain_templates(calc, labelled)
    R[1] = 0
    np.testing.assert_allclose(calc.transform(lone).toarray(), plain_codes(calc, lone, R), atol=2e-5)


def test_leaving_out_keeps_the_columns_weights(rng):
    labelled = labelled_grids(rng)
    calc = fitted_calc(rng, labelled, leave_out=True, temperature=2.0, **NUMBERS)
    unweighted = replace(calc, temperature=None)
    weights = plain_templates(calc, labelled).sum(axis=(0, 1)) / plain_templates(unweighted, labelled).sum(axis=(0, 1))
    expected = plain_codes(calc, labelled[0][0], plain_templates(unweighted, labelled[1:]) * weights)
    np.testing.assert_allclose(calc.transform(labelled[0][0]).toarray(), expected, atol=2e-5)


@pytest.mark.parametrize("variant", [{}, {"mixed": True, "closeness": "linear"}, {"closeness": "relative"}])
def test_the_control_has_the_same_words_and_mean_penalty_and_no_context(rng, variant):
    labelled = [(grid_of(unit_rows(rng, 15, 6, True), 3, 5), label) for label in "aabccc"]  # small, so all are sampled
    calc, control = (fitted_calc(rng, labelled, control=flag, **NUMBERS | variant) for flag in (False, True))
    np.testing.assert_array_equal(control.arrays["codebook"], calc.arrays["codebook"])

    X, B = np.vstack([image.values for image, _ in labelled]), calc.arrays["codebook"]
    distances = np.linalg.norm(X[:, None] - B, axis=2)
    near = np.argsort(distances)[:, :4]
    d = np.exp(np.take_along_axis(distances, near, axis=1) / 0.5)
    d /= d.max(axis=1, keepdims=True)
    strengths = plain_templates(calc, labelled)[:, near[:, :1], near] / 0.6
    g = 1 + strengths if calc.closeness == "linear" else np.exp(strengths)
    g /= g.max(axis=2, keepdims=True) if calc.closeness == "relative" else 1

    def penalties(g):
        return 0.4 * (0.7 * d + 0.3 / g) ** 2 if calc.mixed else 0.4 * (0.7 * d**2 + 0.3 / g**2)

    flat = penalties(control.arrays["flat_closeness"])
    assert flat.mean() == pytest.approx(penalties(g).mean(), rel=1e-5)
    shifted = B[near] - X[:, None]
    expected = np.linalg.inv(shifted @ shifted.transpose(0, 2, 1) + flat[..., None] * np.eye(4)).sum(axis=2)
    codes = control.transform(grid_of(X, 9, 10)).toarray()  # all the images' patches, laid out in another way
    np.testing.assert_allclose(np.take_along_axis(codes, near, axis=1), expected / expected.sum(axis=1)[:, None])


def test_the_unnormalised_entropy_removes_a_light_column_that_the_normalised_one_treats_as_a_faint_one():
    light, faint, pure = [0.5] * 4, [1 / 64] * 4, [1, 0, 0, 0]
    total = 3 * np.array([light, faint, pure]).T
    # H is 4 (1 / 2) ln 2 for the light column, and 4 (1 / 64) 6 ln 2 for the faint one, which is 3 / 16 as much.
    weights = partial(variants.column_weights, total, stretch=False, n_classes=3)
    np.testing.assert_allclose(weights(1, entropy="unnormalised"), [0, 13 / 16, 1])
    np.testing.assert_allclose(weights(0.5, entropy="unnormalised"), [0, (13 / 16) ** 2, 1])
    np.testing.assert_allclose(weights(1), [1 / 4, 1 / 4, 1])


@pytest.mark.parametrize("engine", ["numba", "numpy"])
def test_the_unnormalised_entropy_agrees_with_scipys(rng, engine):
    labelled = labelled_grids(rng, "aabccc")
    before = fitted_calc(rng, labelled, engine=engine)
    after = replace(before, entropy="unnormalised", temperature=1.0).relearn(labelled)
    R, reweighted = (each.templates.toarray().T.reshape(3, 12, 12) for each in (before, after))
    # A column with the sum m and the distribution p has the unnormalised entropy m (H(p) - log m).
    sums = R.mean(axis=0).sum(axis=0)
    H = sums * (stats.entropy(R.mean(axis=0)) - np.log(sums))
    np.testing.assert_allclose(reweighted, R * (1 - H / H.max()), atol=1e-6)


def test_no_temperature_means_no_reweighting_with_either_entropy(rng):
    labelled = labelled_grids(rng)
    normalised = fitted_calc(rng, labelled)
    unnormalised = replace(normalised, entropy="unnormalised").relearn(labelled)
    np.testing.assert_array_equal(unnormalised.arrays["strengths"], normalised.arrays["strengths"])


@pytest.mark.parametrize(("words", "coder", "array"), [("k-means", dx.VQ, "codebook"), ("sparse", dx.SC, "dictionary")])
def test_the_words_are_those_that_the_named_coder_learns(rng, words, coder, array):
    labelled = labelled_grids(rng)
    samples = np.vstack([image.values for image, _ in labelled])
    expected = coder(n_atoms=12).fit(samples, random_state=3).arrays[array]
    for control in (False, True):
        calc = dx.CALC(n_atoms=12, k=4, words=words, control=control).fit(samples, labelled, random_state=3)
        np.testing.assert_array_equal(calc.arrays["codebook"], expected)


def test_shuffled_templates_hold_the_same_images_in_other_classes(rng):
    labelled = labelled_grids(rng, "abcde")
    true, shuffled = (fitted_calc(rng, labelled, shuffled=flag).templates.toarray().T for flag in (False, True))
    assert sorted(true.tolist()) == sorted(shuffled.tolist()) and not np.array_equal(true, shuffled)


def test_the_control_has_the_words_that_algorithm_2_gives_the_method(rng):
    labelled = labelled_grids(rng)
    calc, control = (fitted_calc(rng, labelled, control=flag, refine=True, **NUMBERS) for flag in (False, True))
    np.testing.assert_array_equal(control.arrays["codebook"], calc.arrays["codebook"])


def test_scaling_w_by_the_image_or_by_the_training_set_gives_one_signature(rng):
    labelled = labelled_grids(rng)
    by_training = fitted_calc(rng, labelled, weighting="training")
    by_image, by_class = (
        replace(by_training, weighting=name).with_arrays(by_training.arrays) for name in ("image", "class")
    )

    def largest_w(calc, image):
        return calc.weights(image, labels_and_context(calc, image)[0]).max()

    image = min((image for image, _ in labelled), key=partial(largest_w, by_training))
    assert largest_w(by_training, image) < 0.99 * largest_w(by_image, image)
    np.testing.assert_allclose(by_training.encode(image), by_image.encode(image), atol=1e-5)
    assert not np.allclose(by_class.encode(image), by_image.encode(image), atol=1e-3)


@pytest.mark.parametrize(
    "more",
    [{"leave_out": True, "weighting": "training"}, {"control": True}, {"stretch": True}, {"entropy": "unnormalised"}],
)
def test_templates_with_no_pairs_at_all_give_finite_codes(rng, more):
    labelled = labelled_grids(rng)
    calc = fitted_calc(rng, labelled, radius=0, neighbours="other-patches", temperature=1.0, **more)
    assert np.isfinite(calc.encode(labelled[0][0])).all()


@pytest.mark.parametrize(
    "name",
    ["words", "entropy", "neighbours", "scaling", "closeness", "stretch", "mixed", "leave_out", "control", "shuffled"],
)
def test_an_unknown_variant_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name):
        dx.CALC(**{name: "other"})


@pytest.mark.parametrize("more", [{"leave_out": True, "weighting": "training", "refine": True}, {"control": True}])
def test_the_numpy_engine_runs_no_kernel(rng, monkeypatch, more):
    from numba.core.dispatcher import Dispatcher

    from decompext import pooling
    from decompext.coding import atoms, codebook, llc
    from decompext.coding.calc import _kernel

    for module in (_kernel, atoms, codebook, llc, pooling):
        for name, value in vars(module).items():
            if isinstance(value, Dispatcher):
                monkeypatch.setattr(module, name, None)
    labelled = labelled_grids(rng)
    calc, image = fitted_calc(rng, labelled, engine="numpy", **more), labelled[0][0]
    assert calc.evidence(image, np.ones(calc.length)).sum() == pytest.approx(calc.encode(image).sum())
    with pytest.raises(TypeError, match="not callable"):
        calc.transform(image, engine="numba")


@pytest.mark.parametrize("step", ["context_numpy", "count_pairs_numpy", "templates_numpy", "calc_numpy"])
@pytest.mark.parametrize("more", [{}, {"leave_out": True, "mixed": True, "weighting": "word"}, {"control": True}])
def test_the_numpy_engine_runs_algorithm_1(rng, step, more):
    called = set()
    labelled = labelled_grids(rng, "ab")
    before = sys.getprofile()
    sys.setprofile(lambda frame, event, argument: called.add(frame.f_code))
    try:
        fitted_calc(rng, labelled, engine="numpy", **more).encode(labelled[0][0])
    finally:
        sys.setprofile(before)
    assert getattr(algorithm1, step).__code__ in called


@pytest.mark.parametrize(
    "more", [{"control": True}, {"control": True, "closeness": "relative"}, {"lam": 0}, {"leave_out": True}]
)
def test_both_engines_learn_the_same_arrays_and_give_the_same_signature(rng, more):
    labelled = labelled_grids(rng)
    fast = fitted_calc(rng, labelled, temperature=1.0, stretch=True, **NUMBERS | more)
    plain = replace(fast, engine="numpy")
    plain = plain.relearn([(plain.prepare(image), label) for image, label in labelled])
    assert plain.arrays.keys() == fast.arrays.keys() and plain.preparation_key != fast.preparation_key
    for name, array in fast.arrays.items():
        np.testing.assert_allclose(plain.arrays[name], array, atol=1e-5, strict=True)
    image = labelled[0][0]
    np.testing.assert_allclose(plain.encode(image), fast.encode(image), atol=2e-5)
    with pytest.raises(ValueError, match="needs the descriptors themselves"):
        plain.transform(fast.prepare(image))
