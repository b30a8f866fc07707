"""File locks by which the writers on one machine know at once whether each other is alive.

The operating system frees a lock when its process dies, and not while the process is suspended or busy.
"""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from netstore.store.server.installation import cache_folder


def _folder(uri: str) -> Path:
    port = uri.rpartition(":")[2]
    return cache_folder() / "writers" / quote(f"{platform.node()}-{port}", safe="")


@contextmanager
def writing(uri: str, token: str) -> Iterator[None]:
    """Hold a writer's lock for the length of a block, if this user has a cache folder to keep it in."""
    with ExitStack() as stack:
        with suppress(OSError):
            _folder(uri).mkdir(parents=True, exist_ok=True)
            stack.callback(forget, uri, token)
            stack.enter_context(FileLock(_folder(uri) / token, thread_local=False))
        yield


def is_alive(uri: str, token: str) -> bool | None:
    """Whether a writer's process is running, or None if the writer is not known on this machine."""
    file = _folder(uri) / token
    try:
        if not (token.isalnum() and file.exists()):
            return None
        with FileLock(file, blocking=False):
            pass
        file.touch()  # Releasing a lock may delete its file, which is the only proof that the writer died.
    except Timeout:
        return True
    except OSError:
        return None
    return False


def forget(uri: str, token: str) -> None:
    """Delete the lock file of a writer that has ended."""
    if token.isalnum():
        with suppress(OSError):
            (_folder(uri) / token).unlink()


def any_alive(uri: str) -> bool:
    """Whether one of this user's processes is writing to a server."""
    return any(is_alive(uri, file.name) for file in _folder(uri).glob("*"))
