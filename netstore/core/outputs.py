"""Writing a file without losing one: atomic replacement, and only of what netstore itself wrote.

Each file written is noted, by its size and modification time, in the user's state folder. A file that has no
such note, or has changed since, is someone's data and is replaced only when forced.
"""

import hashlib
import os
import platform
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from netstore.core.errors import InputError

FilePath = str | os.PathLike[str]

_FORCED: ContextVar[bool] = ContextVar("forced", default=False)


@contextmanager
def forcing(force: bool = True) -> Iterator[None]:
    """Let every write within the block replace any file."""
    token = _FORCED.set(force or _FORCED.get())
    try:
        yield
    finally:
        _FORCED.reset(token)


def check_output(file: FilePath, is_own: Callable[[Path], bool] = lambda path: False) -> Path:
    """Return the path of a file that may be written, or say why it may not. Call it before long work.

    `is_own` recognises, by its content, an unchanged file that netstore wrote and that has no note.
    """
    path = Path(file).expanduser()
    if not path.parent.is_dir():
        raise InputError(f"{str(file)!r} cannot be written: there is no folder {str(path.parent)!r}.")
    if path.exists() and not path.is_file():
        raise InputError(f"{str(file)!r} cannot be written: it is a folder or a device.")
    if path.exists() and path.stat().st_size and not (_FORCED.get() or _is_ours(path) or is_own(path)):
        raise InputError(
            f"{str(file)!r} exists, and is not as netstore wrote it. Name another file, or pass `force=True` "
            "to replace it."
        )
    return path


def note_written(path: Path) -> None:
    """Note that netstore wrote a file as it now stands. `replacing` does so itself."""
    with suppress(OSError):  # Without the note, replacing the file merely has to be forced.
        note = _note(path)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(_stamp(path))


def draft_beside(path: Path) -> Path:
    """Name a temporary file or folder beside a path, and delete those that dead processes left there."""
    prefix = f".netstore-{_digest(platform.node())[:8]}-"
    for left in path.parent.glob(f"{prefix}*-*.part"):
        import psutil

        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(left.name.split("-")[2])):
                shutil.rmtree(left) if left.is_dir() else left.unlink()
    return path.with_name(f"{prefix}{os.getpid()}-{secrets.token_hex(4)}.part")


@contextmanager
def replacing(*paths: Path) -> Iterator[list[Path]]:
    """Yield an empty draft for each path. They take the paths' places only once all are whole and on disk.

    The caller has passed to `check_output` each path that the user named.
    """
    targets = [path.resolve() for path in paths]
    drafts = [draft_beside(target) for target in targets]
    # A file beside a private one is as private as it is.
    existing = next((target for target in targets if target.exists()), None)
    try:
        for draft in drafts:
            draft.touch(exist_ok=False)
            if existing:
                shutil.copymode(existing, draft)
        yield drafts
        for draft in drafts:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        for draft, target in reversed(list(zip(drafts, targets, strict=True))):
            note_written(draft.replace(target))
    except OSError as error:
        raise InputError(f"{str(paths[0])!r} cannot be written: {error.strerror or error}.") from error
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _is_ours(path: Path) -> bool:
    with suppress(OSError):
        return _note(path).read_text() == _stamp(path)
    return False


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _note(path: Path) -> Path:
    from platformdirs import user_state_path

    return user_state_path("netstore", appauthor=False) / "written" / _digest(path.resolve())


def _digest(name: FilePath) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
