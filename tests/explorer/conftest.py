"""These tests are not part of `make test`: `make test-explorer` runs them."""

import numpy as np
import pytest
import skimage.data
from PIL import Image
from samples import small


@pytest.fixture(scope="session")
def photograph(tmp_path_factory):
    """A user's image, wider than it is high."""
    path = tmp_path_factory.mktemp("user") / "photograph.png"
    Image.fromarray(skimage.data.astronaut()[:288:3, 60:444:3]).save(path)
    return path


@pytest.fixture(scope="session")
def model_file(tmp_path_factory, training):
    """A user's model, whose classes would mean something to HTML and to matplotlib."""
    images, labels = training
    names = np.array(["<b>bold</b>", "$x_$", "=1+1"])[np.unique(labels, return_inverse=True)[1]]
    small("llc").fit(images, names).save(path := tmp_path_factory.mktemp("user") / "mine.dxm")
    return path
