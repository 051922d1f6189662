# %% [markdown]
# # 3. The hierarchy
#
# Fang solves TV-L1 six times. Each solve doubles lam and works on the texture that the last one left, so it
# takes out the shapes of about half the size. The whole algorithm is this loop.

# %%
import matplotlib.pyplot as plt
import numpy as np
import skimage.data

import decompext as dx

image = skimage.data.coins()[::3, ::3] / 255
texture, bands, textures = image, [], []
for lam in 0.1 * 2.0 ** np.arange(6):
    solved = dx.tvl1(texture, lam)
    texture = solved.texture
    bands.append(solved.structure)
    textures.append(texture)

figure, grid = plt.subplots(3, 6, figsize=(12, 5.4), layout="constrained")
for k, column in enumerate(grid.T):
    layers = {"band": bands[k], "structure": image - textures[k], "texture": textures[k]}
    for axes, (name, layer) in zip(column, layers.items(), strict=True):
        axes.imshow(layer, cmap="gray")
        axes.set(title=f"{name} {k + 1}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# A structure is the sum of the bands so far, and it is the structures and textures that get described. Each panel
# above is stretched, which hides how quickly the textures fade. That is why SIFT learns a contrast floor for each.

# %%
layers = dx.decompose(image)
for lam, texture in zip(layers.lambdas, layers.textures, strict=True):
    print(f"lam {lam:.1f}: RMS {texture.std():.4f}, {np.mean(np.abs(texture) > 1e-3):.0%} of the pixels")

# %% [markdown]
# ## Exercises
#
# **1.** The coins have a radius of about 8 pixels. Which band takes the most of them? (Lesson 1 has the rule.)

# %%
k = 6  # your answer

print("right" if k == 2 + np.argmax([band.std() for band in bands[1:]]) else "not yet")

# %% [markdown]
# **2.** A lone bright pixel is the shape with the most edge for its area. Find its total variation, from forward
# differences. Above that lam nothing goes to the texture, which is why six scales are enough.

# %%
lam = 4.0  # your answer

spike = np.pad([[1.0]], 3)
below, above = (dx.tvl1(spike, factor * lam, tol=1e-6).texture.max() for factor in (0.98, 1.02))
print("right" if below > 0.5 > above else "not yet")
