"""The change alarm on calls.toml, without its change and with it: `python -m benchmarks.accuracy.alarm`."""

from pathlib import Path

import numpy as np

import dynamics
from dynamics.sinks.memory import Discard

RUNS = 200
CALLS = dynamics.Scenario.read(Path(__file__).parents[2] / "examples" / "scenarios" / "calls.toml")


def alarm_time(scenario: dynamics.Scenario, seed: int) -> float:
    """When the alarm fires, or infinity."""
    process = {**scenario.to_dict()["process"][0], "monitors": ["alarm"]}
    session = dynamics.prepare(scenario.changed(seed=seed, process=[process]))
    (alarm,) = session.monitors
    alarm.fired.callbacks.append(lambda _: session.stop())
    session.run(scenario.until, Discard())
    return np.inf if alarm.time is None else alarm.time


def main() -> None:
    quiet = np.array([alarm_time(CALLS.changed(change=[]), seed) for seed in range(RUNS)])
    print(f"With no change it fired in {np.isfinite(quiet).sum()} of {RUNS} runs.")
    delays = np.array([alarm_time(CALLS, seed) for seed in range(RUNS, 2 * RUNS)]) - CALLS.change[0].at
    after = delays[(delays > 0) & np.isfinite(delays)]
    print(
        f"With the change it fired before it in {(delays <= 0).sum()} and after it in {len(after)} of {RUNS}."
    )
    low, median, high = np.quantile(after, [0.05, 0.5, 0.95])
    print(f"The median delay was {median:.0f} units of time; 90% lay between {low:.0f} and {high:.0f}.")


if __name__ == "__main__":
    main()
