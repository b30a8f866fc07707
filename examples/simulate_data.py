"""Write the example data. All of it is simulated by netstore: no real person, flight or school is in it."""

from contextlib import chdir
from datetime import datetime
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import netstore
from dynamics import Cycle, Session
from netstore.models import Markov, Rewiring

HERE = Path(__file__).parent
DAY = 86_400
rng = np.random.default_rng(2025)


def renamed(columns: list[str], names: list[str]) -> pl.Expr:
    """Swap a simulation's vertex numbers for names."""
    return pl.col(columns).replace_strict(
        [str(number) for number in range(len(names))], rng.permutation(names)
    )


def clock(start: datetime, seconds: str) -> pl.Expr:
    return (pl.lit(start) + pl.duration(seconds=pl.col(seconds).cast(pl.Int64))).dt.to_string(
        "%Y-%m-%dT%H:%M:%SZ"
    )


def mail() -> None:
    """Twelve weeks of a firm's email, with replies, bursts and a daily cycle. It opens up in the seventh."""
    first = "ada ben cora dev eli fay gus hana ivo jun kai lena milo nia omar pia raj sol tess uma vik wen"
    first += " yara zed"
    last = "abara berg cruz diaz eng fox gill holm ito jain kerr lund moss naik okoro park quinn roy sato tan"
    last += " ueda vega wolf xu young zaman"
    habits = {
        "concentration": 2,
        "reciprocity": 0.6,
        "recency": 0.2,
        "reply": 0.2,
        "burst": 0.3,
        "presence": 0.1,
    }
    session = Session(seed=1)
    working_day = Cycle(75 / DAY, period=DAY, amplitude=0.95, peak=13 * 3600)
    session.arrivals("mail", Markov(alpha=0.15, theta=25, **habits), rate=working_day)
    session.change(42 * DAY, "mail", theta=220)
    session.run(until=84 * DAY)
    people = [f"{a}.{b}" for a, b in product(first.split(), last.split())]
    log = session.network("mail").to_frame().filter(pl.col("source") != pl.col("target"))
    log = log.select(renamed(["source", "target"], people), time=clock(datetime(2025, 1, 6), "time"))
    log.rename({"source": "from", "target": "to"}).write_csv(HERE / "simulated-mail.csv")


def flights() -> None:
    """Itineraries among made-up airports, in which each stop depends on the one before."""
    legs = {2: 0.35, 3: 0.4, 4: 0.1, 5: 0.15}
    trips = Markov(alpha=0.2, theta=20, concentration=4, reciprocity=0.5, sizes=legs, kind="path").simulate(
        9000, seed=2
    )
    codes = ["".join(letters) for letters in product("BDKLMNRST", "AEIOU", "LNRSVXZ")]
    stops = trips.to_frame().with_row_index().explode("members").with_columns(renamed(["members"], codes))
    flown = stops.filter((pl.col("members") != pl.col("members").shift()).all().over("index"))
    table = flown.group_by("index", maintain_order=True).agg(path=pl.col("members").str.join(" "))
    table.select("path").write_csv(HERE / "simulated-flights.csv")


def school() -> None:
    """Who stood near whom, each minute for six hours, in three classes of about 25."""
    classes = np.array(["1A", "1B", "2A"])
    form = np.array([[0.004, 0.0004, 0.0001], [0.0004, 0.003, 0.0001], [0.0001, 0.0001, 0.006]])
    dissolve = np.where(np.eye(3), 0.15, 0.4)
    history = Rewiring(form=form, dissolve=dissolve).simulate(75, until=359, initial="stationary", seed=3)
    minutes = pl.int_ranges(pl.col("start").cast(int), pl.col("end").fill_null(360).cast(int))
    contacts = history.to_frame().select("source", "target", second=minutes * 60).explode("second")
    contacts = contacts.sort("second", maintain_order=True)
    contacts = contacts.select(
        clock(datetime(2025, 3, 3, 8), "second").alias("time"), ("p" + pl.col("source", "target")).name.keep()
    )
    contacts.write_csv(HERE / "simulated-school-contacts.csv")
    block = history.vertices.attribute("block").cast(int).to_numpy()
    pupils = pl.DataFrame({"id": "p" + history.vertices.names, "class": classes[block]})
    pupils.write_csv(HERE / "simulated-school-pupils.csv")


def mail_sample() -> None:
    """A uniform sample of the mail. The file holds the record of how it was drawn."""
    with chdir(HERE):
        some = netstore.sample("edges", netstore.read("simulated-mail.csv"), 1000, seed=1)
        netstore.write(some, "simulated-mail-sample.parquet", force=True)


if __name__ == "__main__":
    mail()
    mail_sample()
    flights()
    school()
