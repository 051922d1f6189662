"""From a file or a Pillow image to its stored samples, with no loss of bits."""

import io
import os
import re
import struct
import threading
import warnings
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from PIL import (
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    WebPImagePlugin,
)

from .._messages import advice, message_of
from .._validation import Array
from .raster import MAX_PIXELS, Bands, Raster, UnsupportedImage, check_size, chosen_bands, chosen_plane, split_alpha
from .stored_picture import DISPLAY_TABLE_NOTE, is_display_table, is_tint, without_false_opacity

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_FORMATS = "JPEG, PNG, TIFF, BMP, GIF, WebP, PNM, HEIC, AVIF, NumPy's .npy"
# Text can start with BM or P1 too, so a file of any name needs more of a header to pass for a BMP or a PNM.
_MAY_BE_TEXT = re.compile(rb"BM(?!.{4}\0{4})|P[1-6f](?!\s+(#[^\n]*\n\s*)*\d+\s+\d+\s)", re.DOTALL)
ARRAYS_ADVICE = (
    "Arrays go in through Python: load them, as with `data = numpy.load(path)`, and pass the images and their labels "
    "to `decompext.evaluate` or to an `ImageClassifier`"
)
_NEEDS_EXTRA = "reading {} needs an extra: pip install 'decompext[formats]'"
# The words by which the libraries say that a file is sound, but uses a feature that they lack.
_LACKING_FEATURE = re.compile("cannot handle|unsupported|not supported|not a known|requires the", re.IGNORECASE)
# Pillow drops every entry of an EXIF directory that is cut short. These complete it: cameras write a few dozen.
_EMPTY_EXIF_ENTRIES = bytes(12 * 1000)
_seeking = threading.Lock()  # one open stack may be given several times, and so reach several threads


class _JpegFile(JpegImagePlugin.JpegImageFile):
    def getexif(self) -> Image.Exif:
        # Pillow calls this on opening a JPEG, to find the resolution, and warns about many cameras' EXIF.
        return Image.Exif()


def _open_avif(file: BinaryIO) -> Image.Image:
    try:
        from PIL.AvifImagePlugin import AvifImageFile
    except ImportError:
        raise UnsupportedImage(_NEEDS_EXTRA.format("AVIF")) from None
    return AvifImageFile(file)


def _open_heic(file: BinaryIO) -> Image.Image:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnsupportedImage(_NEEDS_EXTRA.format("HEIC")) from None
    return HeifImageFile(file)


# How each format's first bytes look, and the Pillow class that reads it. Image.open would choose the class itself,
# but it warns from 89 megapixels on, and only a setting for the whole process can stop that.
_READERS: dict[bytes, Any] = {
    rb"\xff\xd8\xff": _JpegFile,
    rb"\x89PNG": PngImagePlugin.PngImageFile,
    rb"BM": BmpImagePlugin.BmpImageFile,
    rb"GIF8": GifImagePlugin.GifImageFile,
    rb"RIFF(.{4}WEBP|.{0,7}$)": WebPImagePlugin.WebPImageFile,
    rb"P[1-6f]": PpmImagePlugin.PpmImageFile,
    rb".{4}ftyp(avi[fs]|m[is]f1(.{4}){1,8}avi[fs])": _open_avif,  # the general brand is followed by particular ones
    rb".{4}ftyp(hei|hev|mif1|msf1)": _open_heic,
}


def _reader_of(start: bytes) -> Any:
    return next((reader for pattern, reader in _READERS.items() if re.match(pattern, start, re.DOTALL)), None)


def starts_as_image(start: bytes) -> bool:
    """Whether a file's first bytes are those of a picture, or of one array that is shaped like a picture."""
    if start.startswith(npy.MAGIC_PREFIX):
        try:
            _array_shape(io.BytesIO(start))
        except ValueError:
            return False
        return True
    return start.startswith(_TIFF_SIGNATURES) or (_reader_of(start) is not None and not _MAY_BE_TEXT.match(start))


