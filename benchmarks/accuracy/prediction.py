"""The mean reciprocal rank of `predict --evaluate` on public logs, with the default settings."""

import time

import netstore
from benchmarks.accuracy.misspecification.harness import data_folder

#: Each log, its reading options, and its target.
LOGS = {
    "Wikipedia": ("events/wikipedia.csv.gz", {}, 0.84),
    "Enron": ("events/enron.csv.gz", {}, 0.66),
    "CollegeMsg": ("edges/CollegeMsg.txt.gz", {"columns": "source,target,time"}, 0.68),
    "Bitcoin OTC": ("edges/soc-sign-bitcoinotc.csv.gz", {"columns": "source,target,_,time"}, 0.39),
}

if __name__ == "__main__":
    print("| Log | Updated every | MRR | Target | Recency | Popularity | Seconds |\n" + "|---" * 7 + "|")
    for name, every in [*((name, 1) for name in LOGS), ("Wikipedia", 200)]:
        file, options, target = LOGS[name]
        log, start = netstore.read(data_folder() / file, **options), time.perf_counter()
        found = netstore.predict(log, evaluate=True, update_every=every)
        cells = [name, every, f"{found.mrr:.3f}", target if every == 1 else ""]
        cells += [
            *(f"{rule.mrr:.3f}" for rule in found.baselines.values()),
            round(time.perf_counter() - start),
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
