"""The usual headers, and the roles that they name."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

#: Headers for a source, and those for the target that go with it.
_PAIRS = {
    "source": "target targets destination dest sink",
    "src": "dst tgt dest",
    "from": "to",
    "sender": "recipient recipients receiver receivers",
    "caller": "callee receiver recipient",
    "origin": "destination dest",
    "follower": "followee followed",
    "mentor": "mentee protege",
}
_OTHER_PAIRS = (
    "calling/called anumber/bnumber orig/dest tail/head fromnode/tonode sourcenode/targetnode ego/alter "
    "startnode/endnode startstation/endstation citing/cited nominator/nominee lender/borrower payer/payee "
    "buyer/seller exporter/importer parent/child winner/loser predator/prey von/nach absender/empfänger "
    "author/coauthor"
)
_PAIRS |= dict(pair.split("/") for pair in _OTHER_PAIRS.split())
#: Headers for each role, as `word` spells them. Where two columns could have a role, the earlier word wins.
_HEADERS = {
    "source": " ".join(word for word in _PAIRS if word != "author"),
    "target": " ".join(_PAIRS.values()),
    "members": "members participants authors nodes vertices hyperedge path hops route itinerary attendees "
    "actors cast items people coauthors",
    "interaction": "interaction hyperedge edge message meeting thread path basket order transaction session "
    "trip group event paper movie film publication article team project",
    "vertex": "vertex node member participant author actor person user attendee item product species hop",
    "time": "time timestamp datetime sentat createdat ts unixtime unixts epoch sent when t date datum zeit "
    "senttime eventtime transactiontime year day",
    "count": "count counts multiplicity frequency freq abundance n",
    "wave": "wave snapshot",
    "start": "start onset callstart begin since",
    "end": "end terminus until stop",
    "formed": "formed",
    "censored": "terminuscensored endcensored rightcensored censored",
    "position": "position",
}
HEADERS = {role: words.split() for role, words in _HEADERS.items()}
#: Interactions that take place once. The others, such as a film or a team, may be met at many times.
OCCASIONS = HEADERS["interaction"][: HEADERS["interaction"].index("group")]
#: Words for people in relation to one another, so that two such columns hold one set of vertices.
PEERS = {*"friend colleague contact partner neighbor neighbour manager boss supervisor advisor".split()}  # noqa: SIM905
_KINDS = (
    "student course class director board company firm employee customer club committee organization "
    "organisation hero comic character book song artist tag plant pollinator host parasite gene disease drug "
    "legislator bill"
)
#: Kinds of vertex. Two columns that name different kinds are two modes.
VERTEX_KINDS = {*HEADERS["vertex"], *HEADERS["interaction"], *_KINDS.split()} - {"vertex", "node"}
_OTHERS = (
    "weight name title report worker teacher donor giver taker mention reply retweeter hometeam awayteam "
    "quelle ziel origen destino"
)
#: Words that are more often a header than a vertex, whether or not they name a role.
NOUNS = {*" ".join([*_HEADERS.values(), _OTHERS]).split(), *VERTEX_KINDS, *PEERS}
CALENDAR = ["year", "month", "day"]
TIME_TOKENS = {"time", "timestamp", "datetime", "date", "ts", "epoch", "at", "on", "utc", "year"}
#: What may follow a header's word, from the best name for a vertex to the worst.
_ENDINGS = ("", "address", "email", "id", "name")


@lru_cache(4096)
def word(header: str) -> str:
    """A header without its case, punctuation, bracketed unit or a suffix such as `id`."""
    plain = re.sub(r".*:(start|end)_id", r"\1node", header[:200].casefold())  # Neo4j's import files.
    plain = re.sub(r"[\W_]+", "", re.sub(r"\(.*\)|\[.*\]", "", plain))
    plain = re.sub(r"(?<=..)(ids?|name|address|email|utc)$", "", plain)
    return re.sub(r"^(?:time|date)?(start|end)(?:ed)?(?:date)?(?:time(?:stamp)?|at)?$", r"\1", plain)


def tokens(header: str) -> list[str]:
    """The words of a header such as `sentDate` or `from_account`, in lower case."""
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", header[:200])]


def is_complete(roles: Mapping[int, str]) -> bool:
    """Whether these roles say who took part."""
    shapes = ("source target", "source targets", "members", "interaction vertex", "vertex count")
    return any(set(shape.split()) <= set(roles.values()) for shape in shapes)


def numbered(header: Sequence[str]) -> list[int]:
    """The first run of columns such as `node1, node2` or `author_a, author_b, author_c`."""
    words = [word(cell) for cell in header]
    for first, text in enumerate(words):
        for marks in ("123456789", "0123456789", "abcdefgh", "ij", "uv"):
            if len(text) > 2 and text[-1] == marks[0] and text[:-1] + marks[1] in words:
                stem = re.escape(text[:-1]) + (r"\d+" if marks[0].isdigit() else f"[{marks}]")
                return [i for i in range(first, len(words)) if re.fullmatch(stem, words[i])]
    return []


def _distinct_words(header: Sequence[str]) -> list[str]:
    """Each column's word. Only one of `From (Name)` and `From (Address)` keeps it, and likewise for `To`."""
    words = [word(cell) for cell in header]

    def rank(index: int) -> int:
        ending = "".join(tokens(header[index])).removeprefix(words[index])
        return _ENDINGS.index(ending) if ending in _ENDINGS else len(_ENDINGS)

    best = {words[index]: index for index in sorted(range(len(words)), key=rank)[::-1]}
    return [text if best[text] == index else "" for index, text in enumerate(words)]


