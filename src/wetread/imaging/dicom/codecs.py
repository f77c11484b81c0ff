"""Decoding a frame in any common transfer syntax, with permissively licensed codecs only.

This module is itself a pydicom decoding plugin, which puts imagecodecs behind pydicom's handling of fragments,
signs and colour spaces. It is registered on decoders of our own, so the host program's pydicom is left as it was.
"""

from functools import cache
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels.decoders.base import Decoder, DecodeRunner, get_decoder
from pydicom.pixels.utils import get_j2k_parameters

from wetread.domain import UnreadableError
from wetread.imaging.jpeg import is_jpeg_ls, is_whole

_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
_PLUGIN_SYNTAXES = (*_JPEG, *uid.JPEGLSTransferSyntaxes, *_JPEG_2000)

READABLE_SYNTAXES = frozenset((*uid.UncompressedTransferSyntaxes, uid.RLELossless, *_PLUGIN_SYNTAXES))
"""The transfer syntaxes whose pixels wetread can decode."""

_MISMATCH = "the compressed image differs from its DICOM header in size or in number of colours"


def transfer_syntax(dataset: Dataset) -> uid.UID:
    """Return the transfer syntax that the file states, or else the uncompressed one in its byte order."""
    if stated := getattr(dataset, "file_meta", Dataset()).get("TransferSyntaxUID"):
        return uid.UID(stated)
    return uid.ExplicitVRBigEndian if dataset.original_encoding[1] is False else uid.ExplicitVRLittleEndian


def syntax_of_stream(start: bytes, stated: uid.UID) -> uid.UID:
    """Return the transfer syntax that decodes a compressed frame. Gateways sometimes state the wrong one."""
    family: tuple[uid.UID, ...]
    if start.startswith((b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP")):
        family = _JPEG_2000
    elif start.startswith(b"\xff\xd8"):
        # JPEG-LS starts as JPEG does, and its own marker may come later than `start` reaches.
        is_ls = is_jpeg_ls(start) or stated in uid.JPEGLSTransferSyntaxes
        family = tuple(uid.JPEGLSTransferSyntaxes) if is_ls else _JPEG
    elif stated in uid.UncompressedTransferSyntaxes:
        raise UnreadableError("the DICOM header says that the pixel data is not compressed, but it is")
    else:
        return stated
    return stated if stated in family else family[1]


def decode_frame(pixel_data: bytes | BinaryIO, frame: int, syntax: uid.UID, options: dict[str, Any]) -> NDArray[Any]:
    """Return a frame's stored values, as (rows, columns) or as RGB (rows, columns, 3)."""
    try:
        values, properties = _decoder(syntax).as_array(pixel_data, index=frame, **options)
    except RuntimeError as error:  # pydicom keeps only the text of a plugin's error.
        if _MISMATCH in str(error):
            raise UnreadableError(_MISMATCH) from error
        raise
    if properties.get("pixel_representation") == 1 and values.dtype.kind == "u":
        return values.view(f"i{values.itemsize}")
    return values


@cache
def _decoder(syntax: uid.UID) -> Decoder:
    if syntax not in _PLUGIN_SYNTAXES:
        return get_decoder(syntax)
    decoder = Decoder(syntax)
    decoder.add_plugin("imagecodecs", (__name__, "decode_fragment"))
    return decoder


def is_available(syntax: str) -> bool:
    """Part of pydicom's plugin interface."""
    return syntax in _PLUGIN_SYNTAXES


def decode_fragment(encoded: bytes, runner: DecodeRunner) -> bytes:
    """Decode one compressed frame. Part of pydicom's plugin interface."""
    if not is_whole(encoded):
        raise ValueError("the compressed frame is cut short")
    samples = runner.samples_per_pixel
    # A buffer of the header's size also stops a stream that claims a far larger image.
    buffer: Any = bytearray(runner.rows * runner.columns * samples * max(2, runner.bits_allocated // 8))
    try:
        values = _decoded(encoded, runner, buffer)
    except ValueError as error:  # The buffer is too small. A codec's own errors are RuntimeErrors.
        raise ValueError(_MISMATCH) from error
    size = runner.rows, runner.columns
    if values.shape not in ([size] if samples == 1 else [(*size, samples), (samples, *size)]):
        raise ValueError(_MISMATCH)
    runner.set_option("bits_allocated", 8 * values.dtype.itemsize)
    if samples > 1:
        runner.set_option("planar_configuration", int(values.shape[-1] != samples))
    return np.ascontiguousarray(values).tobytes()


def _decoded(encoded: bytes, runner: DecodeRunner, buffer: Any) -> NDArray[Any]:
    values: NDArray[Any]
    if runner.transfer_syntax in _JPEG:
        # Naming one colour space for both ends leaves the conversion to pydicom, which knows the header.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        values = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space, out=buffer)
    elif runner.transfer_syntax in _JPEG_2000:
        values = imagecodecs.jpeg2k_decode(encoded, out=buffer)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
        if values.dtype.kind == "i" and not runner.pixel_representation and _is_really_signed(values, encoded):
            runner.set_option("pixel_representation", 1)
    else:
        values = imagecodecs.jpegls_decode(encoded, out=buffer)
    return values


def _is_really_signed(values: NDArray[Any], encoded: bytes) -> bool:
    """The stream says signed and the header unsigned. Under the wrong one, values wrap round and the image jumps."""
    signed = values[::8].astype(np.int64)
    unsigned = signed % 2 ** int(get_j2k_parameters(encoded).get("precision", 8 * values.itemsize))
    return bool(np.abs(np.diff(signed, axis=1)).sum() < np.abs(np.diff(unsigned, axis=1)).sum())
