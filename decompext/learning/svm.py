"""One-against-all LIBSVM on a precomputed Gram matrix (Fang, Sec. V-B)."""

import numpy as np
import sklearn
from sklearn.svm import SVC

from .._parallel import thread_map
from .._progress import track
from .._validation import Array, check_number

MAX_PENALTY = 1e12
# Where no hyperplane separates the classes, LIBSVM's iterations grow with C, and scikit-learn sets no limit on them.
_ITERATIONS_PER_IMAGE = 10_000


def check_penalty(C: float) -> None:
    check_number(C, "C")
    if C > MAX_PENALTY:
        raise ValueError(f"C must be at most {MAX_PENALTY:g}, not {C:g}; the papers use 10")


def weights_mattered(coefficients: Array, targets: Array, C: float) -> bool:
    """Whether balanced weights changed these SVMs. A penalty acts only as an upper limit on an image's coefficient."""
    members, others = ((targets == side).sum(axis=0) for side in (1, 0))
    weighted = C * (members + others) / (2 * np.where(targets == 1, members, others))
    return bool((np.abs(coefficients.T) > 0.999 * np.minimum(weighted, C)).any())


def train_one_against_all(
    gram: Array, targets: Array, C: float, *, class_weight: str | None = None, n_jobs: int | None = None
) -> tuple[Array, Array]:
    """Dual coefficients (classes, n) and intercepts: the scores are gram @ coefficients.T + intercepts.

    scikit-learn's SVC would pit the classes against each other in pairs, so each is trained alone. With "balanced",
    an image's penalty is C n / (2 m), where m of the n images are on its side, so that both sides weigh the same.
    """

    def train(members: Array) -> tuple[Array, float]:
        counted = np.flatnonzero(np.isfinite(members))
        seen = gram if len(counted) == len(gram) else gram[np.ix_(counted, counted)]
        with sklearn.config_context(assume_finite=True):
            machine = SVC(C=C, kernel="precomputed", max_iter=_ITERATIONS_PER_IMAGE * len(seen), random_state=0)
            machine.set_params(class_weight=class_weight).fit(seen, members[counted])
        coefficients = np.zeros(len(gram))
        coefficients[counted[machine.support_]] = machine.dual_coef_[0]
        return coefficients, machine.intercept_[0]

    gram = np.ascontiguousarray(gram, np.float64)
    trained = list(track(thread_map(train, targets.T, n_jobs), "Training SVMs", targets.shape[1]))
    return np.array([coefficients for coefficients, _ in trained]), np.array([bias for _, bias in trained])
