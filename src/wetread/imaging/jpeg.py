"""Small helpers for JPEG, JPEG-LS and JPEG 2000 streams."""

from PIL import Image as Pil

_END_OF_IMAGE = b"\xff\xd9"
_JPEG_LS_FRAME = b"\xff\xf7"


def is_whole(encoded: bytes) -> bool:
    """Whether the stream has its end marker. The codecs fill a cut stream with grey instead of failing."""
    return _END_OF_IMAGE in encoded[-1024:]


def is_jpeg_ls(encoded: bytes) -> bool:
    """Whether the stream opens with JPEG-LS's frame marker, or with the SPIFF header that its encoders write."""
    return encoded[2:4] == _JPEG_LS_FRAME or (encoded[6:11] == b"SPIFF" and _JPEG_LS_FRAME in encoded[:64])


def draft(picture: Pil.Image, detail: int) -> None:
    """Have Pillow decode a JPEG in grey, and as small as leaves `detail` pixels on each side."""
    # Lossless JPEG, which has no quantization tables, cannot be scaled: the decoder would overrun Pillow's buffer.
    if getattr(picture, "quantization", None):
        picture.draft("L", (detail, detail))
