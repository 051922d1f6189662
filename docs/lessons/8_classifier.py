# %% [markdown]
# # 8. A whole classifier in fifty lines
#
# Everything from the earlier lessons, with nothing hidden: decompose, describe, code, pool, weigh, and train.
# The images are small crops of seven photographs.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import decompext as dx

data = dx.load_dataset("demo")
train, labels = (data.split == "train").to_numpy(), data.label.to_numpy(str)


def describe(path):
    """One set of descriptors for each of two channels."""
    solved = dx.tvl1(dx.load_image(path, max_size=64), lam=0.8, tol=1e-2)
    return dx.dense_sift(solved.structure, patch_size=16), dx.dense_lbp(solved.texture, patch_size=12)


def pool(codes, descriptors):
    """Each atom's strongest response, in the whole image and in each quarter."""
    quarter = (descriptors.centers >= np.divide(descriptors.image_shape, 2)) @ [2, 1]
    cells = [codes, *(codes[quarter == q] for q in range(4))]
    signature = np.sqrt(np.concatenate([np.abs(cell).max(axis=0) for cell in cells]))
    return signature / max(np.linalg.norm(signature), 1e-9)


grams = []
for described in zip(*map(describe, data.path), strict=True):
    samples = np.vstack([each.values for each, seen in zip(described, train, strict=True) if seen])
    coder = dx.SC(n_atoms=64).fit(samples[::4])
    signatures = np.array([pool(coder.transform(each).toarray(), each) for each in described])
    grams.append(signatures @ signatures[train].T)


def predict(weights):
    kernel = np.tensordot(weights, grams, 1)
    return (
        OneVsRestClassifier(SVC(C=10, kernel="precomputed")).fit(kernel[train], labels[train]).predict(kernel[~train])
    )


learned = dx.learn_kernel_weights([gram[train] for gram in grams], labels[train])
for name, weights in {"structure": [1, 0], "texture": [0, 1], "learned": learned.scales}.items():
    print(f"{name}: {np.mean(predict(weights) == labels[~train]):.0%}")
ConfusionMatrixDisplay.from_predictions(labels[~train], predict(learned.scales), cmap="Blues", xticks_rotation=45)
plt.show()

# %% [markdown]
# `dx.ImageClassifier` does the same, and also streams, caches and saves.
#
# ## Exercises
#
# **1.** With 1,024 atoms and cells of 1x1, 2x2 and 4x4, how long is one channel's signature?

# %%
length = 1024  # your answer

print("right" if length == dx.get_preset("arch1")[0].encoder.length else "not yet")

# %% [markdown]
# **2.** A linear kernel needs no training images at test time. Fold the SVM's dual coefficients into one weight
# vector, so that `signatures @ w + intercept` gives its scores.

# %%
machine = SVC(C=10, kernel="precomputed").fit(grams[-1][train], labels[train] == "brick")
coefficients, support = machine.dual_coef_[0], signatures[train][machine.support_]
w = np.zeros(signatures.shape[1])  # your answer

print(
    "right"
    if np.allclose(signatures @ w + machine.intercept_, machine.decision_function(grams[-1]), atol=1e-4)
    else "not yet"
)
