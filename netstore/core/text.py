"""Users' text, made safe to show."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a terminal or an SVG shows them."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
