"""The private Neo4j: one server for each home folder, shared by every command that uses that home."""

from __future__ import annotations

import os
import secrets
import shutil
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil
from filelock import FileLock
from platformdirs import user_data_path

from netstore.core.errors import InputError, StoreError
from netstore.core.progress import progress
from netstore.core.results import Result
from netstore.store.server import launch
from netstore.store.server.installation import ANOTHER_NEO4J, DEFAULT_VERSION, Release

USER = "neo4j"

#: Recovery after a crash replays the log since the last checkpoint, so a start may be slow.
_START_SECONDS = 600
_STOP_SECONDS = 120

_OWN_FILES = ("data", "conf", "logs", "password", "port", "version", "stopped")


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
    """The Neo4j whose data is in `home`: by default NETSTORE_HOME, or else the user's data folder."""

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
        return self._data.exists()

    @property
    def stopped_on_purpose(self) -> bool:
        """Whether the server was last ended by `stop`, rather than by a crash."""
        return (self.home / "stopped").exists()

    @property
    def still_running(self) -> bool:
        """Whether the process that was last found is alive, and is not being stopped. This takes no lock."""
        return self._known is not None and _alive(self._known) and not self.stopped_on_purpose

    def status(self) -> ServerStatus:
        """Say whether the server is running, and start nothing."""
        process = self._process()
        return ServerStatus(
            running=process is not None,
            uri=self.uri if process else None,
            pid=process.pid if process else None,
            user=USER,
            password_file=self.password_file,
            home=self.home,
            version=self._recall("version") or self.version,
        )

    def start(self) -> ServerStatus:
        """Install and start the server unless it is running, and wait until it answers."""
        with self._lock:
            running = self._process()  # One that does not answer may be on its way up, or on its way down.
            if not (running and self._comes_up(running)) and not self._comes_up(self._launch()):
                reason = launch.reason(self.log_file.read_text(errors="replace"))
                raise StoreError(
                    f"The private Neo4j did not start: {reason} Its log is {self.log_file}. {ANOTHER_NEO4J}"
                )
        return self.status()

    def stop(self) -> ServerStatus:
        """Shut the server down cleanly, if it is running."""
        if self.home.exists():
            with self._lock:
                (self.home / "stopped").touch()
                if process := self._process():
                    self._end(process)
        return self.status()

    def backup(self, file: str | Path) -> Backup:
        """Write the whole store to one file, in Neo4j's dump format. The server pauses meanwhile."""
        file = Path(file).expanduser().resolve()
        if file.is_dir() or not file.parent.is_dir():
            raise InputError(f"The backup cannot be written to {file}. Name a file in a folder that exists.")
        if not self.exists:
            raise StoreError(f"There is nothing to back up: no store has been made in {self.home}.")
        with self._lock, tempfile.TemporaryDirectory(dir=file.parent, prefix=".netstore-") as scratch:
            was_running = self._process() is not None
            try:
                self._dump(Path(scratch)).replace(file)
            finally:
                if was_running:
                    self.start()
        return Backup(file)

    def _dump(self, folder: Path) -> Path:
        arguments = (self.home, "write the backup", "database", "dump", "neo4j", f"--to-path={folder}")
        self.stop()
        try:
            self._admin(*arguments)
        except StoreError:
            # After a crash the store must be recovered, which a start does, before it can be dumped.
            self.start()
            self.stop()
            self._admin(*arguments, "--overwrite-destination")
        dump = folder / "neo4j.dump"
        dump.chmod(0o600)
        return dump

    def restore(self, file: str | Path) -> Backup:
        """Replace the whole store by a backup. The data that was there is moved aside, not deleted."""
        file = Path(file).expanduser().resolve()
        if not file.is_file():
            raise InputError(f"There is no backup file {file}.")
        with self._lock, tempfile.TemporaryDirectory(dir=self.home, prefix="restoring-") as folder:
            scratch, previous = Path(folder), None
            shutil.copyfile(file, scratch / "neo4j.dump")
            launch.configure(scratch, Release.named(self.version), port=0)
            self._admin(
                scratch, f"read {file} as a backup", "database", "load", "neo4j", f"--from-path={scratch}"
            )
            self.stop()
            if self._data.exists():
                previous = Path(tempfile.mkdtemp(dir=self.home, prefix=time.strftime("replaced-%Y%m%d-")))
                self._data.rename(previous / "data")
            (scratch / "data").rename(self._data)
            self.start()
        return Backup(file, restored=True, previous=previous)

    @cached_property
    def _lock(self) -> FileLock:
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
        return FileLock(self.home / "server.lock")

    def _recall(self, name: str) -> str:
        note = self.home / name
        return note.read_text().strip() if note.exists() else ""

    def _process(self) -> psutil.Process | None:
        """The server is known by its command line, which unlike a recorded process id is never stale."""
        if not (self._known and self._is_server(self._known)):
            self._known = next(filter(self._is_server, psutil.process_iter()), None)
        return self._known

    def _is_server(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            if f"--home-dir={self.home}" in process.cmdline():
                return process.username() == psutil.Process().username()
        return False

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((launch.LOOPBACK, int(self._recall("port")))) == 0

    def _launch(self) -> psutil.Process:
        release = Release.named(self.version)
        try:
            java = launch.java_command(self.home, release)
            print(
                f"Starting the private Neo4j in {self.home}. It keeps running; stop it with: "
                "netstore server stop",
                file=sys.stderr,
            )
            port = _free_port(int(self._recall("port") or 0))
            launch.configure(self.home, release, port)
            (self.home / "port").write_text(str(port))
            (self.home / "version").write_text(release.version)
            if not (self._data / "databases" / "system").exists():
                self._set_password(java)
            (self.home / "stopped").unlink(missing_ok=True)
            self.log_file.parent.mkdir(mode=0o700, exist_ok=True)
            child = launch.server(java, self.home, release, self.log_file)
        except OSError as error:
            raise StoreError(
                f"The private Neo4j could not be set up in {self.home}: {error}. {ANOTHER_NEO4J}"
            ) from error
        process = psutil.Process(child.pid)
        threading.Thread(target=child.wait, daemon=True).start()  # Leave no zombie when it ends.
        return process

    def _set_password(self, java: list[str]) -> None:
        self._data.mkdir(exist_ok=True)
        self._data.chmod(0o700)
        if not self.password:
            with tempfile.NamedTemporaryFile("w", dir=self.home, delete=False) as private:
                private.write(secrets.token_hex(24))
            Path(private.name).replace(self.password_file)
        launch.admin(java, self.home, "set its password", "dbms", "set-initial-password", self.password)

    def _admin(self, home: Path, purpose: str, *arguments: str) -> None:
        launch.admin(launch.java_command(home, Release.named(self.version)), home, purpose, *arguments)

    def _comes_up(self, process: psutil.Process) -> bool:
        """Wait until the server answers or ends."""
        if self._answers():
            return True
        deadline = time.monotonic() + _START_SECONDS
        with progress("Starting Neo4j"):
            while _alive(process) and not self._answers():
                if time.monotonic() > deadline:
                    raise StoreError(
                        f"The private Neo4j is running but does not answer. See {self.log_file}, "
                        "or run `netstore server stop` and try again."
                    )
                time.sleep(0.05)
        return _alive(process)

    def _end(self, process: psutil.Process) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            while _alive(process):
                if time.monotonic() > deadline:
                    process.kill()  # Its log holds every commit, and the next start replays it.
                time.sleep(0.05)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _free_port(preferred: int) -> int:
    """The port that was used before, so that other clients' settings last, or else any free one."""
    try:
        with socket.create_server((launch.LOOPBACK, preferred)) as listener:
            return listener.getsockname()[1]
    except OSError:
        if not preferred:
            raise
        return _free_port(0)
