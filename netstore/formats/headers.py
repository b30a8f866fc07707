"""The usual headers, and the roles that they imply."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product

#: Headers for a source, and those for the target that go with it.
_PAIRS = {
    "source": "target targets destination dest sink",
    "src": "dst tgt dest",
    "from": "to",
    "sender": "recipient recipients receiver receivers",
    "caller": "callee receiver recipient",
    "calling": "called",
    "anumber": "bnumber",
    "origin": "destination dest",
    "orig": "dest",
    "tail": "head",
    "fromnode": "tonode",
    "sourcenode": "targetnode",
    "startnode": "endnode",
    "startstation": "endstation",
    "ego": "alter",
    "citing": "cited",
    "follower": "followee followed",
    "nominator": "nominee",
    "lender": "borrower",
    "payer": "payee",
    "buyer": "seller",
    "exporter": "importer",
    "parent": "child",
    "winner": "loser",
    "predator": "prey",
    "mentor": "mentee protege",
    "von": "nach",
    "absender": "empfänger",
}
#: Pairs whose words imply nothing apart.
_COMPANIONS = {
    **dict.fromkeys(("person", "user", "name"), "friend colleague contact partner"),
    "author": "coauthor",
}
#: Words for a time that are put together, as in `sent_date` and `created_on`.
_EVENTS = (
    "sent send received created creation posted call message transaction payment trade order block event "
    "interaction relationship publication release"
)
_DATED = " ".join(
    map("".join, product(_EVENTS.split(), ("timestamp", "datetime", "at", "on", "date", "year")))
)
#: Headers for each role, as `word` spells them. Where two columns could have a role, the earlier word wins.
_HEADERS = {
    "source": " ".join(_PAIRS),
    "target": " ".join(_PAIRS.values()),
    "members": "members participants authors nodes vertices hyperedge path hops route itinerary attendees "
    "actors cast items people coauthors",
    "interaction": "interaction hyperedge edge group event message paper meeting thread path movie film "
    "publication article basket order transaction session team project trip",
    "vertex": "vertex node member participant author actor person user attendee item product species hop",
    "time": "time timestamp datetime sentat createdat ts unixtime unixts epoch sent when t date datum "
    f"zeit {_DATED} senttime eventtime transactiontime year day",
    "count": "count counts multiplicity frequency freq abundance n",
    "wave": "wave snapshot",
    "start": "start onset starttime startdate callstart begin since",
    "end": "end terminus endtime enddate until stop",
    "formed": "formed",
    "position": "position",
}
HEADERS = {role: words.split() for role, words in _HEADERS.items()}
ROLE_WORDS = frozenset(word for words in HEADERS.values() for word in words) | {"weight"}
_THINGS = (
    "student course class director board company firm employee customer club committee organization "
    "organisation hero comic character book song artist tag plant pollinator host parasite gene disease drug "
    "legislator bill"
)
_NOUNS = (
    "name title friend contact manager boss supervisor advisor report worker partner colleague coauthor "
    "neighbor neighbour teacher donor giver taker mention reply retweeter hometeam awayteam quelle ziel "
    "origen destino"
)
#: Kinds of thing that a two-mode table joins.
THINGS = {*HEADERS["vertex"], *HEADERS["interaction"], *_THINGS.split()} - {"vertex", "node"}
#: Words that are more often a header than a vertex, whether or not they imply a role.
NOUNS = ROLE_WORDS | THINGS | set(_NOUNS.split())
CALENDAR = ["year", "month", "day"]
#: What may follow a header's word, from the best name for a vertex to the worst.
_ENDINGS = ("", "address", "email", "id", "name")


@lru_cache(4096)
def word(header: str) -> str:
    """A header without its case, punctuation, bracketed unit or a suffix such as `id`."""
    plain = re.sub(r".*:(start|end)_id", r"\1node", header[:200].casefold())  # Neo4j's import files.
    plain = re.sub(r"[\W_]+", "", re.sub(r"\(.*\)|\[.*\]", "", plain))
    return re.sub(r"(?<=..)(ids?|name|address|email|utc)$", "", plain)


def complete(roles: Sequence[str | None]) -> bool:
    """Whether these roles say who took part."""
    held = set(roles)
    shapes = ({"source", "target"}, {"members"}, {"interaction", "vertex"}, {"vertex", "count"})
    return any(shape <= held for shape in shapes)


def numbered(words: Sequence[str]) -> list[int]:
    """The first run of columns such as `node1, node2` or `author_a, author_b, author_c`."""
    for first, text in enumerate(words):
        for marks in ("123456789", "0123456789", "abcdefgh", "ij", "uv"):
            run = [f"{text[:-1]}{mark}" for mark in marks]
            if len(text) > 2 and text == run[0] and run[1] in words:
                stem = re.escape(text[:-1]) + (r"\d+" if marks[0].isdigit() else f"[{marks}]")
                return [i for i in range(first, len(words)) if re.fullmatch(stem, words[i])]
    return []


def _distinct_words(header: Sequence[str]) -> list[str]:
    """Each column's word. Only one of `From (Name)` and `From (Address)` keeps it, and likewise for `To`."""
    words = [word(cell) for cell in header]

    def rank(index: int) -> int:
        ending = re.sub(r"[\W_]+", "", header[index].casefold()).removeprefix(words[index])
        return _ENDINGS.index(ending) if ending in _ENDINGS else len(_ENDINGS)

    best = {words[index]: index for index in sorted(range(len(words)), key=rank)[::-1]}
    return [text if best[text] == index else "" for index, text in enumerate(words)]


