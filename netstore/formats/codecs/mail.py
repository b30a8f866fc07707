"""mbox mailboxes. Only addresses, dates and message ids are read: never subjects or bodies."""

import re
from datetime import UTC, datetime
from email.message import Message
from email.parser import HeaderParser
from email.utils import getaddresses, parsedate_to_datetime
from functools import lru_cache

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.files import File, naming_errors
from netstore.formats.options import Options
from netstore.networks import Interactions, Provenance, Vertices
from netstore.networks.columns import INSTANT
from netstore.numerics.ragged import offsets_of

#: An envelope line. A header must follow it, since a body may have an unescaped line that begins with From.
ENVELOPE = re.compile(rb"(?m)^From [^\n]*[0-9]:[0-9][^\n]*\n(?=[!-9;-~]+:)")

_END_OF_HEADERS = re.compile(rb"\n\r?\n|\Z")


def read_mbox(file: File, options: Options) -> Interactions:
    """Each message is its sender and then its recipients. A message that is filed twice counts once."""
    envelopes = list(ENVELOPE.finditer(file.data))
    if file.data.strip() and not envelopes:
        raise InputError(f"{file.name} has no line such as 'From ann@example.org Fri Mar  1 09:30:00 2024'.")
    messages: dict[object, tuple[datetime, str | None, list[tuple[str, str]]]] = {}
    without_sender = 0
    stops = [*(envelope.start() for envelope in envelopes[1:]), len(file.data)]
    for number, (envelope, stop) in enumerate(zip(envelopes, stops, strict=False), 1):
        place = f"Message {number:,} of {file.name}"
        end = _END_OF_HEADERS.search(file.data, envelope.end(), stop)
        with naming_errors(place, "mail", LookupError, ValueError, RecursionError):
            text = file.data[envelope.end() : end.start() if end else None]
            headers = HeaderParser().parsestr(text.decode(options.encoding or "utf-8", "replace"))
            people = _people(headers)
        if not people or people[0][1] != "from":
            without_sender += 1
            continue
        sent = _instant(headers["date"]) or _instant(" ".join(envelope[0].decode("latin-1").split()[2:]))
        if sent is None:
            raise InputError(f"{place} has no date that can be read: {headers['date']!r}.")
        identity = (headers["message-id"] or "").strip() or None
        messages.setdefault((identity, sent) if identity else number, (sent, identity, people))
    kept = list(messages.values())
    listed = [entry for *_, people in kept for entry in people]
    entries = pl.DataFrame(listed, {"address": pl.String, "field": pl.String}, orient="row")
    details = {"without_sender": without_sender, "repeats": len(envelopes) - without_sender - len(kept)}
    return Interactions(
        *Vertices.encode(entries["address"]),
        offsets_of(np.array([len(people) for *_, people in kept], np.int64)),
        kind="hyperedge",
        time=pl.Series([message[0] for message in kept], dtype=INSTANT),
        attributes=pl.DataFrame({"message_id": [message[1] for message in kept]}, {"message_id": pl.String}),
        member_attributes=entries.select("field"),
        provenance=Provenance(details=details),
    )


def _people(headers: Message) -> list[tuple[str, str]]:
    """Addresses in lower case, with their fields. A recipient who is named twice got one message."""

    def addresses(field: str) -> list[str]:
        return [address for line in headers.get_all(field, []) for address in _addresses(line)]

    recipients: dict[str, str] = {}
    for field in ("to", "cc", "bcc"):
        for address in addresses(field):
            recipients.setdefault(address, field)
    return [*((sender, "from") for sender in addresses("from")[:1]), *recipients.items()]


@lru_cache(2**16)
def _addresses(line: str) -> list[str]:
    """The addresses in one header. The same few headers make up most of a mailbox."""
    # List archives write "ann at example.org", and Outlook separates with semicolons.
    text = re.sub(r"^(\S+) at (\S+\.\S+)", r"\1@\2", line)
    text = " ".join((text if ":" in text else text.replace(";", ",")).split()).strip(" ,")
    found = (address.lower() for _, address in getaddresses([text]))
    return [address for address in found if "@" in address or (address and "@" not in text)]


def _instant(text: str | None) -> datetime | None:
    try:
        sent = parsedate_to_datetime(text or "")
        return sent.astimezone(UTC) if sent.tzinfo else sent.replace(tzinfo=UTC)
    except (ValueError, OverflowError, IndexError):
        return None
