"""An image's samples as they were stored, and the limits that every decoder shares."""

from dataclasses import dataclass

from .._validation import Array

MAX_PIXELS = 150_000_000


class UnsupportedImage(ValueError):
    """A sound file that is refused for what it holds, as opposed to a damaged one."""


@dataclass(frozen=True)
class Raster:
    samples: Array  # (H, W, 1) grey or (H, W, 3) RGB
    alpha: Array | None = None  # (H, W, 1)
    white: int | None = None  # the top of the range, where the file states one below its type's
    premultiplied: bool = False
    orientation: int = 1  # as in EXIF


def split_alpha(array: Array) -> tuple[Array, Array | None]:
    """The colour and alpha planes of a grey, grey-alpha, RGB or RGBA array."""
    if array.ndim == 2:
        return array[..., None], None
    if array.shape[2] in (2, 4):
        return array[..., :-1], array[..., -1:]
    return array, None


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UnsupportedImage(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels; "
            "shrink it or cut it into tiles"
        )


def stack_error(n_images: int) -> UnsupportedImage:
    return UnsupportedImage(f"a stack of {n_images} images; save each as a file of its own")
