"""Text that is safe on any terminal."""

import re
import unicodedata

from lmscli.syntax.vocabulary import GREEK

_ASCII = {
    "≈": "~", "−": "-", "×": "x", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "•": "*", "…": "...", "⊥": "_perp",
    "\u0302": "_hat", "\u0304": "_bar", "\u0303": "_tilde", "∏": "prod", "∗": "*", "‖": "||", "√": "sqrt",
    "∫": "int", "∑": "sum", "∞": "inf", "→": "->", "∝": "prop. to", "∂": "d", "∈": "in", "±": "+-", "’": "'", "✗": "x",
} | dict.fromkeys("⎡⎢⎣", "[") | dict.fromkeys("⎤⎥⎦", "]")  # fmt: skip
_RAISED, _LOWERED = "[⁰¹²³⁴-⁹⁺⁻ⁿᵀᴴᵏᵐⁱʲᴺˢ]", "[₀-₉₊₋ₖₘₙᵢⱼₓᵣₚₜₛₗ]"
_BEYOND_ASCII = rf"(?P<raised>{_RAISED}+)|(?P<lowered>{_LOWERED}+)|[^\x00-\x7f]"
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
    # The marks of one power or subscript are spelled together, and a spelled letter stands apart from its neighbours.
    return re.sub(_BEYOND_ASCII, lambda found: found[0] if _fits(found[0], encoding) else _spelled(found), text)


def _fits(text: str, encoding: str) -> bool:
    return text.encode(encoding, "ignore").decode(encoding) == text


def _spelled(found: re.Match[str]) -> str:
    text, (start, end) = found[0], found.span()
    before, after = found.string[max(start - 1, 0) : start], found.string[end : end + 2]
    plain = unicodedata.normalize("NFKD", text).replace("−", "-")
    gap = " " if after[:1].isalpha() and not re.match(f"{_RAISED}|{_LOWERED}", after) else ""
    if found["raised"]:
        return f"^{plain}{gap}" if re.fullmatch(r"-?\w+|\+", plain) else f"^({plain})"
    if found["lowered"]:
        return (plain if plain.isdigit() else f"_{plain}" if plain.isalnum() else f"_({plain})") + gap
    if text == "Σ" and re.match(r"[\w(\[]| [\w|(]", after):
        return "sum" + gap
    if text in GREEK:
        return (" " if before.isascii() and before.isalpha() else "") + GREEK[text] + gap
    if text == "√" and after[:1] != "(":
        return "sqrt "
    if plain[1:] in _ASCII and not (before.isalpha() or gap):
        return plain[0] + _ASCII[plain[1:]]
    return (
        _ASCII.get(text)
        or plain.encode("ascii", "ignore").decode()
        or text.encode("ascii", "backslashreplace").decode()
    )
