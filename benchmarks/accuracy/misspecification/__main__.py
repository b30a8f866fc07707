"""Print one row for each quantity of each case. The exit status is 1 if any row misses its target."""

import argparse
import math
import sys
from collections import defaultdict
from importlib import import_module
from pkgutil import iter_modules

from benchmarks.accuracy import misspecification
from benchmarks.accuracy.misspecification.harness import summarise

AREAS = sorted({module.name for module in iter_modules(misspecification.__path__)} - {"harness", "__main__"})


def cell(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, style)


def main() -> int:
    parser = argparse.ArgumentParser(description=misspecification.__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; all unless given")
    parser.add_argument("--only", default="", help="run only the cases whose name holds this text")
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of replicates by this")
    arguments = parser.parse_args()
    print("| Case | Quantity | Model true | Runs | Measure | Rate | Withheld | Width | Adequate | Met |")
    print("|---" * 10 + "|")
    missed = 0
    for area in arguments.areas or AREAS:
        cases = import_module(f"{misspecification.__name__}.{area}").CASES
        for case in (case for case in cases if arguments.only in case.name):
            outcomes = defaultdict(list)
            for seed in range(math.ceil(case.replicates * arguments.scale)):
                for quantity, outcome in case.run(seed).items():
                    outcomes[quantity].append(outcome)
            for quantity, found in outcomes.items():
                row = summarise(found, case.true_model)
                missed += not row.met
                cells = [case.name, quantity, "yes" if case.true_model else "no", len(found), row.measure]
                cells += [cell(row.rate, ".0%"), cell(row.withheld, ".0%"), cell(row.width, ".2f")]
                cells += [cell(row.adequate, ".0%"), "yes" if row.met else "NO"]
                print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"\n{missed} rows miss their target.")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
