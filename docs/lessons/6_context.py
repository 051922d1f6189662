# %% [markdown]
# # 6. Context and ambiguity
#
# The same patch can mean different things. CALC's idea is to let a patch's neighbours settle it. Here two classes
# use the same three words equally often. In one, words 0 and 1 lie side by side; in the other, words 0 and 2.

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

import decompext as dx

words = np.eye(3)


def picture(row):
    """An image, given as the word at each place of an 8-pixel grid."""
    grid = np.tile(row, (4, 1))
    centers = 8.0 * np.argwhere(np.ones(grid.shape)) + 4
    return dx.Descriptors(0.4 * words[grid.ravel()] + 0.2, centers, grid.shape, (32, 8 * len(row)))


rows = {"A": [0, 1] * 4 + [2] * 4, "B": [0, 2] * 4 + [1] * 4}
calc = dx.CALC(n_atoms=3, k=3, radius=8, lam=1, sigma_c=0.5)
calc = calc.with_arrays(calc.count_templates(words, [(picture(row), name) for name, row in rows.items()]))

figure, grid = plt.subplots(1, 2, figsize=(7, 3), layout="constrained")
for axes, name, template in zip(grid, rows, calc.templates.toarray().T, strict=True):
    drawn = axes.imshow(template.reshape(3, 3), cmap="cividis", vmin=0, vmax=1)
    axes.set(title=f"template of {name}", xlabel="neighbour", ylabel="word", xticks=range(3), yticks=range(3))
figure.colorbar(drawn, label="how often")
plt.show()

# %% [markdown]
# Context acts twice. A class's template eases the penalty on the words that it often sees beside this one, and w
# scales the class's code by how well the real neighbours match. Each word then keeps its largest code over the
# classes. Below is one descriptor, of word 0, among different neighbours.

# %%
PLACE = 6  # second row, second column


def code_among(neighbour, coder):
    return coder.transform(picture([neighbour, 0, neighbour, 0, neighbour])).toarray()[PLACE]


control = replace(calc, alpha=1, beta=0, weighting="one")
for name, coder in {"without context": control, "CALC": calc}.items():
    print(f"{name:>16}: among 1s {code_among(1, coder).round(2)}, among 2s {code_among(2, coder).round(2)}")

# %% [markdown]
# So the mechanism works where it is needed. On Caltech-101 we could not find a setting at which it beats the same
# coder without context: see the replication report.
#
# ## Exercises
#
# **1.** Find a radius at which the templates hold no context at all, and are the identity.

# %%
radius = 17  # your answer

other = replace(calc, radius=radius)
other = other.with_arrays(other.count_templates(words, [(picture(rows["A"]), "A")]))
print("right" if np.array_equal(other.templates.toarray().reshape(3, 3), np.eye(3)) else "not yet")

# %% [markdown]
# **2.** Keep beta above zero, but change one parameter so that the neighbours no longer affect the code.

# %%
blind = replace(calc)  # your answer

print(
    "right"
    if blind.beta > 0 and blind.radius == 8 and np.allclose(code_among(1, blind), code_among(2, blind))
    else "not yet"
)
