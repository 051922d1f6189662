"""From a file or a Pillow image to its stored samples, with no loss of bits."""

import os
import struct
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from PIL import (
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    WebPImagePlugin,
)

from .._validation import Array
from .raster import MAX_PIXELS, Raster, UnsupportedImage, check_size, split_alpha, stack_error

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION_TAG = 0x0112


class _JpegFile(JpegImagePlugin.JpegImageFile):
    def getexif(self) -> Image.Exif:
        # Opening a JPEG parses its EXIF for the resolution, and warns about many a camera's.
        return Image.Exif()


# Image.open would warn from 89 megapixels on, and only process-wide settings can stop it.
_READERS: dict[bytes | tuple[bytes, ...], Any] = {
    b"\xff\xd8\xff": _JpegFile,
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf"): PpmImagePlugin.PpmImageFile,
}


def decode_file(path: str) -> Raster:
    """Every error starts with the path, and goes on with the cause."""
    if os.path.isdir(path):
        raise IsADirectoryError(f"{path}: a folder, not an image")
    try:
        file = open(path, "rb")  # noqa: SIM115 (errors in opening and in decoding are told apart)
    except FileNotFoundError:
        cause = "a link to a file that does not exist" if os.path.islink(path) else "no such file"
        raise FileNotFoundError(f"{path}: {cause}") from None
    except OSError as error:
        raise type(error)(f"{path}: {error.strerror}") from None
    with file:
        try:
            return _decode(file)
        except UnsupportedImage as error:
            raise ValueError(f"{path}: {error}") from None
        except Image.DecompressionBombError:
            raise ValueError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels") from None
        except MemoryError:
            raise
        except Exception as error:  # decoders report damage with exceptions of every type
            raise ValueError(f"{path}: damaged or truncated ({error})") from error


def _decode(file: BinaryIO) -> Raster:
    signature = file.read(8)
    file.seek(0)
    if not signature:
        raise UnsupportedImage("the file is empty")
    if signature.startswith(_TIFF_SIGNATURES):
        from .tiff import decode_tiff

        return decode_tiff(file)
    reader = next((reader for start, reader in _READERS.items() if signature.startswith(start)), None)
    if reader is None:
        raise UnsupportedImage("not an image in a supported format (JPEG, PNG, TIFF, BMP, GIF, WebP, PNM)")
    with reader(file) as image:
        check_size(image.height, image.width)
        if getattr(image, "is_animated", False):
            raise stack_error(image.n_frames)
        if image.format == "PNG":
            return _decode_png(image, file)
        if image.format == "PPM" and image.tile[0][0] == "ppm":
            return _decode_binary_pnm(image, file)
        return from_pillow(image)


def _decode_png(image: Image.Image, file: BinaryIO) -> Raster:
    file.seek(24)
    bits = file.read(1)[0]
    image.load()  # finds damage, and metadata that follows the pixels
    if bits == 16 and image.mode in ("RGB", "RGBA", "LA"):
        import imagecodecs

        file.seek(0)
        samples, alpha = split_alpha(imagecodecs.png_decode(file.read()))
        return Raster(samples, alpha, orientation=_orientation(image))
    if image.mode == "L" and image.info.get("transparency", 256) < 2**bits:
        # Pillow widens grey of 2 or 4 bits to 8, but not the value that stands for transparent.
        image.info["transparency"] *= 255 // (2**bits - 1)
    return from_pillow(image)


def _decode_binary_pnm(image: Any, file: BinaryIO) -> Raster:
    """A PGM or PPM with its own maximum, which Pillow would rescale, round and cut to 8 bits of colour."""
    _, _, offset, (*_, white) = image.tile[0]
    shape = (image.height, image.width, len(image.getbands()))
    file.seek(offset)
    samples = np.frombuffer(file.read(), ">u2" if white > 255 else "u1", count=int(np.prod(shape)))
    return Raster(samples.reshape(shape), white=white)


def from_pillow(image: Image.Image) -> Raster:
    samples, alpha = split_alpha(_as_array(image))
    raster = Raster(samples, alpha, orientation=_orientation(image))
    key = image.info.get("transparency")
    if alpha is None and key is not None:
        key = bool(key) if image.mode == "1" else key
        return replace(raster, alpha=(samples != key).any(axis=2, keepdims=True))
    return raster


def _as_array(image: Image.Image) -> Array:
    if image.mode == "I" and image.format in ("PPM", "PNG"):
        return np.asarray(image).astype(np.uint16)  # Pillow holds their 16 bits in 32
    if image.mode in ("1", "L", "LA", "RGB", "RGBA", "F") or image.mode.startswith("I"):
        return np.asarray(image)
    modes_with_alpha = {"P": "RGBA", "PA": "RGBA", "RGBa": "RGBA", "La": "LA"}
    return np.asarray(image.convert(modes_with_alpha.get(image.mode, "RGB")))


def _orientation(image: Image.Image) -> int:
    """The one EXIF tag that matters. Pillow's parser would warn about damage to any of the others."""
    exif = (image.info.get("exif") or b"").removeprefix(b"Exif\0\0")
    order = "<" if exif.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(order + "I", exif, 4)
        (n_entries,) = struct.unpack_from(order + "H", exif, start)
        for entry in range(start + 2, start + 2 + 12 * n_entries, 12):
            tag, kind = struct.unpack_from(order + "HH", exif, entry)
            if tag == _ORIENTATION_TAG:
                return struct.unpack_from(order + ("H" if kind == 3 else "I"), exif, entry + 8)[0]
    except struct.error:
        pass
    return 1
