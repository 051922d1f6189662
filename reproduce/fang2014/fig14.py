"""Fig. 14: the architectures on Caltech-101, against the number of training images."""

from .architectures import studies, three_panels

STUDIES = studies("caltech101")
SIZE = (12, 6.2)
draw = three_panels