def _pairs(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Columns that go together. In `from, to, source`, the source of the data is not that of the edge."""
    for first, seconds in (_PAIRS | _COMPANIONS).items():
        for second in seconds.split() if first in words else ():
            if second in words:
                yield words.index(first), words.index(second)


def _qualified_pair(header: Sequence[str]) -> tuple[int, int] | None:
    """The columns such as `from_account, to_account` or `ipSrc, ipDst`, if there is just one such pair."""
    sides: dict[str, list[str]] = {}
    for index, cell in enumerate(header[:100]):
        parts = [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\S*[0-9]", cell[:200])]
        for side, rest in ((parts[0], parts[1:]), (parts[-1], parts[:-1])) if len(parts) > 1 else ():
            stem = "".join(rest)
            if len(stem) > 1 and stem.isalpha() and stem not in (*HEADERS["time"], "valid"):
                sides.setdefault(stem, [""] * len(header))[index] = side
    found = {pair for words in sides.values() for pair in _pairs(words)}
    return found.pop() if len(found) == 1 else None


def _date_parts(words: Sequence[str], roles: Mapping[int, str]) -> list[int]:
    """The columns that make one time with the one that has that role: a date and a clock, or y, m and d."""
    chosen = next(words[index] for index, role in roles.items() if role == "time")
    stem = re.sub("(date|time)$", "", chosen)
    for parts in ([stem + "date", stem + "time"], CALENDAR, CALENDAR[:2]):
        if chosen in parts and set(parts) <= set(words):
            return [words.index(part) for part in parts]
    return []


def usual(header: Sequence[str], given: Mapping[int, str] | None = None) -> dict[int, str]:
    """The roles that headers imply, by column, around those already given."""
    roles, words = dict(given or {}), _distinct_words(header)

    def free(role: str) -> int | None:
        found = (
            i for name in HEADERS[role] for i, text in enumerate(words) if text == name and i not in roles
        )
        return next(found, None)

    def claim(*together: str) -> bool:
        places = {free(role): role for role in together if role not in roles.values()}
        if None not in places:
            roles.update({i: role for i, role in places.items() if i is not None})
        return None not in places

    pair = next((ends for ends in _pairs(words) if roles.keys().isdisjoint(ends)), None)
    if pair is None and not any(text in HEADERS["members"] for text in words):
        pair = _qualified_pair(header)
    if pair and not {"source", "target", "members", "vertex"} & set(roles.values()):
        roles |= dict(zip(pair, ("source", "target"), strict=True))
    for shape in (("source", "target"), ("interaction", "vertex"), ("members",), ("vertex", "count")):
        if not complete(list(roles.values())) and claim(*shape):
            break
    if "members" in roles.values() and "sender" in words and not given:
        claim("source")
    if "target" in roles.values() and not given:
        roles |= {i: "target" for i, text in enumerate(words) if text in ("cc", "bcc")}
    if "interaction" in roles.values():
        claim("position")
    if "time" not in roles.values() and "source" in roles.values() and not claim("wave"):
        claim("start", "end")
    if not {"wave", "start", "time"} & set(roles.values()):
        if claim("time"):
            roles |= dict.fromkeys(set(_date_parts(words, roles)) - roles.keys(), "time")
        elif (start := free("start")) is not None:
            roles[start] = "time"
    if {"source", "time"} <= set(roles.values()):
        claim("formed")
    claim("count")
    return roles
