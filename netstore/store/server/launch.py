"""Neo4j's settings and command lines."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import psutil

from netstore.core.errors import StoreError
from netstore.store.server.installation import Release
from netstore.store.server.process import detached

LOOPBACK = "127.0.0.1"

#: The file that lists the jars. It also marks a folder as a home of netstore's.
CLASS_PATH = "classpath"

#: Temporary files and folders in a home begin with this.
SCRATCH = ".netstore-"

NO_REPORTING = ("dbms.usage_report.enabled", "client.allow_telemetry", "server.bolt.telemetry.enabled")

#: Unless these are off, the newer releases announce themselves on the local network.
NO_ANNOUNCING = ("dbms.fleet_manager.enabled", "server.fleet_discovery.enabled")

#: The transaction log is kept short, since no online backup reads it.
_SETTINGS = {
    "server.default_listen_address": LOOPBACK,
    "server.bolt.enabled": "true",
    "server.http.enabled": "false",
    "server.https.enabled": "false",
    "dbms.security.auth_enabled": "true",
    "dbms.security.allow_csv_import_from_file_urls": "false",
    "db.tx_log.preallocate": "false",
    "db.tx_log.rotation.size": "64M",
    "db.tx_log.rotation.retention_policy": "keep_none",
    "db.checkpoint": "VOLUME",
    # Sampling reads a whole index, and by default does so every few seconds of a large import.
    "db.index_sampling.update_percentage": "50",
    "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
}

_OPENED_PACKAGES = ("java.nio", "java.io", "sun.nio.ch", "java.util.concurrent")


def _quarter_of_memory(most: int) -> str:
    return f"{min(max(psutil.virtual_memory().total // 4 >> 20, 512), most)}m"


def configure(home: Path, release: Release, port: int) -> None:
    """Write the settings. This must come before any run, since Neo4j's defaults report usage."""
    settings = {
        **_SETTINGS,
        **dict.fromkeys(NO_REPORTING + (NO_ANNOUNCING if release.calendar else ()), "false"),
        "server.bolt.listen_address": f"{LOOPBACK}:{port}",
        "server.bolt.advertised_address": f"{LOOPBACK}:{port}",
        "server.memory.pagecache.size": _quarter_of_memory(most=8192),
    }
    (home / "conf").mkdir(exist_ok=True)
    lines = ["# netstore rewrites this file at every start.", *(f"{k}={v}" for k, v in settings.items())]
    (home / "conf" / "neo4j.conf").write_text("\n".join(lines) + "\n")


def java_command(home: Path, release: Release) -> list[str]:
    """Java with Neo4j's verified jars, and no others, on its class path. Installs what is missing."""
    class_path = home / CLASS_PATH
    class_path.write_bytes(_argument_file("-cp", os.pathsep.join(map(str, release.jars()))))
    return [
        str(release.java()),
        f"-Xmx{_quarter_of_memory(most=2048)}",
        "-XX:+UseParallelGC",
        "-XX:+ExitOnOutOfMemoryError",
        "-Dfile.encoding=UTF-8",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED_PACKAGES),
        f"@{class_path}",
    ]


def server(java: list[str], home: Path, release: Release, log_file: Path) -> psutil.Process:
    """Start the server apart from this process, so that it outlives the command and ignores its Ctrl-C."""
    main = "org.neo4j.server." + ("Neo4jCommunity" if release.calendar else "CommunityEntryPoint")
    with log_file.open("wb") as log:
        command = [*java, main, f"--home-dir={home}", f"--config-dir={home / 'conf'}", "--console-mode"]
        return detached(command, log, cwd=home, env=_environment(home))


def admin_mark(home: Path) -> str:
    """The argument by which a run of the admin tool for this home is found, if its command is killed."""
    return f"-Dnetstore.home={home}"


def admin(java: list[str], home: Path, purpose: str, *arguments: str) -> None:
    """Run Neo4j's admin tool. Its arguments go in a private file, so a password is in no process list."""
    with tempfile.TemporaryDirectory(dir=home, prefix=SCRATCH) as private:
        file = Path(private, "arguments")
        file.write_bytes(_argument_file("org.neo4j.cli.AdminTool", *arguments))
        run = subprocess.run(
            [*java, "-XX:TieredStopAtLevel=1", f"@{file}"],
            cwd=home,
            env=_environment(home),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    if run.returncode:
        raise StoreError(f"Neo4j could not {purpose}: {reason(run.stdout + run.stderr)}")


def reason(output: str) -> str:
    """The line of a Java program's output that best says why it failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and not line[0].isspace()]
    for pattern in ("^Caused by", "ERROR|Failed|Exception", ""):
        if found := [line for line in lines if re.search(pattern, line)]:
            return found[-1].removeprefix("Caused by: ")[:400].rstrip(".") + "."
    return "it gave no reason."


def _argument_file(*arguments: str) -> bytes:
    escaped = (argument.replace("\\", "\\\\").replace('"', '\\"') for argument in arguments)
    return os.fsencode("".join(f'"{argument}"\n' for argument in escaped))


def _environment(home: Path) -> dict[str, str]:
    """Settings meant for some other Neo4j on this machine must not reach this one."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
    return {**inherited, "NEO4J_HOME": str(home), "NEO4J_CONF": str(home / "conf")}
