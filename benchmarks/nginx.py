"""Debian's unmodified nginx, serving TLS on loopback with two workers.

It is unpacked into the lab's cache and not installed, which would start it as a service.
"""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from regkey import Error
from regkey.lab._debian import archive
from regkey.lab._host import cached

WORKERS = 2
CONFIG = """\
daemon off;
worker_processes {workers};
pid {name}.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path scratch; proxy_temp_path scratch; fastcgi_temp_path scratch;
    uwsgi_temp_path scratch; scgi_temp_path scratch;
    server {{
        listen 127.0.0.1:{port} ssl reuseport;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_ecdh_curve X25519:prime256v1;
        ssl_certificate {name}.crt;
        ssl_certificate_key {name}.pem;
        return 200 {page};
    }}
}}
"""


def program() -> Path:
    def fetch(root: Path) -> None:
        with archive() as debian:
            debian.unpack(["nginx"], root)

    return cached("nginx", "Fetching Debian's nginx", fetch) / "usr/sbin/nginx"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass
class Nginx:
    process: subprocess.Popen[bytes]
    port: int

    def workers(self) -> set[int]:
        pid = self.process.pid
        children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return set(filter(is_worker, children))

    def reload(self) -> None:
        old = self.workers()
        self.process.send_signal(signal.SIGHUP)
        self.wait_for(lambda workers: workers.isdisjoint(old))

    def wait_for(self, holds: Callable[[set[int]], bool] = bool) -> None:
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            if len(workers := self.workers()) == WORKERS and holds(workers):
                return
            time.sleep(0.02)
        raise Error("nginx has no new workers. Its log went to standard error.")


def is_worker(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"nginx: worker")
    except OSError:
        return False


@contextmanager
def serving(
    directory: Path, name: str, environment: Mapping[str, str], *, page: str = "$pid"
) -> Iterator[Nginx]:
    """With the directory's NAME.crt and NAME.pem. The default page is the worker's process id."""
    port = free_port()
    (directory / f"{name}.conf").write_text(
        CONFIG.format(workers=WORKERS, port=port, name=name, page=page)
    )
    command: list[str | Path] = [program(), "-p", directory, "-c", f"{name}.conf", "-e", "stderr"]
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            (server := Nginx(process, port)).wait_for()
            yield server
        finally:
            process.terminate()
