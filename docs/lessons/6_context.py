# %% [markdown]
# # 6. Context and ambiguity
#
# The same patch can mean different things: a short edge may be mortar or a blade of grass. Context-aware and
# locality-constrained coding (CALC) lets the patches around it decide. Our copy of the paper has lost its equations,
# so those below are our reconstruction from its prose.
#
# First, each patch $i$ gets a *label* $l_i$, the number of its nearest word. An image becomes a grid of labels.

# %%
import matplotlib.pyplot as plt
import numpy as np
import skimage.data
from scipy.spatial.distance import cdist

import decompext as dx
from decompext.lessons import check

names, M, radius = ("brick", "grass"), 8, 17
photos = {name: getattr(skimage.data, name)() / 255 for name in names}
sift = dx.SIFT(step=8, floor=0.5)
training = {name: sift.describe(photo[:256, :256]) for name, photo in photos.items()}
words = dx.VQ(n_atoms=M, engine="numpy").fit(np.vstack([each.values for each in training.values()])).arrays["codebook"]
labels = {name: cdist(each.values, words).argmin(axis=1) for name, each in training.items()}

figure, grid = plt.subplots(1, 4, figsize=(11, 2.9), layout="constrained")
for (left, right), name in zip(grid.reshape(2, 2), names, strict=True):
    left.imshow(photos[name][:256, :256], cmap="gray")
    drawn = right.imshow(labels[name].reshape(training[name].grid), cmap="Dark2", vmin=-0.5, vmax=M - 0.5)
    left.set(title=name, xticks=[], yticks=[])
    right.set(title="its labels", xticks=[], yticks=[])
figure.colorbar(drawn, label="word")
plt.show()

# %% [markdown]
# Nearly all of the grass falls on one word, but a few of its patches take the same words as the brick's horizontal
# joints. Those patches are ambiguous: only their neighbours tell them apart.
#
# ## Exercise 1: a class's template
#
# The *context* $N(i)$ of a patch is the set of patches whose centres lie within $r$ pixels of its own, itself included
# (Eq. 7). A class's *template* $R$ says how strongly word $b$ occurs around word $a$ in that class (Eq. 8). Count the
# pairs of a patch $i$ with the label $a$ and a patch $j$ in $N(i)$ with the label $b$. Then divide each row by its
# largest count, leaving a row of zeros as it is. What is $R$ when $r$ is less than the distance between patches?

# %% [markdown] tags=["solution"]
# With so small a radius, each patch's context is only itself. The template is then diagonal, and says nothing of
# context.


# %%
def count_template(labels, centers, radius, n_words):
    """R, (n_words, n_words), from one image's labels, (n,), and its patches' centres, (n, 2)."""
    # Solution
    i, j = np.nonzero(cdist(centers, centers) <= radius)
    counts = np.zeros((n_words, n_words))
    np.add.at(counts, (labels[i], labels[j]), 1)
    return counts / np.maximum(counts.max(axis=1, keepdims=True), 1)


count_template = check("count_template", count_template)

# %%
templates = {name: count_template(labels[name], training[name].centers, radius, M) for name in names}
figure, grid = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for axes, name in zip(grid, names, strict=True):
    drawn = axes.imshow(templates[name], cmap="cividis", vmin=0, vmax=1)
    axes.set(title=f"the template of {name}", xlabel="the neighbour's word, b", ylabel="the patch's word, a")
figure.colorbar(drawn, label="R[a, b]")
plt.show()

# %% [markdown]
# ## Exercise 2: how well does a context match?
#
# In a new image we do not know the class, so we try each class $q$ in turn. A patch matches a class well if its
# neighbours are the words that the class's template expects around the patch's own word (Eq. 12):
#
# $$ w_i^q \propto \sum_{j \in N(i)} R^q[l_i, l_j] $$
#
# Write this sum for every patch of an image at once.

# %% [markdown] tags=["solution"]
# Indexing the template with a column of labels and a row of labels gives $R[l_i, l_j]$ for every pair of patches.
# Multiplying by `N` keeps the pairs that are neighbours.


# %%
def match(labels, N, template):
    """Each patch's sum, (n,). N, (n, n), is True where patch j lies in the context of patch i."""
    # Solution
    return (template[labels[:, None], labels] * N).sum(axis=1)


match = check("match", match)

# %% [markdown]
# To get $w$, we divide by the largest sum in the image. The new image below is brick on the left and grass on the
# right, from parts of the photographs that the templates have not seen.

# %%
mosaic = np.hstack([photos[name][300:428, 300:428] for name in names])
new = sift.describe(mosaic)
new_labels, N = cdist(new.values, words).argmin(axis=1), cdist(new.centers, new.centers) <= radius
w = np.array([match(new_labels, N, templates[name]) for name in names])
w /= w.max()

