"""Bytes into text, in the encodings that editors and spreadsheets save."""

from lmscli.errors import InputError
from lmscli.inputs.files import File

# A few names among many digits are too little to choose from all code pages: `µm` would be read as Thai.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def encoding_of(data: bytes, label: str) -> str:
    """Return the name of the encoding that these bytes are in. Raises InputError if they are not text."""
    # The detector takes 0.1 s to load, and plain ASCII leaves it nothing to decide.
    if data.isascii() and 0 not in data:
        return "ascii"
    from chardet import detect

    found = detect(
        data, max_bytes=len(data), compat_names=False, include_encodings=_ENCODINGS, no_match_encoding="cp1252"
    )
    if found["encoding"] is None:
        raise InputError(f"{label} is not a text file.", "If it is compressed, unpack it first.")
    return found["encoding"]


def decoded(data: bytes, label: str) -> str:
    """Return the bytes as text, without byte-order marks, which joined files also have in the middle."""
    return data.decode(encoding_of(data, label), errors="replace").replace("\ufeff", "")


def read_text(file: File) -> str:
    """Return the whole of a text file, with every line ending in a line feed."""
    with file.opened() as stream:
        return decoded(stream.read(), file.label).replace("\r\n", "\n").replace("\r", "\n")
