"""Measuring many CALCs on the development set, whose patches are located among each codebook's words only once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import decompext as dx
from decompext._parallel import thread_map
from decompext._validation import Array
from decompext.coding.calc.solve import LocatedDescriptors
from decompext.coding.calc.variants import Words, first_words
from decompext.data.splits import Split, fold_splits
from decompext.experiments.outcome import train_and_score
from decompext.experiments.prepared import PreparedImages
from decompext.learning.labels import as_targets
from decompext.parts import dense

from ...xiao2014 import marks
from ...xiao2014.examples import BACKGROUND
from ...xiao2014.readings import Settings, two_digits
from ..development import some_classes

# A cheap trial uses one of three groups of the classes. The solver handles classes in multiples of 16.
GROUPS, _LARGEST_GROUP = 3, 32


class Images:
    """The images that a search may see. An object on plain white is also set in clutter, for the third mark."""

    def __init__(self, images: Sequence[Any], labels: Sequence[str], backgrounds: Sequence[Any]) -> None:
        sift = dx.get_preset("calc")[0].descriptor
        order = np.random.default_rng(0).permutation(len(backgrounds))

        def read(number: int) -> tuple[dx.Descriptors, marks.Scene | None]:
            pixels = dx.load_image(images[number], max_size=300)
            background = backgrounds[order[number % len(order)]]
            scene = None if labels[number] == BACKGROUND else marks.scene_of(pixels, background, sift)
            return sift.describe(pixels), scene

        self.described, self.scenes = zip(*thread_map(read, range(len(images)), -1), strict=True)
        self.targets = as_targets(labels)[1]
        self.labels = self.targets.argmax(axis=1)

    def splits(self, seed: int) -> dict[str, Split]:
        """By name. "marks" trains on three quarters of each class. The others are halves, of all or some classes."""
        found = {"marks": fold_splits(self.labels, 4, random_state=seed)[0]}
        n_classes = self.targets.shape[1]
        places = np.random.default_rng(seed).permutation(n_classes)
        group_of = places[self.labels] // min(n_classes // GROUPS, _LARGEST_GROUP)
        for half, (train, test) in zip("ab", fold_splits(self.labels, 2, random_state=seed), strict=True):
            found[f"all {half}"] = train, test
            for group in range(GROUPS):
                found[f"group{group} {half}"] = train[group_of[train] == group], test[group_of[test] == group]
        return found


def development_images(every: int = 1) -> Images:
    """Caltech-101's development set, or every so many of its classes. The clutter is that of 15-Scenes."""
    objects, scenes = (dx.load_benchmark(name).query("development") for name in ("caltech101", "scene15"))
    objects = some_classes(objects, every)
    return Images(list(objects.path), list(objects.label), list(scenes.path))


class Trials:
    """The images among one seed's words. Each method runs on one thread, so that several can run side by side."""

    def __init__(self, images: Images, words: Words, seed: int, n_words: int) -> None:
        self.images = images
        self.splits = images.splits(seed)
        rng = np.random.default_rng(seed)
        share = -(-100 * n_words // len(images.described))  # the paper has about 100 samples for each word
        samples = np.vstack([rng.permutation(dense(each.values))[:share] for each in images.described])
        self.blank = dx.CALC(n_atoms=n_words).with_arrays({"codebook": first_words(samples, n_words, words, rng)})
        self.located = PreparedImages(thread_map(lambda each: [self.blank.prepare(each)], images.described, -1))
        unseen = filter(None, (images.scenes[i] for i in self.splits["marks"][1]))
        self.scenes = [scene._replace(descriptors=self.blank.prepare(scene.descriptors)) for scene in unseen]
        self._columns: dict[dx.CALC, Array] = {}

    def fit(self, settings: Settings, split: str) -> dx.CALC:
        """What `CALC(**settings).fit` would learn from the split's training images, given these words.

        The readings make R differ in size by orders of magnitude. So in place of sigma_c the settings may give
        `reach`, which is sigma_c as a multiple of the templates' mean stored strength.
        """
        calc = replace(self.blank, **{name: value for name, value in settings.items() if name != "reach"})
        if "reach" not in settings:
            return self._relearned(calc, split)
        method = self._relearned(replace(calc, control=False), split)
        sigma_c = two_digits(settings["reach"] * method.array("strengths").mean()) or 1.0
        if calc.control:
            return self._relearned(replace(calc, sigma_c=sigma_c), split)
        return replace(method, sigma_c=sigma_c)

    def _relearned(self, calc: dx.CALC, split: str) -> dx.CALC:
        return self.located.relearned(calc, self.images.targets, self.splits[split][0])

    def marks(self, settings: Settings) -> dict[str, float]:
        """The three marks, as xiao2014/marks.py measures them."""
        fitted = self.fit(settings, "marks")
        templates = replace(fitted, weighting="one").with_arrays({})
        if templates not in self._columns:  # readings that differ only in w have the same columns
            before = self._relearned(marks.unweighted(fitted), "marks")
            self._columns[templates] = marks.median_column_marks(before, fitted)
        lightness, weight = self._columns[templates]
        separation = float(np.mean([marks.w_marks(fitted, scene)[2] for scene in self.scenes]))
        return {"lightness": lightness, "weight_of_lightest": weight, "separation": separation}

    def correct(self, fitted: dx.CALC, split: str) -> Array:
        """Whether each test image is classified correctly. Only the classes in the split take part."""
        images = np.concatenate(self.splits[split])
        targets = self.images.targets[images]
        targets = targets[:, targets.any(axis=0)]
        train, test = np.split(np.arange(len(images)), [len(self.splits[split][0])])
        outcome = train_and_score([self.located.gram(fitted, images, 1)], targets, (train, test), n_jobs=1)
        return outcome.predicted == targets[test].argmax(axis=1)

    def _some_tested(self, split: str) -> list[Any]:
        test = self.splits[split][1]
        return [self.located.images[image][0] for image in test[:: max(len(test) // 8, 1)]]

    def median_w(self, fitted: dx.CALC, split: str) -> float:
        """Over the patches of about eight test images."""
        return float(np.median(np.concatenate([marks.largest_w(fitted, each) for each in self._some_tested(split)])))

    def change(self, fitted: dx.CALC, split: str) -> float:
        """How much context acts: the median change in a code, in those images, when their patches are shuffled."""
        rng = np.random.default_rng(0)
        changes = []
        for located in self._some_tested(split):
            assert isinstance(located, LocatedDescriptors)
            order = rng.permutation(len(located.near))
            shuffled = replace(
                located, values=located.values[order], near=located.near[order], distances=located.distances[order]
            )
            before, after = (fitted.transform(each).data.reshape(each.near.shape) for each in (located, shuffled))
            moved = np.linalg.norm(after - before[order], axis=1)
            changes.append(moved / np.maximum(np.linalg.norm(before[order], axis=1), 1e-30))
        return float(np.median(np.concatenate(changes)))
