"""Bytes into text, in the encodings that editors and spreadsheets save."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from lmscli.errors import InputError
from lmscli.inputs.files import File

_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
# A few names among many digits are too little to choose from all code pages: `µm` would be read as Chinese.
_LATIN_PAGES = ["cp1252", "latin_1"]
_OTHER_PAGES = ["cp1251", "cp932", "gb18030", "latin_1"]


def is_wide(data: bytes) -> bool:
    """Whether this is UTF-16 or UTF-32, where digits and line ends are padded with zero bytes."""
    return data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or 5 * data.count(0) > len(data)


def encoding_of(data: bytes, label: str) -> str:
    """The encoding of these whole characters. Valid UTF-8 is UTF-8: the detector takes some of it for UTF-16."""
    if not is_wide(data) and data.decode(errors="ignore").encode() == data:
        return "utf_8"
    from charset_normalizer import from_bytes

    pages = _OTHER_PAGES if re.search(rb"[\x80-\x9f\xa1-\xff]{4}", data) else _LATIN_PAGES
    match = from_bytes(data, cp_isolation=_WIDE_ENCODINGS if is_wide(data) else pages, threshold=10).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{label} is not a text file.", "If it is compressed, unpack it first.")
    return match.encoding


def unreadable(file: File, error: OSError) -> InputError:
    return InputError(f"Cannot read {file.label}: {error.strerror or error}.")


def read_text(file: File) -> str:
    """The whole file, without its byte-order mark, and with every line ending in `\\n`."""
    try:
        data = file.path.read_bytes()
    except OSError as error:
        raise unreadable(file, error) from None
    text = data.decode(encoding_of(data, file.label))
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
