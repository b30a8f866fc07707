"""Neo4j's jars and a Java to run them, fetched on first need into the user's cache."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from netstore.core.errors import StoreError, choose
from netstore.core.progress import progress

#: The long-term release, which a new private store gets.
DEFAULT_VERSION = "5.26.30"

ANOTHER_NEO4J = "To use another Neo4j (5.26 or later), set NETSTORE_URI, NETSTORE_USER and NETSTORE_PASSWORD."

_ATTEMPTS = 3


def cache_folder() -> Path:
    """Where downloads are kept. Every private store of this user shares it."""
    return Path(os.environ.get("NETSTORE_CACHE") or user_cache_path("netstore")).expanduser().resolve()


@dataclass(frozen=True)
class Release:
    """A release of Neo4j Community, with the SHA-256 of each jar by its path in a Maven repository."""

    version: str
    digests: dict[str, str]

    @classmethod
    def named(cls, version: str) -> "Release":
        """One of the releases whose lists ship with netstore."""
        folder = Path(__file__).parents[1] / "releases"
        lists = {path.stem: path for path in sorted(folder.glob("*.sha256"))}
        lines = choose(lists, version, "packaged Neo4j release").read_text().splitlines()
        return cls(version, {path: digest for digest, path in map(str.split, lines)})

    @property
    def calendar(self) -> bool:
        """Whether this is one of the releases since 2025, which are numbered by year."""
        return not self.version.startswith("5.")

    def jars(self) -> list[Path]:
        """The class path. Every jar is checked each time, and fetched again unless it is exactly right."""
        folder = cache_folder() / f"neo4j-{self.version}"
        files = {path: folder / path.rpartition("/")[2] for path in self.digests}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "download.lock"):
                wanted = {path: file for path, file in files.items() if _digest(file) != self.digests[path]}
                if wanted:
                    self._download(wanted)
        except OSError as error:
            raise StoreError(
                f"Neo4j {self.version} could not be downloaded into {folder}: {error}. Check the network "
                f"and the free space, and run the command again; finished files are kept. {ANOTHER_NEO4J}"
            ) from error
        return list(files.values())

    def _download(self, files: dict[str, Path]) -> None:
        print(f"Downloading Neo4j Community {self.version} ({len(files)} files).", file=sys.stderr)
        with progress("Downloading Neo4j", len(files)) as advance, ThreadPoolExecutor(8) as pool:
            for _ in pool.map(self._fetch, files, files.values()):
                advance(1)

    def _fetch(self, path: str, file: Path) -> None:
        """Download one jar, and keep it only if its SHA-256 is the listed one."""
        from jgo.constants import MAVEN_CENTRAL_URL
        from jgo.util import http

        address = f"{os.environ.get('NETSTORE_MAVEN_URL', MAVEN_CENTRAL_URL).rstrip('/')}/{path}"
        partial = file.with_suffix(".part")
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                response = http.get(address, timeout=30)
                response.raise_for_status()
                partial.write_bytes(response.content)
                if _digest(partial) != self.digests[path]:
                    raise OSError(f"{file.name} arrived altered (its SHA-256 is not the expected one)")
                partial.replace(file)
                return
            except OSError:
                partial.unlink(missing_ok=True)
                if not attempts_left:
                    raise

    def java(self) -> Path:
        """The machine's own Java if it is new enough, and otherwise a vendor's build, fetched once."""
        least, home = 21 if self.calendar else 17, os.environ.get("JAVA_HOME")
        for found in (home and shutil.which("java", path=Path(home, "bin")), shutil.which("java")):
            if found and _java_version(found) >= least:
                return Path(found)
        # The fetched Java is remembered, because its fetcher needs the network even to find it again.
        note = cache_folder() / "java"
        if note.exists() and shutil.which(note.read_text()):
            return Path(note.read_text())
        print(f"There is no Java {least} or later here, so Java 21 is being downloaded.", file=sys.stderr)
        from jgo.util.java import JavaLocator, JavaSource

        try:
            java = JavaLocator(JavaSource.DOWNLOAD, java_version=21).locate()
        except Exception as error:  # The fetcher's errors have no common base.
            raise StoreError(
                f"Neo4j needs Java {least} or later, and Java could not be downloaded: {error}. "
                f"Install it, or set JAVA_HOME. {ANOTHER_NEO4J}"
            ) from error
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(str(java))
        return java


def _java_version(java: str) -> int:
    """A Java's major version, whatever follows it (`25.0.2-internal`), or 0 if it does not run."""
    try:
        output = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace").stderr
    except OSError:
        return 0
    return int(match[1]) if (match := re.search(r'version "(\d+)', output)) else 0


def _digest(file: Path) -> str | None:
    if not file.exists():
        return None
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
