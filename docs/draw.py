"""Draw the manual's pictures again, by running the pages that show them: `python -m docs.draw [PAGE ...]`."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

ROOT = Path(__file__).parents[1]


def blocks(page: Path) -> list[tuple[str, str]]:
    """The language and code of each example that is meant to run. A block marked `console` is not."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pictures(page: Path) -> list[str]:
    """The names of the pictures that a page shows."""
    return re.findall(r"\]\([./\w]*pictures/([\w.-]+)\)", page.read_text())


def draw(page: Path, folder: Path) -> None:
    """Run a page up to its last picture, in a folder with its own store, and keep the pictures small."""
    examples = blocks(page)
    last = max(k for k, (_, code) in enumerate(examples) if any(name in code for name in pictures(page)))
    settings = os.environ | {"NETSTORE_HOME": str(folder / "home")}
    (folder / "examples").symlink_to(ROOT / "examples")
    try:
        for language, code in examples[: last + 1]:
            program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
            subprocess.run([*program, code], cwd=folder, env=settings, check=True)
    finally:
        subprocess.run(["netstore", "server", "stop"], env=settings, check=False)
    for name in pictures(page):
        with Image.open(folder / name) as picture:
            small = picture.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
            small.save(ROOT / "docs/pictures" / name, optimize=True)


if __name__ == "__main__":
    for each in map(Path, sys.argv[1:]) if sys.argv[1:] else filter(pictures, ROOT.glob("docs/**/*.md")):
        with TemporaryDirectory() as scratch:
            draw(each, Path(scratch))
