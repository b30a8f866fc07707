"""Whether sessions store each event exactly once when killed: `python -m benchmarks.accuracy.kills`.

A Hollywood session and a rewiring session run side by side into a temporary server. Each is killed outright
at 10 random moments and the server at 3 more. What is stored must be what an unbroken run stores.
Then a file grows and is rotated while its follower is killed 16 times and the server 4, and what is stored
must be what was written. `sessions` or `following` as an argument runs one of the two.
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

import dynamics
import netstore
from netstore.store import PrivateServer, Store

PROCESSES = {
    "calls": 'model = "hollywood"\nrate = 40\nalpha = 0.5\ntheta = 50\nsizes = { 2 = 0.8, 3 = 0.2 }\n'
    "[[change]]\nat = 300\nalpha = 0.7",
    "ties": 'model = "rewiring"\nsize = 100\nform = 0.004\ndissolve = 0.1\ninitial = "stationary"\n'
    "[[change]]\nat = 300\ndissolve = 0.2",
}
#: Small batches and no pace keep the writers inside a write nearly all the time.
OPTIONS = ("--batch-size", "100", "--json")
ENDLESS = "1e9"


def start(*words: str) -> subprocess.Popen:
    return subprocess.Popen(
        [sys.executable, "-m", "cli", "stream", *words, *OPTIONS], stdout=subprocess.DEVNULL
    )


def progress(store: Store) -> dict[str, float]:
    return dict(dynamics.sessions(store).select("name", "time").rows())


def wait_for_progress(store: Store, writers: dict[str, subprocess.Popen]) -> None:
    before = progress(store)
    while any(progress(store).get(name, 0) <= before.get(name, 0) for name in writers):
        assert all(writer.poll() is None for writer in writers.values()), "a writer ended by itself"
        time.sleep(0.3)


def compare(store: Store, name: str) -> str:
    broken, whole = store.load(name), store.load(f"{name}-unbroken")
    nodes, links = store.query(
        "RETURN COUNT { (:Vertex {network: $name}) }, COUNT { ()-[:TIE|MEMBER]->(:Vertex {network: $name}) }",
        {"name": name},
    ).row(0)
    same = (
        broken == whole
        and broken.to_frame().equals(whole.to_frame())
        and broken.vertices.names.equals(whole.vertices.names)
        and (nodes, links) == (len(whole.vertices), len(getattr(whole, "members", whole.source)))
    )
    return f"{name}: {broken!r} is {'the same as' if same else 'NOT the same as'} the unbroken run."


def sessions(home: Path, store: Store, server: PrivateServer) -> None:
    rng = random.Random(1)
    files = {name: home / f"{name}.toml" for name in PROCESSES}
    for name, file in files.items():
        file.write_text(f"seed = 7\nuntil = {ENDLESS}\n[[process]]\n{PROCESSES[name]}\n")
    writers = {name: start("run", str(file)) for name, file in files.items()}
    try:
        for victim in rng.sample(["writers"] * 10 + ["server"] * 3, 13):
            wait_for_progress(store, writers)
            time.sleep(rng.random())
            if victim == "server":
                psutil.Process(server.status().pid).kill()
                time.sleep(1)
                continue
            for name, writer in writers.items():
                writer.kill()
                writer.wait()
                writers[name] = start("resume", name)
        wait_for_progress(store, writers)
    finally:
        for writer in writers.values():
            writer.terminate()
            writer.wait()
    until = max(*progress(store).values(), 300) + 100
    for name, file in files.items():
        dynamics.resume(name, store=store, until=until)
        dynamics.run(dynamics.Scenario.read(file).changed(name=f"{name}-unbroken", until=until), store=store)
        print(compare(store, name))


def following(home: Path, store: Store, server: PrivateServer) -> None:
    rng, done, log = random.Random(1), threading.Event(), home / "log.csv"
    lines = ["source,target,time\n"]

    def write() -> None:
        """Add rows, some of them late, in pieces that end in mid-line."""
        while not done.wait(0.02):
            if len(lines) % 20_000 == 1:
                if log.exists():
                    log.rename(f"{log}.{len(lines)}")
                log.write_text(lines[0])
            times = [len(lines) + row - 500 * (rng.random() < 0.01) for row in range(20)]
            lines.extend(f"{rng.randrange(300)},{rng.randrange(len(lines) + 1)},{time}\n" for time in times)
            text, cut = "".join(lines[-20:]), rng.randrange(100)
            for piece in (text[:cut], text[cut:]):
                with log.open("a") as file:
                    file.write(piece)
                time.sleep(0.01)

    def follow() -> subprocess.Popen:
        words = ["stream", "follow", str(log), "--name", "log"]
        return subprocess.Popen([sys.executable, "-m", "cli", *words], stdout=subprocess.DEVNULL)

    (writer := threading.Thread(target=write)).start()
    follower = follow()
    try:
        for victim in rng.sample(["follower"] * 16 + ["server"] * 4, 20):
            wait_for_progress(store, {"log": follower})
            time.sleep(rng.random() / 2)
            if victim == "server":
                psutil.Process(server.status().pid).kill()
                time.sleep(1)
            else:
                follower.kill()
                follower.wait()
                follower = follow()
    finally:
        done.set()
        writer.join()
        follower.kill()
        follower.wait()
    dynamics.resume("log", store=store, idle=3)
    (home / "whole.csv").write_text("".join(lines))
    stored = store.load("log")
    same = stored == netstore.read(home / "whole.csv")
    print(f"log: {stored!r} is {'the same as' if same else 'NOT the same as'} what was written.")


TRIALS = {"sessions": sessions, "following": following}


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(NETSTORE_HOME=home, NETSTORE_URI="")
        server = PrivateServer(home)
        try:
            with Store() as store:
                for name in sys.argv[1:] or TRIALS:
                    TRIALS[name](Path(home), store, server)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
