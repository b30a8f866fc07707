"""The server as an operating-system process: detaching it, ending it, and ending it when it is idle.

Run as a script, this is the idle timer. It lives as long as the server, so it imports nothing of netstore's.
"""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil
from filelock import FileLock

#: Files in a home: the lock on starting and stopping; marks that the server was last ended on purpose and
#: that it is to stay up when idle; and a file that is touched whenever a command is about to connect.
LOCK, STOPPED, KEEP, USED = "server.lock", "stopped", "keep", "used"

_STOP_SECONDS = 120

# Windows has no SIGTERM. Java shuts down cleanly on Ctrl-C, which only a process on its console can send.
_SEND_CTRL_C = """import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
if not kernel.AttachConsole(int(sys.argv[1])): sys.exit(1)
kernel.SetConsoleCtrlHandler(None, True)
kernel.GenerateConsoleCtrlEvent(0, 0)"""


def detached(command: list[str], output: IO[bytes] | int, **options: Any) -> psutil.Process:
    """Start a process that outlives this one and does not share its terminal or its Ctrl-C."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    child = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
    )
    process = psutil.Process(child.pid)
    threading.Thread(target=child.wait, daemon=True).start()  # Leave no zombie when it ends.
    return process


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end(process: psutil.Process) -> None:
    """Ask a Java process to shut down, and wait until it has. One that will not is killed."""
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(psutil.NoSuchProcess):
        ctrl_c = [sys.executable, "-c", _SEND_CTRL_C, str(process.pid)]
        if sys.platform != "win32" or subprocess.run(ctrl_c).returncode:
            process.terminate()
        while is_running(process):
            if time.monotonic() > deadline:
                process.kill()  # Its log holds every commit, and the next start replays it.
            time.sleep(0.05)


def start_idle_timer(home: Path, server: psutil.Process, seconds: float) -> None:
    """Have the server stopped once no client has been connected for this long."""
    arguments = [str(home), str(server.pid), str(seconds)]
    detached([sys.executable, "-P", __file__, *arguments], subprocess.DEVNULL, cwd=home)


def _last_used(home: Path) -> float:
    """A home that has been deleted counts as long unused."""
    return (home / USED).stat().st_mtime if (home / USED).exists() else 0.0


def _stop_when_idle(home: Path, server: psutil.Process, seconds: float) -> None:
    """Watch a server until it ends or is to be kept, and stop it once it has been idle this long."""
    while is_running(server) and not (home / KEEP).exists():
        with FileLock(home / LOCK):
            if any(socket.status == psutil.CONN_ESTABLISHED for socket in server.net_connections()):
                (home / USED).touch()
            elif time.time() - _last_used(home) > seconds and not (home / KEEP).exists():
                (home / STOPPED).touch()
                end(server)
        with suppress(psutil.TimeoutExpired):
            server.wait(min(seconds / 4, 5))


if __name__ == "__main__":
    _stop_when_idle(Path(sys.argv[1]), psutil.Process(int(sys.argv[2])), float(sys.argv[3]))
