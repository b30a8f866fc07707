"""Names that delimited text gives back as they are."""

import re
import unicodedata

from tests import strategies


def _as_typed(name):
    name = unicodedata.normalize("NFC", re.sub("[\u00a0\u202f]", " ", name)).strip()
    return name + "x" if re.fullmatch(r"[-0-9]*[., ][-0-9., ]*|", name) else name


typed_names = strategies.names.map(_as_typed)
