# %% [markdown]
# # 1. What lam does
#
# TV-L1 splits an image $f$ into a structure $u$ and a texture $f - u$ by minimising
#
# $$ \sum |\nabla u| + \lambda \sum |u - f| $$
#
# Take a disc of radius $r$ and contrast $c$. Keeping it costs its edge, $2 \pi r c$. Removing it costs its area,
# $\lambda \pi r^2 c$. The contrast cancels, so the disc stays if $\lambda > 2 / r$, however faint it is.

# %%
import matplotlib.pyplot as plt
import numpy as np
import skimage.data

import decompext as dx

y, x = np.mgrid[:48, :120]
radii = {15: 3, 45: 6, 90: 12}  # by column
discs = sum((np.hypot(y - 24, x - column) <= radius) * 0.8 for column, radius in radii.items())

figure, grid = plt.subplots(1, 4, figsize=(11, 1.6), layout="constrained")
for axes, lam in zip(grid, (0.1, 0.25, 0.5, 1.0), strict=True):
    axes.imshow(dx.tvl1(discs, lam).structure, cmap="gray", vmin=0, vmax=1)
    axes.set(title=f"structure at lam = {lam}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# A photograph holds shapes of every size. As lam grows, the solver buys edges to pay less for the texture.

# %%
image = skimage.data.camera()[::4, ::4] / 255
figure, grid = plt.subplots(2, 3, figsize=(8, 5.6), layout="constrained")
for (above, below), lam in zip(grid.T, (0.2, 0.6, 1.5), strict=True):
    solved = dx.tvl1(image, lam)
    fidelity = lam * np.abs(solved.texture).sum()
    above.imshow(solved.structure, cmap="gray", vmin=0, vmax=1)
    below.imshow(solved.texture, cmap="gray", vmin=-0.3, vmax=0.3)
    above.set(title=f"lam = {lam}: edges cost {solved.energy - fidelity:.0f}", xticks=[], yticks=[])
    below.set(title=f"the texture costs {fidelity:.0f}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# ## Exercises
#
# Change each answer until its check passes.
#
# **1.** Find a lam that keeps the largest disc and removes the other two.

# %%
lam = 2.0  # your answer

kept = dx.tvl1(discs, lam).structure[24, list(radii)] > 0.4
print("right" if kept.tolist() == [False, False, True] else "not yet", kept)

# %% [markdown]
# **2.** A square of side $s$ has an edge of $4 s$. Below what lam would it rather go than stay whole?

# %%
side = 10
lam = 1.0  # your answer

print("right" if np.isclose(lam * side**2, 4 * side) else "not yet")
