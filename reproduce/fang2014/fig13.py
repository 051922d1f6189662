"""Fig. 13: the architectures on 15-Scenes, against the number of training images."""

from .architectures import studies, three_panels

STUDIES = studies("scene15", seeds=8)
SIZE = (12, 6.2)
draw = three_panels