def decode_file(
    path: str, bands: Bands = None, plane: int | None = None, trust_tags: bool = False, whole_stack: bool = False
) -> Raster:
    """Decode an image file. Every error's message starts with the path, and goes on with the cause."""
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
            return _decode(file, bands, plane, trust_tags, whole_stack)
        except UnsupportedImage as error:
            raise ValueError(f"{path}: " + message_of(error)) from None
        except Image.DecompressionBombError:
            raise ValueError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels") from None
        except MemoryError:
            raise
        except Exception as error:  # decoders report damage with exceptions of every type
            if isinstance(error, NotImplementedError) or _LACKING_FEATURE.search(str(error)):
                raise ValueError(f"{path}: unsupported ({error}); convert it to PNG or a plain TIFF") from error
            raise ValueError(f"{path}: damaged or truncated ({error})") from error


def _decode(file: BinaryIO, bands: Bands, plane: int | None, trust_tags: bool, whole_stack: bool) -> Raster:
    start = file.read(132)
    file.seek(0)
    if not start:
        raise UnsupportedImage("the file is empty")
    if start.startswith(_TIFF_SIGNATURES):
        from .tiff import decode_tiff

        return decode_tiff(file, bands, plane, trust_tags, whole_stack)
    if start[128:] == b"DICM":
        raise UnsupportedImage("DICOM is unsupported; convert it to a 16-bit PNG or TIFF")
    if start.startswith(npy.MAGIC_PREFIX):
        check_size(*_array_shape(file)[:2])
        file.seek(0)
        return decode_array(np.load(file, allow_pickle=False), bands, trust_tags)
    if start.startswith(b"PK") and b".npy" in start:
        raise UnsupportedImage(f"an archive of arrays. {ARRAYS_ADVICE}")
    if (reader := _reader_of(start)) is None:
        raise UnsupportedImage(f"not an image, or in an unsupported format (these are read: {_FORMATS})")
    if reader is PngImagePlugin.PngImageFile:
        file = _without_compressed_metadata(file)
    with reader(file) as image:
        check_size(image.height, image.width)
        # A phone's HEIC may hold more pictures, but it marks one as the photograph, and that one is open.
        n_planes = 1 if image.format == "HEIF" or not getattr(image, "is_animated", False) else image.n_frames
        if frame := chosen_plane(plane, n_planes):
            image.seek(frame)
        if bands is None and not trust_tags and (intensities := _untinted(image)):
            return intensities
        if image.format == "PNG":
            raster = _decode_png(image, file)
        elif image.format == "PPM" and image.tile[0][0] == "ppm":
            raster = _decode_binary_pnm(image, file)
        elif image.format in ("HEIF", "AVIF") and n_planes == 1 and not trust_tags:
            raster = _decode_deep_photograph(image, file) or from_pillow(image)
        else:
            raster = from_pillow(image)
    return with_bands(raster, bands)


