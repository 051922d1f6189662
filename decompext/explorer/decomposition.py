"""Four views of TV-L1: one solve, the solver's steps, the six scales, and its difference from ROF."""

from functools import lru_cache
from typing import Any

import numpy as np

from .._validation import Array
from ..decomposition.hierarchy import Decomposition, decompose
from ..decomposition.operators import divergence, energy, gradient, lower_bound, prox_data, prox_dual
from ..decomposition.tvl1 import rof, tvl1
from ..images.reading import read_image
from ..plotting.style import BLUE, ORANGE
from .drawing import chart, grey, visible_gain
from .sources import Source
from .view import Choice, Picture, Scene, Slider, View

_TOL = 0.01  # ten times the library's default, which looks the same and answers sooner
_STEPS, _STEPPING_SIZE, _STEPPING_LAM = 200, 128, 0.5
_SIGNS = {"corrected (+)": "+", "as the paper prints it (-)": "-"}


def show_solve(source: Source, lam: float) -> Scene:
    solved = tvl1(source.pixels, lam, tol=_TOL)
    return Scene(
        f"Discs narrower than about {4 / lam:.0f} pixels go to the texture, and so do bars narrower than about "
        f"{2 / lam:.0f}. The solve took {solved.n_iter} steps.",
        [
            Picture("image", grey(source.pixels), "The image, f."),
            Picture("structure", grey(solved.structure), "The structure, u."),
            Picture("texture", grey(0.5 + solved.texture), "The texture, f - u. Mid-grey is zero."),
        ],
        source.code() + f"solved = dx.tvl1(image, lam={lam}, tol={_TOL})\n"
        "structure, texture = solved.structure, solved.texture",
        {"structure": solved.structure, "texture": solved.texture},
    )


SOLVE = View(
    name="solve",
    title="One solve",
    introduction="The TV-L1 model splits an image into a structure, which holds the large shapes, and a texture, "
    "which holds the rest. One number, lam (λ), sets the size that divides them.",
    equations=(r"u = \arg\min_u\ \sum |\nabla u| + \lambda \sum |u - f|",),
    symbols="The first sum charges for every edge that the structure u keeps. The second charges for everything that "
    "it leaves out of the image f (Fang, Eq. 9).",
    suggestions=(
        "Lower lam slowly. Shapes leave the structure in order of their size, and the edges that stay are not blurred.",
        "On the cameraman, the tripod's legs leave long before the coat, although they are just as dark. Size "
        "decides, and contrast does not.",
        "The coins are about 40 pixels wide. Predict the lam at which they leave, and then try it.",
    ),
    lesson=1,
    show=show_solve,
    controls={"lam": Slider("lam", 0.06, 2.0, 0.02, 0.4)},
    saves=("structure", "texture"),
)


@lru_cache(maxsize=2)
def _iterates(source: Source, sign: str, tau: float) -> tuple[list[Array], Array]:
    """u after each step, from step 0, and each step's energy and lower bound."""
    f, lam = read_image(source.pixels, max_size=_STEPPING_SIZE).pixels, _STEPPING_LAM
    u, xi, sigma = f, np.zeros((2, *f.shape), f.dtype), 0.124 / tau
    structures, measures = [], []
    for _ in range(_STEPS + 1):
        structures.append(u)
        measures.append((energy(u, f, lam), lower_bound(xi, f, lam)))
        before, u = u, prox_data(u + (tau if sign == "+" else -tau) * divergence(xi), f, tau, lam)
        xi = prox_dual(xi + sigma * gradient(2 * u - before))
    return structures, np.array(measures)


