# %% [markdown]
# # 7. Learning kernel weights
#
# Each channel gives a kernel, and Fang mixes them. The mixture M is good if ridge regression on it can fit the
# class vectors z cheaply, that is, if $J = \sum_j z_j^T M^{-1} z_j$ is small. Here one channel sees only class 0,
# one only class 1, and one nothing.

# %%
import matplotlib.pyplot as plt
import numpy as np

import decompext as dx
from decompext.learning.mkl import centred

rng = np.random.default_rng(0)
y = np.repeat([0, 1, 2], [20, 12, 16])
features = [rng.standard_normal((len(y), 30)) + 1.5 * (y == seen)[:, None] for seen in (0, 1, None)]
grams = [X @ X.T for X in features]
steps = []
learned = dx.learn_kernel_weights(grams, y, engine="numpy", callback=lambda number, shares: steps.append(shares))

figure, grid = plt.subplots(1, 4, figsize=(11, 2.9), layout="constrained")
for axes, gram, share in zip(grid, [*grams, np.tensordot(learned.scales, grams, 1)], [*learned.shares, 1], strict=True):
    axes.imshow(centred(gram), cmap="PuOr_r", vmin=-40, vmax=40)
    axes.set(title="the mixture" if share == 1 else f"share {share:.2f}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# J is convex in the weights. Each round measures J and its slope at one mixture, which adds a plane that lies
# below J everywhere. A linear program finds the lowest point above all the planes, and that is a bound.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3), layout="constrained")
left.plot(learned.history, label=["best J", "bound"])
left.set(xlabel="round", ylabel="J", ylim=(0, 2 * learned.objective))
right.plot(steps, label=["identity", "sees class 0", "sees class 1", "noise"])
right.set(xlabel="round", ylabel="share")
left.legend()
right.legend()
plt.show()

# %% [markdown]
# ## Exercises
#
# **1.** Multiply the first kernel by 100. Which of `"weights"` and `"shares"` stays as it was?

# %%
unchanged = "weights"  # your answer

rescaled = dx.learn_kernel_weights([100 * grams[0], *grams[1:]], y)
print("right" if np.allclose(getattr(rescaled, unchanged), getattr(learned, unchanged), atol=0.02) else "not yet")

# %% [markdown]
# **2.** Choose weights by hand that come within 5% of the optimum.

# %%
weights = [0, 0, 1]  # your answer

gap = dx.kernel_weights_gap(grams, y, weights)
print("right" if gap < 0.05 else "not yet", f"{gap:.1%}")
