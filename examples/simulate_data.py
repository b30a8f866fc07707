"""Write the example data. All of it is simulated: no real person, trade, flight or school is in it.

The office, the ratings, the purchases and the ward follow plain rules that are none of netstore's models, so
no method is shown data of its own making. The mail, the flights and the school are drawn from its models.
"""

from contextlib import chdir
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

import netstore
from dynamics import Cycle, Session
from netstore.models import Markov, Rewiring

HERE = Path(__file__).parent
DAY = 86_400
MONDAY = datetime(2025, 1, 6)
FIRST = (
    "ada ben cora dev eli fay gus hana ivo jun kai lena milo nia omar pia raj sol tess uma vik wen yara zed"
)
LAST = (
    "abara berg cruz diaz eng fox gill holm ito jain kerr lund moss naik okoro park quinn roy sato tan ueda"
)
LAST += " vega wolf xu young zaman"
PEOPLE = [f"{first}.{last}" for first, last in product(FIRST.split(), LAST.split())]
#: How busy each hour of the day is, from midnight.
WORKING_DAY = [1, 1, 1, 1, 1, 1, 3, 12, 45, 90, 100, 85, 45, 60, 85, 80, 60, 30, 12, 6, 5, 4, 3, 2]
EVENINGS = [4, 2, 1, 1, 1, 1, 2, 4, 5, 6, 6, 7, 8, 7, 6, 6, 7, 8, 10, 12, 13, 12, 9, 6]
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


def choose(rng: np.random.Generator, weights: ArrayLike, size: int | None = None) -> Any:
    """Draw positions in proportion to their weights."""
    weights = np.asarray(weights, float)
    return rng.choice(len(weights), size, p=weights / weights.sum())


def moments(rng: np.random.Generator, daily: ArrayLike, hours: ArrayLike) -> np.ndarray:
    """Seconds in order, given each day's mean number and how busy each hour is."""
    days = np.repeat(np.arange(len(daily)), rng.poisson(daily))
    return np.sort(days * DAY + choose(rng, hours, len(days)) * 3600 + rng.integers(3600, size=len(days)))


def write_log(name: str, header: list[str], rows: list[tuple]) -> None:
    """Write rows in time order. Their `time` counts seconds from the first Monday of 2025."""
    table = pl.DataFrame(rows, header, orient="row").sort("time", maintain_order=True)
    table.with_columns(time=clock(MONDAY, "time")).write_csv(HERE / f"simulated-{name}.csv")


def office() -> None:
    """Eight weeks of mail in four departments. Six people move on 3 February; one is phished on the 19th."""
    rng = np.random.default_rng(1)
    listed = np.repeat(["sales", "engineering", "support", "finance"], [20, 22, 18, 12])
    staff = len(listed)
    names, activity = rng.choice(PEOPLE, staff, replace=False), rng.lognormal(0, 0.6, staff)
    hired = np.where(rng.random(staff) < 0.2, rng.uniform(0, 56 * DAY, staff), 0)
    liking = rng.lognormal(0, 0.8, (staff, staff)) * (1 - np.eye(staff))
    moved = listed.copy()
    moved[np.flatnonzero(listed == "support")[:6]] = "sales"
    rows = []
    for time in moments(rng, [70, 70, 70, 70, 60, 5, 5] * 8, WORKING_DAY):
        department, present = listed if time < 28 * DAY else moved, activity * (hired <= time)
        sender = choose(rng, present)
        weights = present * liking[sender] * np.where(department == department[sender], 12, 1)
        to = list(dict.fromkeys(choose(rng, weights, rng.geometric(0.75))))
        rows.append((names[sender], ";".join(names[to]), time))
        if rng.random() < 0.35:
            rows.append((names[to[0]], names[sender], time + int(rng.lognormal(7, 1))))
    phished = choose(rng, (listed == "finance") & (hired == 0))
    for colleague in np.flatnonzero((hired < 44 * DAY) & (np.arange(staff) != phished)):
        rows.append((names[phished], names[colleague], 44 * DAY + 10 * 3600 + rng.integers(1800)))
    write_log("office", ["from", "to", "time"], rows)
    pl.DataFrame({"name": names, "department": listed}).write_csv(HERE / "simulated-office-staff.csv")


