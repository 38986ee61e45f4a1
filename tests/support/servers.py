"""Throwaway servers on loopback, started from local binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

# PostgreSQL and PgBouncer refuse to run as root.
AS_USER = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


def find_program(name):
    """On PATH, or where Debian, Homebrew or the Windows installer put it."""
    places = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        *Path("/opt/homebrew/opt").glob("postgresql*/bin"),
        *Path("C:/Program Files/PostgreSQL").glob("*/bin"),
        "/usr/sbin",
    ]
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, places)))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return found


@contextmanager
def server_folder():
    with tempfile.TemporaryDirectory(prefix="kmeans-sql-") as folder:
        if AS_USER:
            shutil.chown(folder, **AS_USER)
        yield Path(folder)


@contextmanager
def postgresql(**settings):
    """Yield the URL of a new server's superuser."""
    binaries, port = Path(find_program("initdb")).resolve().parent, free_port()
    with server_folder() as folder:

        def call(program, *arguments):
            command = [binaries / program, "-D", folder / "data", *arguments]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **AS_USER)

        call("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = {
            "port": port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            **settings,
        }
        with (folder / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        call("pg_ctl", "-l", folder / "log", "-w", "start")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def pgbouncer(url):
    """Yield the URL of a pool in transaction mode with one connection to the server."""
    port = free_port()
    password = f" password={url.password}" if url.password else ""
    with server_folder() as folder:
        (folder / "pool.ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port or 5432} user={url.username}{password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        with subprocess.Popen(
            [find_program("pgbouncer"), "-q", folder / "pool.ini"], **AS_USER
        ) as pool:
            try:
                wait_until(lambda: _listens(port))
                yield url.set(host="127.0.0.1", port=port)
            finally:
                pool.kill()


@contextmanager
def relay(url):
    """Yield the URL of a relay to a server, and an event that makes it pass nothing on."""
    stalled, sockets = threading.Event(), []

    def carry(source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and not stalled.is_set():
                target.sendall(data)

    def serve():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((url.host, url.port))
                sockets.extend(ends)
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=carry, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        through = url.set(host="127.0.0.1", port=listener.getsockname()[1])
        try:
            yield through.render_as_string(hide_password=False), stalled
        finally:
            for end in (listener, *sockets):
                with suppress(OSError), end:
                    end.shutdown(socket.SHUT_RDWR)


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
