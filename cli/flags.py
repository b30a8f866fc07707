"""Respelling the library's messages for the command line.

The library names a Python argument in backticks: `size`, `header=False` or `columns='source,target'`.
Here those become --size, --no-header and --columns source,target.
"""

import ast
import re
import shlex
from collections.abc import Collection

#: Library functions that are also commands, which a message names as `netstore.fit`.
_COMMAND = r"`netstore\.(analyze|check|coherence|compare|describe|estimate|fit|forecast|predict|sample|test)`"
#: Users' text is quoted as Python quotes it. It is matched only so that it is left alone.
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")(?!\w)"""
_ARGUMENT = rf"`([a-z_]+)(?:=((?:{_QUOTED}|[^`\n])+))?`"
_PATTERN = re.compile("|".join([_COMMAND, _ARGUMENT, _QUOTED]))


def as_flags(message: str, flags: Collection[str]) -> str:
    """Respell each Python argument in a message as the running command takes it.

    Args:
        message: An error or a sentence from the library.
        flags: The names of the command's parameters. An argument that is not among them, and has a value,
            is passed through --option or --param. Failing those, a switch is taken to be another command's.

    Examples:
        >>> as_flags("Pass `header=False`, `columns='a b'` or `blocks=2`.", {"header", "columns", "option"})
        "Pass --no-header, --columns 'a b' or --option blocks=2."
        >>> as_flags("Sampling with `incident=True` has no such fault.", {"parent"})
        'Sampling with --incident has no such fault.'
    """

    def respell(match: re.Match[str]) -> str:
        command, name, literal = match.groups()
        if command:
            return f"`netstore {command}`"
        if name in flags:
            return _flag(name.replace("_", "-"), literal)
        general = next((each for each in ("option", "param") if each in flags), None)
        if general and literal:
            return f"--{general} {shlex.quote(f'{name}={_text(literal)}')}"
        return _flag(name.replace("_", "-"), literal) if name and literal == "True" else match[0]

    return _PATTERN.sub(respell, message)


def _flag(name: str, literal: str | None) -> str:
    if literal in (None, "True", "..."):
        return f"--{name}"
    return f"--no-{name}" if literal == "False" else f"--{name} {shlex.quote(_text(str(literal)))}"


def _text(literal: str) -> str:
    """Remove the quotes from a Python string. Any other literal is typed as it stands."""
    return ast.literal_eval(literal) if re.fullmatch(_QUOTED, literal) else literal
