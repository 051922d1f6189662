# %% [markdown]
# # 5. The coders, side by side
#
# A coder writes a descriptor as a few numbers over a codebook. In two dimensions we can watch: here 8 words lie on
# an arc, and a descriptor slides along it.

# %%
import matplotlib.pyplot as plt
import numpy as np

import decompext as dx


def on_arc(angles):
    return np.c_[np.cos(angles), np.sin(angles)]


words, angles = on_arc(np.linspace(0, 2.8, 8)), np.linspace(0, 2.8, 300)
X = on_arc(angles)
coders = {
    "VQ": dx.VQ(n_atoms=8),
    "SVQ": dx.SVQ(n_atoms=8, beta=5),
    "SC": dx.SC(n_atoms=8, gamma=0.3),
    "LLC": dx.LLC(n_atoms=8, k=3),
    "penalised LLC": dx.LLC(n_atoms=8, k=3, lam=0.3),
}
arrays = {"codebook": words, "dictionary": words}
codes = {name: coder.with_arrays(arrays).transform(X).toarray() for name, coder in coders.items()}

figure, grid = plt.subplots(2, 5, figsize=(13, 4.6), sharey="row", layout="constrained")
for (above, below), (name, code) in zip(grid.T, codes.items(), strict=True):
    above.plot(*X.T, color="lightgrey", linewidth=4)
    above.plot(*(code @ words).T, ".", markersize=2)
    above.plot(*words.T, "kx")
    above.set(title=f"{name}: error {np.square(X - code @ words).sum(axis=1).mean():.4f}", aspect="equal")
    below.plot(angles, code)
    below.set_xlabel("angle of the descriptor")
grid[0, 0].set_ylabel("reconstructions")
grid[1, 0].set_ylabel("each word's code")
plt.show()

# %% [markdown]
# VQ jumps. SVQ is smooth, but falls inside the arc, and so does SC, whose penalty shrinks its codes. LLC rebuilds
# the descriptor exactly, at the price of negative codes. Its penalty gives up some of that to spread the code over
# the near words, and on real images that matters more than the error does.
#
# ## Exercises
#
# **1.** SC stops coding altogether once gamma is large. Above what gamma is the code of a unit vector always zero?

# %%
gamma = 1.0  # your answer

print(
    "right"
    if dx.lasso(X, words, gamma=1.01 * gamma).nnz == 0 < dx.lasso(X, words, gamma=0.99 * gamma).nnz
    else "not yet"
)

# %% [markdown]
# **2.** Choose lam so that LLC has no negative code, but its error stays under 0.004.

# %%
lam = 0.0  # your answer

code = dx.llc(X, words, k=3, lam=lam).toarray()
print("right" if code.min() >= 0 and np.square(X - code @ words).sum(axis=1).mean() < 0.004 else "not yet")