def show_steps(source: Source, step: int, sign: str, tau: str) -> Scene:
    structures, measures = _iterates(source, _SIGNS[sign], float(tau))
    reached, bound = measures[step]
    gaps = 1 - measures[:, 1] / np.maximum(measures[:, 0], 1e-12)

    def draw_energy(axes: Any) -> None:
        for column, (label, colour) in enumerate({"energy": BLUE, "lower bound": ORANGE}.items()):
            axes.plot(measures[:, column], color=colour, label=label)
            axes.plot(step, measures[step, column], "o", color=colour)
        axes.set(xlabel="step", ylim=(0, None))
        axes.legend(loc="lower right")

    def draw_gap(axes: Any) -> None:
        axes.semilogy(gaps, "-o", color="black", markevery=[step])
        axes.set(xlabel="step", ylim=(3e-4, 10))
        axes.set_yticks([1e-3, 1e-2, 0.1, 1], ["0.1%", "1%", "10%", "100%"])

    verdict = f"No structure has less than {max(bound, 0):,.0f}, so the gap is {gaps[step]:.1%}."
    if bound <= 0:
        verdict = "The lower bound is not above zero, so it proves nothing."
    return Scene(
        f"After {step} steps the energy is {reached:,.0f}; it began at {measures[0, 0]:,.0f}. {verdict}",
        [
            Picture("iterate", grey(structures[step]), f"The structure u after {step} steps."),
            Picture("energy", chart(draw_energy), "The optimum lies between the energy and the lower bound."),
            Picture("gap", chart(draw_gap), "The gap between the two, as a share of the energy."),
        ],
        source.code(
            "import numpy as np",
            "from decompext.decomposition.operators import divergence, gradient, prox_data, prox_dual",
        )
        + f"f, lam, tau = dx.load_image(image, max_size={_STEPPING_SIZE}), {_STEPPING_LAM}, {tau}\n"
        "u, xi, sigma = f, np.zeros((2, *f.shape), f.dtype), 0.124 / tau\n"
        f"for _ in range({step}):\n"
        f"    before, u = u, prox_data(u {_SIGNS[sign]} tau * divergence(xi), f, tau, lam)\n"
        "    xi = prox_dual(xi + sigma * gradient(2 * u - before))",
        {"u": structures[step]},
    )


STEPS = View(
    name="steps",
    title="The solver's steps",
    introduction="The primal-dual hybrid gradient method (PDHG) finds the structure. It takes turns between the "
    f"structure u and a field of arrows ξ. Here it runs on a small copy of the image, with lam at {_STEPPING_LAM}.",
    equations=(
        r"u^{+} = \mathrm{shrink}\,(u + \tau\ \mathrm{div}\ \xi)",
        r"\xi^{+} = \mathrm{project}\,(\xi + \sigma\, \nabla (2 u^{+} - u))",
    ),
    symbols="The first step ends by shrinking u toward the image. The second ends by cutting each arrow back to a "
    "length of 1. The product of the two step sizes stays just under 1/8 (Fang, Eq. 11 and 12, corrected).",
    suggestions=(
        "Press the play button under the slider. The picture settles long before the gap proves that it has.",
        "Switch to the sign that the paper prints before div. The structure then climbs the energy, without end.",
        "Try a much smaller and a much larger step size. Both are slower, which is why the library adapts it.",
    ),
    lesson=2,
    show=show_steps,
    controls={
        "step": Slider("Steps taken", 0, _STEPS, 2, 20, plays=True),
        "sign": Choice("The sign before div", tuple(_SIGNS)),
        "tau": Choice("The step size, tau", ("0.03", "0.003", "0.3")),
    },
)


@lru_cache(maxsize=2)
def layers_of(source: Source) -> Decomposition:
    return decompose(source.pixels)


def show_scales(source: Source, scale: int) -> Scene:
    layers = layers_of(source)
    structure, texture, lam = layers.structures[scale - 1], layers.textures[scale - 1], layers.lambdas[scale - 1]
    band = Picture("band", grey(structure), "What this scale takes out of the image.")
    if scale > 1:
        taken = structure - layers.structures[scale - 2]
        caption = f"What this scale takes out of texture {scale - 1}, at a gain of {visible_gain(taken)}."
        band = Picture("band", grey(0.5 + visible_gain(taken) * taken), caption)
    gain = visible_gain(texture)
    return Scene(
        f"Scale {scale} has a lam of {lam:g}, and leaves discs narrower than about {4 / lam:.2g} pixels in the "
        f"texture. The texture's standard deviation is {texture.std():.3f}; the image's is {source.pixels.std():.3f}.",
        [
            band,
            Picture("structure", grey(structure), f"Structure {scale}: all that has been taken out so far."),
            Picture("texture", grey(0.5 + gain * texture), f"Texture {scale}: what is left, at a gain of {gain}."),
        ],
        source.code() + "layers = dx.decompose(image)\n"
        f"structure, texture = layers.structures[{scale - 1}], layers.textures[{scale - 1}]",
        {"structure": structure, "texture": texture},
    )


