# %% [markdown]
# # 4. SIFT and LBP
#
# A descriptor sums up a patch in numbers that change little when the patch shifts or dims. SIFT sorts each
# pixel's gradient into 8 directions.

# %%
import matplotlib.pyplot as plt
import numpy as np
import skimage.data

import decompext as dx
from decompext.descriptors.lbp import patterns, uniform_bins
from decompext.descriptors.sift import cell_weights, normalise, orientation_maps

patch = skimage.data.camera()[110:174:2, 230:294:2] / 255
maps = orientation_maps(patch, "derivative")
figure, grid = plt.subplots(1, 9, figsize=(12, 1.7), layout="constrained")
grid[0].imshow(patch, cmap="gray")
for t, axes in enumerate(grid[1:]):
    axes.imshow(maps[t], cmap="gray_r", vmax=maps.max())
    axes.set_title(f"{45 * t} degrees")
plt.setp(grid, xticks=[], yticks=[])
plt.show()

# %% [markdown]
# It then adds each map up over 4 x 4 overlapping cells, and normalises. Those two lines are all that the compiled
# version does.

# %%
weights = cell_weights(32)
sift = normalise(np.einsum("tij,yi,xj->yxt", maps, weights, weights).reshape(1, 128), floor=1)
print("largest difference from the kernel:", np.abs(sift - dx.dense_sift(patch, patch_size=32).values).max())

row, column, t = np.indices((4, 4, 8)).reshape(3, -1)
figure, axes = plt.subplots(figsize=(3.5, 3.5))
axes.imshow(patch, cmap="gray")
arrows = sift[0] * np.cos(t * np.pi / 4), sift[0] * np.sin(t * np.pi / 4)
axes.quiver(8 * column + 3.5, 8 * row + 3.5, *arrows, angles="xy", color="#E69F00", scale=2)
axes.axis("off")
plt.show()

# %% [markdown]
# LBP ignores how strong an edge is. It asks only which of a pixel's 8 neighbours are brighter, and counts the
# answers. That suits textures.

# %%
figure, grid = plt.subplots(2, 2, figsize=(9, 4), width_ratios=[1, 3.5], layout="constrained")
for (left, right), name in zip(grid, ("brick", "grass"), strict=True):
    image = getattr(skimage.data, name)()[:96, :96] / 255
    left.imshow(image, cmap="gray")
    left.axis("off")
    right.bar(range(59), np.bincount(uniform_bins()[patterns(image, 0.002)].ravel(), minlength=59))
    right.set(xlabel="pattern (the last bin holds all irregular ones)", ylabel=f"pixels of {name}")
plt.show()

# %% [markdown]
# ## Exercises
#
# **1.** Change the patch so that SIFT notices and LBP does not. (LBP sees only the order of the grey levels.)

# %%
changed = patch  # your answer

lbps = [dx.dense_lbp(image, patch_size=32, dead_zone=0).values for image in (patch, changed)]
moved = np.linalg.norm(dx.dense_sift(changed, patch_size=32).values - sift)
print("right" if moved > 0.1 and np.allclose(*lbps) else "not yet")

# %% [markdown]
# **2.** Inverting the patch reverses every gradient. By how many places do SIFT's 8 directions roll?

# %%
places = 0  # your answer

inverted = dx.dense_sift(1 - patch, patch_size=32).values.reshape(16, 8)
print("right" if np.allclose(np.roll(sift.reshape(16, 8), places, axis=1), inverted) else "not yet")
