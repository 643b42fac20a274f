"""Text that is safe on any terminal."""

import re
import unicodedata

from lmscli.syntax.vocabulary import GREEK

_ASCII = GREEK | {
    "≈": "~", "−": "-", "×": "x", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "•": "*", "…": "...", "⊥": "_perp",
    "\u0302": "_hat", "ᵀ": "^T", "ᴴ": "^H", "⁺": "^+", "⁻": "^-", "²": "^2", "³": "^3", "‖": "||", "√": "sqrt",
    "∫": "int", "∑": "sum", "∞": "inf", "→": "->", "∝": "prop. to", "∂": "d", "∈": "in", "±": "+-", "’": "'", "✗": "x",
} | dict.fromkeys("⎡⎢⎣", "[") | dict.fromkeys("⎤⎥⎦", "]")  # fmt: skip
# Characters that command a terminal, change the direction of text, break a line or are invisible. Tabs and new lines
# are left to the layout, and the two joiners stay, since Persian and the Indian scripts are spelled with them.
CONTROLS = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff"
    r"\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
)


def printable(text: str, encoding: str) -> str:
    """Return the text with control characters made visible, and what the terminal cannot encode spelled in ASCII."""
    if not text.isprintable():
        text = re.sub(CONTROLS, "?", text)
    if text.isascii() or encoding.startswith("utf"):
        return text
    return "".join(character if character.encode(encoding, "ignore") else _spelled(character) for character in text)


def _spelled(character: str) -> str:
    plain = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return _ASCII.get(character) or plain or character.encode("ascii", "backslashreplace").decode()