def _pairs(words: Sequence[str]) -> list[tuple[int, int]]:
    firsts = [(index, text) for index, text in enumerate(words) if text in _PAIRS]
    return [(index, words.index(b)) for index, a in firsts for b in _PAIRS[a].split() if b in words]


def endpoint_pairs(header: Sequence[str]) -> list[tuple[int, int]]:
    """The columns that may be a source and its target: `from, to`, or failing that `from_bank, to_bank`."""
    words = _distinct_words(header)
    if (pairs := _pairs(words)) or not set(words).isdisjoint(HEADERS["members"]):
        return pairs
    sides: dict[str, list[str]] = {}
    for index, parts in enumerate(map(tokens, header[:100])):
        for side, rest in ((parts[0], parts[1:]), (parts[-1], parts[:-1])) if len(parts) > 1 else ():
            if (stem := "".join(rest)).isalpha() and len(stem) > 1 and stem not in (*TIME_TOKENS, "valid"):
                sides.setdefault(stem, [""] * len(header))[index] = side
    owners = [i for i, text in enumerate(words) if text in ("person", "user", "name", "employee")]
    peers = [(owner, i) for owner in owners[:1] for i, text in enumerate(words) if text in PEERS]
    return sorted({pair for stems in sides.values() for pair in _pairs(stems)}) or peers


def named_roles(header: Sequence[str], given: Mapping[int, str]) -> dict[int, str]:
    """The roles that the headers name, by column, around those already given."""
    roles, words = dict(given), _distinct_words(header)

    def claim(*together: str, instead: str | None = None) -> bool:
        """Give each of these roles to the free column that names it best, or else give none of them."""
        places = {}
        for role in (role for role in together if role not in roles.values()):
            found = (words.index(name) for name in HEADERS[role] if name in words)
            places[next((index for index in found if index not in roles), -1)] = instead or role
        roles.update({} if -1 in places else places)
        return -1 not in places

    if not {"source", "target", "members", "vertex"} & set(roles.values()):
        for pair in [pair for pair in endpoint_pairs(header) if roles.keys().isdisjoint(pair)][:1]:
            roles |= dict(zip(pair, ("source", "target"), strict=True))
    for shape in (("source", "target"), ("interaction", "vertex"), ("members",)):
        if not is_complete(roles):
            claim(*shape)
    # Beside a second kind of vertex, as in user, item and count, the rows are edges and not frequencies.
    one_kind = "vertex" in given.values() or sum(text in VERTEX_KINDS for text in words) < 2
    if one_kind and not is_complete(roles):
        claim("vertex", "count")
    if "members" in roles.values() and "sender" in words and not given:
        claim("source")
    if "target" in roles.values() and not given:
        roles |= {i: "target" for i, text in enumerate(words) if text in ("cc", "bcc")}
    if "interaction" in roles.values():
        claim("position")
    if "time" not in roles.values() and "source" in roles.values():
        claim("wave") or (claim("start", "end") and claim("censored"))
    untimed = {"wave", "start", "time"}.isdisjoint(roles.values())
    if untimed and (claim("time") or claim("start", instead="time")):
        chosen = next(words[index] for index, role in roles.items() if role == "time")
        for parts in (["date", "time"], CALENDAR, CALENDAR[:2]):  # Several columns may make one time.
            if chosen in parts and set(parts) <= set(words):
                roles = {words.index(part): "time" for part in parts} | roles
    if {"source", "time"} <= set(roles.values()):
        claim("formed")
    claim("count")
    return roles
