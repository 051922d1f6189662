# %% [markdown]
# # 2. PDHG, step by step
#
# The length of a vector is its largest product with a vector $\xi$ no longer than 1. So TV-L1 is a game in which
# $u$ lowers $\langle \nabla u, \xi \rangle + \lambda |u - f|$ and $\xi$ raises it. They take turns:
#
# 1. $u$ moves along $\mathrm{div}\,\xi$, and is shrunk back toward $f$.
# 2. $\xi$ moves along the gradient of where $u$ is heading, and is cut back to length 1.

# %%
import matplotlib.pyplot as plt
import numpy as np
import skimage.data
from matplotlib.animation import FuncAnimation

from decompext.decomposition.operators import divergence, energy, gradient, lower_bound, prox_data, prox_dual

f, lam = skimage.data.camera()[40:296:4, 130:386:4] / 255, 0.5


def solve(tau=0.03, sign=1, n_steps=300):
    u, xi, sigma, states = f, np.zeros((2, *f.shape)), 0.124 / tau, []
    for _ in range(n_steps):
        before, u = u, prox_data(u + sign * tau * divergence(xi), f, tau, lam)
        xi = prox_dual(xi + sigma * gradient(2 * u - before))
        states.append((u, xi))
    return states


states = solve()

# %% [markdown]
# Every $\xi$ proves a lower bound on the energy, so the gap between the two curves says when to stop.

# %%
energies = np.array([(energy(u, f, lam), lower_bound(xi, f, lam)) for u, xi in states])
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
structure = left.imshow(f, cmap="gray", vmin=0, vmax=1)
pressure = middle.imshow(0 * f, cmap="PuOr", vmin=-lam, vmax=lam)
left.set(title="u", xticks=[], yticks=[])
middle.set(title="div xi, from -lam to lam", xticks=[], yticks=[])
right.semilogx(np.arange(1, len(states) + 1), energies, label=["energy", "lower bound"])
right.set(xlabel="step", ylim=(0, energies.max()))
right.legend()
cursor = right.axvline(1, color="grey")


def frame(step):
    structure.set_data(states[step][0])
    pressure.set_data(divergence(states[step][1]))
    cursor.set_xdata([step + 1])


FuncAnimation(figure, frame, np.unique(np.geomspace(1, 299, 16).astype(int))).save("pdhg.gif", "pillow", fps=3, dpi=80)
plt.close(figure)

# %% [markdown]
# ![The structure, the dual field and the gap, step by step](pdhg.gif)
#
# A pixel leaves $f$ only where $|\mathrm{div}\,\xi|$ reaches lam. The paper's Eq. 11 has a minus sign in the first
# move, which makes $u$ climb:

# %%
for name, sign in (("as printed", -1), ("corrected", 1)):
    print(f"{name}: energy {energy(solve(sign=sign)[-1][0], f, lam):,.1f}")

# %% [markdown]
# ## Exercises
#
# **1.** Only the product of the two steps is limited, but their ratio sets the speed. Find a tau that closes the gap
# to 3% in 200 steps.

# %%
tau = 1.0  # your answer

u, xi = solve(tau, n_steps=200)[-1]
gap = 1 - lower_bound(xi, f, lam) / energy(u, f, lam)
print("right" if gap < 0.03 else "not yet", f"{gap:.1%}")

# %% [markdown]
# **2.** Write the shrinkage: move `x` toward 0 by `amount`, but not past it.


# %%
def shrink(x, amount):
    return x  # your answer


x = np.linspace(-1, 1, 9)
print("right" if np.allclose(shrink(x, 0.3), prox_data(x, 0, 0.3, 1)) else "not yet")