def ratings() -> None:
    """Half a year of traders who rate each other. A few cheat, and on 20 May a ring smears the best known."""
    rng, traders = np.random.default_rng(2), 700
    joined, stays = np.sort(rng.uniform(-30, 180, traders)) * DAY, rng.exponential(60 * DAY, traders)
    activity, cheats = rng.lognormal(0, 1.1, traders), rng.random(traders) < 0.05
    rated = {}
    for time in moments(rng, np.linspace(7, 14, 180), EVENINGS):
        present = activity * (joined <= time) * np.where(time < joined + stays, 1, 0.05)
        one, other = choose(rng, present, 2)
        for source, target in [(one, other), (other, one)][: (one != other) * (1 + (rng.random() < 0.7))]:
            wronged = rng.random() < (0.7 if cheats[target] else 0.02)
            rating = -rng.integers(5, 11) if wronged else min(rng.geometric(0.5), 10)
            rated.setdefault((source, target), (rating, time + int(rng.lognormal(6, 1.5))))
    known = np.bincount([target for (_, target), (_, time) in rated.items() if time < 134 * DAY])
    for pair in product(range(traders, traders + 6), np.argsort(-known, kind="stable")[:5]):
        rated[pair] = -10, 134 * DAY + rng.integers(DAY)
    rows = [(f"t{source}", f"t{target}", *rest) for (source, target), rest in rated.items()]
    write_log("ratings", ["source", "target", "rating", "time"], rows)


def purchases() -> None:
    """Four months of a shop. Users and items are both numbered from 1, and each user favours one genre."""
    rng, users, items = np.random.default_rng(3), 900, 250
    joined, released = (np.sort(rng.uniform(-60, 120, count)) * DAY for count in (users, items))
    activity, appeal = rng.lognormal(0, 1, users), rng.lognormal(0, 1, items)
    taste, genre = rng.integers(6, size=users), rng.integers(6, size=items)
    rows = []
    for time in moments(rng, np.linspace(25, 45, 120), EVENINGS):
        user = choose(rng, activity * (joined <= time))
        fresh = (released <= time) * np.exp((released - time) / (45 * DAY))
        rows.append((user + 1, choose(rng, appeal * fresh * np.where(genre == taste[user], 15, 1)) + 1, time))
    write_log("purchases", ["user_id", "item_id", "time"], rows)


def ward() -> None:
    """Three days on a ward. A row says that two people were face to face in some minute."""
    rng, roles = np.random.default_rng(4), np.array(["doctor", "nurse", "patient"])
    role = np.repeat([0, 1, 2], [6, 12, 18])
    meeting = np.array([[6, 1, 1], [1, 4, 2], [1, 2, 0.1]])[np.ix_(role, role)]
    activity = rng.lognormal(0, 0.5, len(role))
    weights = np.triu(meeting * np.outer(activity, activity) * rng.lognormal(0, 0.7, meeting.shape), 1)
    rows = set()
    for time in moments(rng, [350] * 3, np.add(WORKING_DAY, 8)):
        one, other = divmod(choose(rng, weights.ravel()), len(role))
        for minute in time // 60 + np.arange(rng.geometric(0.4)):
            rows.add((60 * minute, f"w{one}", f"w{other}", *roles[role[[one, other]]]))
    write_log("ward", ["time", "source", "target", "source_role", "target_role"], sorted(rows))


def mail() -> None:
    """Twelve weeks of a firm's email, with replies, bursts and a daily cycle. It opens up in the seventh."""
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
    log = session.network("mail").to_frame().filter(pl.col("source") != pl.col("target"))
    log = log.select(renamed(["source", "target"], PEOPLE), time=clock(MONDAY, "time"))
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
    office()
    ratings()
    purchases()
    ward()
