"""The private Neo4j: one server for each home folder, shared by every command that uses that home."""

from __future__ import annotations

import os
import secrets
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil
from filelock import FileLock
from platformdirs import user_data_path

from netstore.core.errors import InputError, StoreError
from netstore.core.outputs import check_output, draft_beside, forcing, replacing
from netstore.core.progress import progress
from netstore.core.results import Result
from netstore.store.server import launch, process, writers
from netstore.store.server.installation import ANOTHER_NEO4J, DEFAULT_VERSION, Release

USER = "neo4j"

#: Recovery after a crash replays the log since the last checkpoint, so a start may be slow.
_START_SECONDS = 600
#: How long a backup or restore waits for writers to finish.
WAIT_SECONDS = 10

#: The note of a backup's or restore's temporary folder, and the name there of a backup that is fully loaded.
_UNFINISHED, _LOADED = "unfinished", "loaded"

_OWN_FILES = ("data", "conf", "logs", "password", "port", "version", "stopped", "keep", "used", _UNFINISHED)


@dataclass(frozen=True)
class ServerStatus(Result):
    """Whether the private Neo4j is running, and how another Cypher client can reach it."""

    running: bool
    uri: str | None
    pid: int | None
    user: str
    password_file: Path
    home: Path
    version: str

    def sentences(self) -> list[str]:
        if not self.running:
            return [f"The private Neo4j is not running. It starts when needed. Its data is in {self.home}."]
        return [
            f"The private Neo4j {self.version} is running as process {self.pid}. Its data is in {self.home}.",
            f"Another Cypher client can connect to {self.uri} as the user {self.user}.",
            f"The password is in {self.password_file}.",
            "Stop it with: netstore server stop",
        ]


@dataclass(frozen=True)
class Backup(Result):
    """A backup that was written or restored. `previous` is where a restore put the data that it replaced."""

    file: Path
    restored: bool = False
    previous: Path | None = None

    def sentences(self) -> list[str]:
        done = f"The store was {'restored from' if self.restored else 'backed up to'} {self.file}."
        kept = f"The data that it replaced is in {self.previous}; delete that folder when you are sure."
        return [done, kept] if self.previous else [done]


