"""Durations and single times, as people type them in options and scenarios."""

import math
import re
from datetime import datetime, timedelta

from netstore.core.errors import InputError

_SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_SECONDS |= {"d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800, "y": 31_557_600, "year": 31_557_600}


def _number(text: str) -> int | float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return int(text) if re.fullmatch(r"\s*[-+]?\d+\s*", text) else value


def parse_duration(text: str) -> int | float | timedelta:
    """A bare number stays a number. With a unit, as in `90s`, `15min` or `2 hours`, it is a duration."""
    number = _number(text)
    if number is not None:
        return number
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d*)?)\s*([a-z]+?)s?\s*", text.lower())
    if not match or match[2] not in _SECONDS or text.lower().endswith("ms"):
        raise InputError(f"{text!r} is not a number or a duration such as 90s, 15min, 2h, 1d or 4w.")
    return timedelta(seconds=min(float(match[1]) * _SECONDS[match[2]], 1e13))


def parse_time(text: str) -> int | float | datetime:
    """A number, or an instant in ISO 8601."""
    number = _number(text)
    if number is not None:
        return number
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text!r} is not a number or an ISO time such as 2024-03-01T09:30Z.") from None