def _array_shape(file: BinaryIO) -> tuple[int, ...]:
    """From the header of a .npy file."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if len(shape) not in (2, 3) or dtype.kind not in "biuf":
        raise UnsupportedImage(f"{dtype} of shape {shape} is not one image. {ARRAYS_ADVICE}")
    return shape


def decode_array(array: Array, bands: Bands, trust_tags: bool) -> Raster:
    """An array is one plane already, so there is no plane to choose."""
    if bands is not None and array.ndim in (2, 3):
        return with_bands(Raster(np.atleast_3d(array)), bands)
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (1, 3, 4)):
        remedy = (
            advice("; if its last axis holds bands, choose among them, as with", bands=0) if array.ndim == 3 else ""
        )
        raise UnsupportedImage(f"it must have shape (H, W) or (H, W, 1, 3 or 4), not {array.shape}" + remedy)
    raster = Raster(*split_alpha(array))
    if trust_tags or array.size == 0 or array.dtype.kind not in "iuf":
        return raster
    return without_false_opacity(raster)


def decode_pillow(image: Image.Image, bands: Bands, plane: int | None, trust_tags: bool) -> Raster:
    """An image that the user has opened. Without `plane`, a stack gives the frame that it is at."""
    if plane is not None and getattr(image, "is_animated", False):
        if os.path.isfile(path := getattr(image, "filename", "")):  # Pillow cannot tell planes from channels
            return decode_file(os.fsdecode(path), bands, plane, trust_tags)
        with _seeking:
            frame = image.tell()
            image.seek(chosen_plane(plane, getattr(image, "n_frames", 1)))
            try:
                return decode_pillow(image, bands, None, trust_tags)
            finally:
                image.seek(frame)
    if bands is not None or trust_tags:
        return with_bands(from_pillow(image), bands)
    raster = _untinted(image) or from_pillow(image)
    return without_false_opacity(raster) if image.format == "TIFF" else raster


def _untinted(image: Image.Image) -> Raster | None:
    """The stored intensities, if a palette only tints them. Outside TIFF, false colours are the picture itself."""
    if image.mode != "P" or "transparency" in image.info:
        return None
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    if not (is_display_table(palette) if image.format == "TIFF" else is_tint(palette)):
        return None
    return Raster(np.asarray(image)[..., None], orientation=_orientation(image), notes=(DISPLAY_TABLE_NOTE,))


def with_bands(raster: Raster, bands: Bands) -> Raster:
    """Only the chosen bands, with any opacity counted as the last band and no longer applied."""
    if bands is None:
        return raster
    stored = raster.samples if raster.alpha is None else np.dstack([raster.samples, raster.alpha])
    return replace(raster, samples=stored[..., chosen_bands(bands, stored.shape[2])], alpha=None)


def _without_compressed_metadata(file: BinaryIO) -> BinaryIO:
    """A PNG without its colour profile and texts. They are not used, and Pillow refuses any that exceed 1 MB."""
    kept = io.BytesIO()
    kept.write(file.read(8))
    while len(header := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        if kind == b"IDAT" and kept.tell() >= 24:  # a picture over the limit is refused before its pixels are read
            check_size(*struct.unpack_from(">II", kept.getbuffer(), 16)[::-1])
        body = file.read(length + 4)  # with its checksum
        if kind not in (b"iCCP", b"zTXt", b"iTXt"):
            kept.write(header + body)
        if kind == b"IEND":
            break
    kept.seek(0)
    return kept


def _decode_png(image: Image.Image, file: BinaryIO) -> Raster:
    file.seek(24)
    bits = file.read(1)[0]
    image.load()  # finds damage, and metadata that follows the pixels
    if bits == 16 and image.mode in ("RGB", "RGBA", "LA") and image.tell() == 0:  # Pillow keeps only 8 of the bits
        import imagecodecs

        file.seek(0)
        samples, alpha = split_alpha(imagecodecs.png_decode(file.read()))
        return Raster(samples, alpha, orientation=_orientation(image))
    if image.mode == "L" and image.info.get("transparency", 256) < 2**bits:
        # Pillow widens grey of 2 or 4 bits to 8, but not the value that stands for transparent.
        image.info["transparency"] *= 255 // (2**bits - 1)
    return from_pillow(image)


def _decode_deep_photograph(image: Image.Image, file: BinaryIO) -> Raster | None:
    """A HEIC or AVIF of 10 or 12 bits, of which Pillow keeps 8. None if the file has no more than that."""
    file.seek(0)
    content = file.read()
    if image.format == "HEIF":
        from pillow_heif import open_heif

        if (bits := image.info.get("bit_depth", 8)) <= 8:
            return None
        stored = np.asarray(open_heif(content, convert_hdr_to_8bit=False, hdr_to_16bit=False))  # already upright
        return Raster(*split_alpha(stored), white=2**bits - 1)
    import imagecodecs

    # In the codec's configuration, the third byte has a flag for more than 8 bits and one for 12.
    configuration = re.search(rb"av1C\x81.(.)", content, re.DOTALL)
    if configuration is None or not (flags := ord(configuration[1])) & 0x40:
        return None
    samples, alpha = split_alpha(imagecodecs.avif_decode(content))
    if samples.dtype == np.uint8:  # the flags were a thumbnail's
        return None
    return Raster(samples, alpha, white=4095 if flags & 0x20 else 1023, orientation=_orientation(image))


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
    """The EXIF tag that says how the camera was held, or 1 (upright) if there is none that can be read."""
    if not image.info.get("exif"):
        return 1
    exif = Image.Exif()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")  # damage to the other tags does not matter here
        try:
            exif.load(image.info["exif"] + _EMPTY_EXIF_ENTRIES)
            return exif.get(ExifTags.Base.Orientation, 1)
        except (SyntaxError, ValueError, struct.error):
            return 1