class PrivateServer:
    """The Neo4j that netstore installs and runs for one user. `Store` starts it when it is needed.

    Args:
        home: The folder of its data. By default NETSTORE_HOME, or else the user's data folder.

    Examples:
        >>> PrivateServer("unused").status().running
        False
    """

    def __init__(self, home: str | Path | None = None) -> None:
        chosen = home or os.environ.get("NETSTORE_HOME") or user_data_path("netstore")
        self.home = Path(chosen).expanduser().resolve()
        self.password_file = self.home / "password"
        self.log_file = self.home / "logs" / "console.log"
        self._data = self.home / "data"
        self._known: psutil.Process | None = None

    @property
    def version(self) -> str:
        """The release that was asked for, or else the one that last ran here."""
        return os.environ.get("NETSTORE_NEO4J_VERSION") or self._recall("version") or DEFAULT_VERSION

    @property
    def uri(self) -> str:
        return f"bolt://{launch.LOOPBACK}:{self._recall('port')}"

    @property
    def password(self) -> str:
        return self._recall("password")

    @property
    def exists(self) -> bool:
        """Whether a store has been made in this home."""
        return self._data.exists() or any(self.home.glob(f"{launch.SCRATCH}*/{_LOADED}"))

    @property
    def stopped_on_purpose(self) -> bool:
        """Whether the server was last ended by `stop`, rather than by a crash."""
        return (self.home / process.STOPPED).exists()

    @property
    def still_running(self) -> bool:
        """Whether the process that was last found is alive, and is not being stopped. This takes no lock."""
        return self._known is not None and process.is_running(self._known) and not self.stopped_on_purpose

    def status(self) -> ServerStatus:
        """Say whether the server is running, and start nothing."""
        running = self._process()
        return ServerStatus(
            running=running is not None,
            uri=self.uri if running else None,
            pid=running.pid if running else None,
            user=USER,
            password_file=self.password_file,
            home=self.home,
            version=self._recall("version") or self.version,
        )

    def start(self, *, keep: bool = True) -> ServerStatus:
        """Install and start the server unless it is running, and wait until it answers.

        Args:
            keep: Whether it stays up until `stop`. Otherwise a server that this call starts stops once no
                client has been connected for NETSTORE_IDLE_MINUTES, which is 30 by default.

        Raises:
            StoreError: If Neo4j or Java cannot be fetched, or the server does not start.
        """
        with self._exclusive():
            self._start(keep)
        return self.status()

    def _start(self, keep: bool) -> None:
        """The work of `start`, for a caller that holds the lock."""
        running = self._process()
        if running and self.stopped_on_purpose:  # A command was killed while it was stopping the server.
            process.end(running)
        up = (running and (self._answers() or self._comes_up(running))) or self._comes_up(self._launch(keep))
        if not up and self._answers():  # Another program took the chosen port while Java started.
            up = self._comes_up(self._launch(keep))
        if not up:
            reason = launch.reason(self.log_file.read_text(errors="replace"))
            raise StoreError(
                f"The private Neo4j did not start: {reason} Its log is {self.log_file}. {ANOTHER_NEO4J}"
            )
        (self.home / (process.KEEP if keep else process.USED)).touch()

    def stop(self) -> ServerStatus:
        """Shut the server down cleanly, if it is running."""
        if self.home.exists():
            with self._exclusive():
                self._stop()
        return self.status()

    def _stop(self) -> None:
        (self.home / process.STOPPED).touch()
        if running := self._process():
            process.end(running)

    def backup(self, file: str | Path, *, force: bool = False) -> Backup:
        """Write the whole store to one file, in Neo4j's dump format. The server pauses meanwhile.

        Args:
            file: The file to write.
            force: Replace a file that netstore did not write.

        Raises:
            InputError: If the file may not be written.
            StoreError: If there is no store, or an import or session goes on writing to it.
        """
        with forcing(force):
            file = check_output(file).resolve()
        if not self.exists:
            raise StoreError(f"There is nothing to back up: no store has been made in {self.home}.")
        with self._scratch(draft_beside(file)) as scratch:
            was_running, keep = self._process() is not None, self._kept
            self._pause()
            try:
                dump = self._dump(scratch)
                with replacing(file) as (draft,):
                    dump.replace(draft).chmod(0o600)
            finally:
                if was_running:
                    self._start(keep)
        return Backup(file)

    def _dump(self, folder: Path) -> Path:
        """Dump the stopped server's database into a folder, and return the file."""
        arguments = (self.home, "write the backup", "database", "dump", "neo4j", f"--to-path={folder}")
        try:
            self._admin(*arguments)
        except StoreError:
            # After a crash the store must be recovered, which a start does, before it can be dumped.
            self._start(keep=True)
            self._stop()
            self._admin(*arguments, "--overwrite-destination")
        return folder / "neo4j.dump"

    def restore(self, file: str | Path) -> Backup:
        """Replace the whole store by a backup. The data that was there is moved aside, not deleted.

        Args:
            file: A file that `backup` wrote.

        Raises:
            InputError: If there is no such file.
            StoreError: If the file is not a backup, or an import or session goes on writing to the store.
        """
        file = Path(file).expanduser().resolve()
        if not file.is_file():
            raise InputError(f"There is no backup file {file}.")
        with self._scratch(self.home / f"{launch.SCRATCH}restoring") as scratch:
            previous, keep = None, self._kept
            shutil.copyfile(file, scratch / "neo4j.dump")
            launch.configure(scratch, Release.named(self.version), port=0)
            command = ("database", "load", "neo4j", f"--from-path={scratch}")
            self._admin(scratch, f"read {file} as a backup", *command)
            self._pause()
            (scratch / "data").rename(scratch / _LOADED)
            if self._data.exists():
                previous = Path(tempfile.mkdtemp(dir=self.home, prefix=time.strftime("replaced-%Y%m%d-")))
                self._data.rename(previous / "data")
            (scratch / _LOADED).rename(self._data)
            self._start(keep)
        return Backup(file, restored=True, previous=previous)

    @property
    def _kept(self) -> bool:
        return self._process() is not None and (self.home / process.KEEP).exists()

    def _pause(self) -> None:
        """Stop the server once nobody is writing, or refuse if that takes more than a few seconds."""
        deadline = time.monotonic() + WAIT_SECONDS
        while writers.any_alive(self.uri):
            if time.monotonic() > deadline:
                raise StoreError(
                    "An import, a session or a query is writing to the store, so nothing was done. Wait "
                    "until it ends, or stop it; `netstore stream list` shows the sessions."
                )
            time.sleep(0.1)
        self._stop()

    @contextmanager
    def _scratch(self, folder: Path) -> Iterator[Path]:
        """Hold the lock and a temporary folder, which is noted so that it goes even if this command dies."""
        with self._exclusive():
            (self.home / _UNFINISHED).write_text(str(folder))
            try:
                folder.mkdir(mode=0o700)
                yield folder
            finally:
                self._tidy()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Hold the lock on starting and stopping, having cleared up after a command that died with it."""
        with self._lock:
            self._tidy()
            yield

    def _tidy(self) -> None:
        """End an orphaned admin tool, finish a restore that had moved the old data, and delete scratch."""
        leftovers = list(self.home.glob(f"{launch.SCRATCH}*"))
        if noted := self._recall(_UNFINISHED):
            leftovers.append(Path(noted))
        if leftovers and (orphan := _find(launch.admin_mark(self.home))):
            process.end(orphan)
        for leftover in leftovers:
            if (leftover / _LOADED).exists() and not self._data.exists():
                (leftover / _LOADED).rename(self._data)
            if leftover.name.startswith(launch.SCRATCH):
                shutil.rmtree(leftover, ignore_errors=True)
        (self.home / _UNFINISHED).unlink(missing_ok=True)

    @cached_property
    def _lock(self) -> FileLock:
        """The lock on starting and stopping. Its first use makes the home, unless that is someone else's."""
        marker = self.home / launch.CLASS_PATH
        taken = [name for name in _OWN_FILES if (self.home / name).exists()]
        if taken and not marker.exists():
            raise InputError(
                f"{self.home} already holds {taken[0]!r}, which is not netstore's and would be overwritten. "
                "Set NETSTORE_HOME to a new or empty folder."
            )
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            marker.touch()
        except OSError as error:
            raise StoreError(
                f"The private Neo4j cannot keep its data in {self.home}: {error.strerror}. "
                f"Set NETSTORE_HOME to another folder. {ANOTHER_NEO4J}"
            ) from error
        return FileLock(self.home / process.LOCK)

    def _recall(self, name: str) -> str:
        """The text of one of the home's small files, which is empty if the file is missing."""
        note = self.home / name
        return note.read_text().strip() if note.exists() else ""

    def _process(self) -> psutil.Process | None:
        """The server is known by its command line, which unlike a recorded process id is never stale."""
        if not (self._known and process.is_running(self._known)):
            self._known = _find(f"--home-dir={self.home}")
        return self._known

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((launch.LOOPBACK, int(self._recall("port")))) == 0

    def _launch(self, keep: bool) -> psutil.Process:
        """Install and configure Neo4j, and start its process without waiting for it."""
        release, minutes = Release.named(self.version), _idle_minutes()
        try:
            java = launch.java_command(self.home, release)
            until = "keeps running" if keep else f"stops after {minutes:g} idle minutes"
            print(
                f"Starting the private Neo4j in {self.home}. It {until}; stop it with: netstore server stop",
                file=sys.stderr,
            )
            port = _free_port(int(self._recall("port") or 0))
            launch.configure(self.home, release, port)
            (self.home / "port").write_text(str(port))
            (self.home / "version").write_text(release.version)
            if not (self._data / "databases" / "system").exists():
                self._set_password(java)
            for mark in (process.STOPPED, process.KEEP):
                (self.home / mark).unlink(missing_ok=True)
            (self.home / process.USED).touch()
            self.log_file.parent.mkdir(mode=0o700, exist_ok=True)
            server = launch.server(java, self.home, release, self.log_file)
        except OSError as error:
            raise StoreError(
                f"The private Neo4j could not be set up in {self.home}: {error}. {ANOTHER_NEO4J}"
            ) from error
        if not keep:
            process.start_idle_timer(self.home, server, 60 * minutes)
        return server

    def _set_password(self, java: list[str]) -> None:
        """Give a new database its password, which is drawn at random unless the home has one."""
        self._data.mkdir(exist_ok=True)
        self._data.chmod(0o700)
        if not self.password:
            with tempfile.NamedTemporaryFile("w", dir=self.home, delete=False) as private:
                private.write(secrets.token_hex(24))
            Path(private.name).replace(self.password_file)
        command = ("dbms", "set-initial-password", self.password)
        launch.admin([*java, launch.admin_mark(self.home)], self.home, "set its password", *command)

    def _admin(self, home: Path, purpose: str, *arguments: str) -> None:
        java = launch.java_command(home, Release.named(self.version))
        launch.admin([*java, launch.admin_mark(self.home)], home, purpose, *arguments)

    def _comes_up(self, server: psutil.Process) -> bool:
        """Wait until the server itself listens on its port, or ends."""
        deadline = time.monotonic() + _START_SECONDS
        with progress("Starting Neo4j"):
            while process.is_running(server) and not (_listens(server) and self._answers()):
                if time.monotonic() > deadline:
                    raise StoreError(
                        f"The private Neo4j is running but does not answer. See {self.log_file}, "
                        "or run `netstore server stop` and try again."
                    )
                time.sleep(0.05)
        return process.is_running(server)


def _listens(server: psutil.Process) -> bool:
    """Whether a process, or one that it started, has a listening socket."""
    with suppress(psutil.NoSuchProcess):
        sockets = (each for one in (server, *server.children()) for each in one.net_connections("tcp"))
        return any(each.status == psutil.CONN_LISTEN for each in sockets)
    return False


def _find(argument: str) -> psutil.Process | None:
    """A process of this user's that was started with an argument."""
    for candidate in psutil.process_iter():
        with suppress(psutil.Error):
            if argument in candidate.cmdline() and candidate.username() == psutil.Process().username():
                return candidate
    return None


def _idle_minutes() -> float:
    given = os.environ.get("NETSTORE_IDLE_MINUTES") or "30"
    with suppress(ValueError):
        if float(given) > 0:
            return float(given)
    raise InputError(f"NETSTORE_IDLE_MINUTES is {given!r}; give a number of minutes above 0.")


def _free_port(preferred: int) -> int:
    """The port that was used before, so that other clients' settings last, or else any free one."""
    try:
        with socket.create_server((launch.LOOPBACK, preferred)) as listener:
            return listener.getsockname()[1]
    except OSError:
        if not preferred:
            raise
        return _free_port(0)