figure, grid = plt.subplots(1, 3, figsize=(11, 2.2), layout="constrained")
grid[0].imshow(mosaic, cmap="gray")
grid[0].set(title="a new image", xticks=[], yticks=[])
for axes, name, weights in zip(grid[1:], names, w, strict=True):
    drawn = axes.imshow(weights.reshape(new.grid), cmap="cividis", vmin=0, vmax=1)
    axes.set(title=f"w for the class {name}", xticks=[], yticks=[])
figure.colorbar(drawn, shrink=0.8)
plt.show()

# %% [markdown]
# Each half matches its own class best. Patches at the border have fewer neighbours, and so a smaller $w$.
#
# ## Exercise 3: the code
#
# CALC changes LLC (lesson 5) in two ways. The code sums to $w$, so a patch in an unlikely context gets a small code.
# And a word is penalised less if the template often sees it around this patch's word (Eq. 9):
#
# $$ \min_c \; |w x - c B|^2 + \lambda \sum_j \left( \alpha \, d_j^2 + \frac{\beta}{g_j^2} \right) c_j^2
# \qquad \text{subject to} \quad \sum_j c_j = w $$
#
# Here $d_j$ is $\exp(|x - b_j|)$, scaled so that the largest is 1, and $g_j = \exp(R^q[l_i, j])$. (The paper divides
# each exponent by a constant, and we take both to be 1.) Substitute $c = w c'$, and solve for the code.

# %% [markdown] tags=["solution"]
# With $c = w c'$, every term has the factor $w^2$, and the constraint says that $c'$ sums to 1. So $c'$ is LLC's code,
# with the penalties $p_j = \lambda (\alpha d_j^2 + \beta / g_j^2)$. These are the paper's Eq. 16 and 17.


# %%
def calc_code(x, words, strengths, w, lam, alpha, beta):
    """The code, (k,), of x, (D,), on its nearest words, (k, D). `strengths`, (k,), holds R[l_i, j] for those words."""
    # Solution
    distances = np.linalg.norm(words - x, axis=1)
    d, g = np.exp(distances - distances.max()), np.exp(strengths)
    phi = (words - x) @ (words - x).T + np.diag(lam * (alpha * d**2 + beta / g**2))
    code = np.linalg.solve(phi, np.ones(len(words)))
    return w * code / code.sum()


calc_code = check("calc_code", calc_code)

# %% [markdown]
# Algorithm 1 codes each patch once for each class, and keeps each word's largest code. Here is your version beside the
# library's.

# %%
k, lam, alpha, beta = 4, 0.3, 0.5, 0.5
codes = np.zeros((len(new.values), M))
for i, x in enumerate(new.values):
    near = np.argsort(np.linalg.norm(words - x, axis=1))[:k]
    strengths = [templates[name][new_labels[i], near] for name in names]
    codes[i, near] = np.max(
        [calc_code(x, words[near], strengths[q], w[q, i], lam, alpha, beta) for q in (0, 1)], axis=0
    )

settings = {"n_atoms": M, "k": k, "radius": radius, "lam": lam, "alpha": alpha, "beta": beta, "weighting": "image"}
settings |= {"sigma": 1.0, "sigma_c": 1.0, "temperature": None}  # as in your code, which does not reweight the columns
calc = dx.CALC(**settings, engine="numpy")
calc = calc.with_arrays(calc.count_templates(words, [(training[name], name) for name in names]))
print(f"Your codes differ from the library's by at most {np.abs(codes - calc.transform(new).toarray()).max():.0e}.")

# %% [markdown]
# ## Does the context do anything?
#
# To credit a mechanism, switch it off and change nothing else. That gives a *control*. Setting $\beta = 0$ would be an
# unfair one, because it also weakens the penalty. `CALC(control=True)` keeps the mean penalty, with flat templates and
# $w = 1$. Now shuffle the patches of the image, which changes every context and no descriptor.

# %%
control = dx.CALC(**settings, control=True, engine="numpy")
control = control.with_arrays(control.count_templates(words, [(training[name], name) for name in names]))
order = np.random.default_rng(0).permutation(len(new.values))
shuffled = dx.Descriptors(new.values[order], new.centers, new.grid, new.image_shape)
for name, coder in {"CALC": calc, "the control": control}.items():
    change = coder.transform(shuffled).toarray() - coder.transform(new).toarray()[order]
    print(f"Shuffling changes an entry of a code by up to {np.abs(change).max():.2f} under {name}.")

# %% [markdown]
# So CALC sees the context, and its control does not. Whether that makes a classifier more accurate is another question.
# Lesson 14 shows how to ask it, and the manual's page on context has our answer.

# %% [markdown]
# ## What to read next
#
# - W. Xiao, B. Wang, Y. Liu, W. Bao and M. Zhang, "Context-aware and locality-constrained coding for image
#   categorization", The Scientific World Journal, 2014. Sections 3 and 4 describe the method. If your copy has its
#   equations, compare them with ours.
# - Lesson 13, on the paper's way of learning the words.