SCALES = View(
    name="scales",
    title="The six scales",
    introduction="Fang solves TV-L1 six times. Each solve doubles lam and works on the texture that the last one left, "
    "so it takes out the shapes of about half the size.",
    equations=(r"v_{k-1} = u_k + v_k, \qquad v_0 = f", r"\lambda_k = 0.1 \times 2^{k-1}"),
    symbols="Texture k is v at scale k. Structure k is the sum of the u's so far, so the two add up to the image f "
    "(Fang, Eq. 3 to 6).",
    suggestions=(
        "Walk through the scales, and find the one at which you first recognise the picture from its structure.",
        "Watch the gain, which is how many times a layer's contrast is raised to show it. The last texture is nearly "
        "empty, which is why there is no seventh scale.",
    ),
    lesson=3,
    show=show_scales,
    controls={"scale": Slider("Scale", 1, 6, 1, 3)},
    saves=("structure", "texture"),
)


def show_models(source: Source, lam: float, rof_lam: float) -> Scene:
    by_tvl1 = tvl1(source.pixels, lam, tol=_TOL)
    by_rof = rof(source.pixels, rof_lam, tol=_TOL)
    difference = by_rof.structure - by_tvl1.structure
    return Scene(
        f"TV-L1 removes discs narrower than about {4 / lam:.0f} pixels, whatever their contrast. ROF takes about "
        f"{lam / rof_lam:.2g} from the contrast of a disc of that size, so a faint one goes and a strong one stays.",
        [
            Picture("image", grey(source.pixels), "The image, f."),
            Picture("tvl1-structure", grey(by_tvl1.structure), "TV-L1's structure."),
            Picture("tvl1-texture", grey(0.5 + by_tvl1.texture), "TV-L1's texture. Mid-grey is zero."),
            Picture("difference", grey(0.5 + difference), "ROF's structure less TV-L1's. Mid-grey is zero."),
            Picture("rof-structure", grey(by_rof.structure), "ROF's structure."),
            Picture("rof-texture", grey(0.5 + by_rof.texture), "ROF's texture. Mid-grey is zero."),
        ],
        source.code() + f"by_tvl1 = dx.tvl1(image, lam={lam}, tol={_TOL}).structure\n"
        f"by_rof = dx.rof(image, lam={rof_lam}, tol={_TOL}).structure",
        {"by_tvl1": by_tvl1.structure, "by_rof": by_rof.structure},
    )


MODELS = View(
    name="models",
    title="TV-L1 against ROF",
    introduction="The older model of Rudin, Osher and Fatemi (ROF) charges for the square of the texture. Fang prefers "
    "TV-L1, which divides shapes by their size alone.",
    equations=(
        r"\mathrm{TV{-}L1:}\ \sum |\nabla u| + \lambda \sum |u - f|",
        r"\mathrm{ROF:}\ \sum |\nabla u| + \frac{\lambda}{2} \sum (u - f)^2",
    ),
    symbols="Each model's structure u minimises its energy, for the image f. Only the second sum differs.",
    suggestions=(
        "On the cameraman, compare the tripod and the towers. ROF keeps a trace of the dark tripod, "
        "and loses the faint towers.",
        "Look for large shapes in each texture. ROF takes a little contrast from every one of them.",
    ),
    lesson=1,
    show=show_models,
    controls={"lam": Slider("TV-L1's lam", 0.06, 2.0, 0.02, 0.3), "rof_lam": Slider("ROF's lam", 0.5, 20.0, 0.5, 2.0)},
)
