"""The pictures that decompext writes carry a mark, so that they are not read as data wherever they are put."""

import os
import re
from collections.abc import Sequence

from PIL.PngImagePlugin import PngInfo

MARK = "Drawn by decompext"  # a PNG's Software, or a TIFF's description; either is among the file's first bytes
_SUFFIXES = (".png", ".tif", ".tiff")
_LAYER = re.compile(r"(.*)_((?:structure|texture)\d+)\.(?:png|tiff)")
_CLASS_MAP = re.compile(r"(.*)_classes\.png")
# Before there was a mark, our charts were Matplotlib's at 110 dots per inch, which is 4,331 per metre.
_EARLIER_CHART = re.compile(rb"Software\0Matplotlib.*pHYs\0\0\x10\xeb", re.DOTALL)


def marked_png() -> PngInfo:
    """For Pillow's `pnginfo`."""
    info = PngInfo()
    info.add_text("Software", MARK)
    return info


def first_bytes(path: str) -> bytes:
    """Empty for a file that cannot be read, which is named later along with the other unreadable images."""
    try:
        if not os.path.isfile(path):  # opening a pipe would wait for ever
            return b""
        with open(path, "rb") as file:
            return file.read(1024)
    except OSError:
        return b""


def own_output(paths: Sequence[str]) -> set[str]:
    return {path for path in paths if path.lower().endswith(_SUFFIXES) and _is_ours(path)}


def _is_ours(path: str) -> bool:
    start = first_bytes(path)
    if MARK.encode() in start or _EARLIER_CHART.search(start):
        return True
    # Layers and class maps without the mark are known by the chart that was always written beside them.
    for name, chart in ((_LAYER, "sheet"), (_CLASS_MAP, "overlay")):
        if found := name.fullmatch(path):
            return bool(_EARLIER_CHART.search(first_bytes(f"{found[1]}_{chart}.png")))
    return False


def layer_name(path: str) -> str | None:
    """Such as "texture2", for a file that is named as `decompose` names its layers."""
    found = _LAYER.fullmatch(path)
    return found[2] if found else None
