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
from pydicom.pixels.utils import as_pixel_options

from wetread.domain import UnreadableError

_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
_SYNTAXES = (*_JPEG, *uid.JPEGLSTransferSyntaxes, *_JPEG_2000)
_END_OF_IMAGE = b"\xff\xd9"


def decode_frame(
    dataset: Dataset, keyword: str, vr: str | None, pixel_data: bytes | BinaryIO, frame: int
) -> NDArray[Any]:
    """Stored values, as (rows, columns) or as RGB (rows, columns, 3)."""
    syntax = transfer_syntax(dataset)
    options = as_pixel_options(dataset, transfer_syntax_uid=syntax, pixel_keyword=keyword)
    if syntax == uid.ExplicitVRBigEndian:
        options["pixel_vr"] = vr
    return _decoder(syntax).as_array(pixel_data, index=frame, **options)[0]


def is_whole(encoded: bytes) -> bool:
    """The codecs fill a cut stream with grey instead of failing."""
    return _END_OF_IMAGE in encoded[-1024:]


def transfer_syntax(dataset: Dataset) -> uid.UID:
    if stated := getattr(dataset, "file_meta", Dataset()).get("TransferSyntaxUID"):
        return uid.UID(stated)
    return uid.ExplicitVRBigEndian if dataset.original_encoding[1] is False else uid.ExplicitVRLittleEndian


@cache
def _decoder(syntax: uid.UID) -> Decoder:
    if syntax in _SYNTAXES:
        decoder = Decoder(syntax)
        decoder.add_plugin("imagecodecs", (__name__, "decode_fragment"))
        return decoder
    try:
        return get_decoder(syntax)
    except NotImplementedError as error:
        raise UnreadableError(f"the DICOM transfer syntax {syntax.name} is not supported") from error


def is_available(syntax: str) -> bool:
    return syntax in _SYNTAXES


def decode_fragment(encoded: bytes, runner: DecodeRunner) -> bytes:
    if not is_whole(encoded):
        raise ValueError("the compressed frame is cut short")
    # A buffer of the header's size also stops a stream that claims a far larger picture.
    buffer: Any = bytearray(
        runner.rows * runner.columns * runner.samples_per_pixel * max(2, runner.bits_allocated // 8)
    )
    if runner.transfer_syntax in _JPEG:
        # Naming one colour space for both ends leaves the conversion to pydicom, which knows the header.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        values = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space, out=buffer)
    elif runner.transfer_syntax in _JPEG_2000:
        values = imagecodecs.jpeg2k_decode(encoded, out=buffer)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    else:
        values = imagecodecs.jpegls_decode(encoded, out=buffer)
    runner.set_option("bits_allocated", 8 * values.dtype.itemsize)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", int(values.shape[-1] != runner.samples_per_pixel))
    return np.ascontiguousarray(values).tobytes()
