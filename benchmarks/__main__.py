"""Print every speed and memory ratio beside its target: `python -m benchmarks [AREA ...]`."""

import importlib
import pkgutil
import sys

from benchmarks import speed
from netstore.core.errors import choose

areas = {module.name: module for module in pkgutil.iter_modules(speed.__path__)}
print("| Job | Against | Ours | Theirs | Ratio | Target | Met | Note |\n|---|---|---|---|---|---|---|---|")
for area in sys.argv[1:] or areas:
    choose(areas, area, "benchmark")
    for row in importlib.import_module(f"benchmarks.speed.{area}").rows():
        costs = [f"{cost:.3g} {row.unit}" for cost in (row.ours, row.theirs)]
        verdict = (
            ["", ""]
            if row.target is None
            else [f"{row.target:.3g}x", "yes" if row.ratio >= row.target else "no"]
        )
        print(
            "|",
            " | ".join([row.job, row.against, *costs, f"{row.ratio:,.2f}x", *verdict, row.note]),
            "|",
            flush=True,
        )
