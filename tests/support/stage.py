"""Runs a program as an ordinary user, or on a machine whose /proc and /sys a test has staged."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

NOBODY = 65534


def as_ordinary_user(program):
    """The output of a Python program that lacks root's rights, in a directory of its own.

    Root's installation may lie in root's home, so root leaves it the right to read files.
    """
    command = [sys.executable, "-c", program]
    with TemporaryDirectory(dir="/tmp") as home:
        if os.geteuid() == 0:
            os.chown(home, NOBODY, NOBODY)
            user = f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"
            reading = "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"
            command = ["setpriv", *user, *reading, *command]
            if subprocess.run(["setpriv", *user, *reading, "true"]).returncode:
                pytest.skip("this root cannot become another user who may read its files")
        variables = os.environ | {"HOME": home, "TMPDIR": home}
        return subprocess.check_output(command, cwd=home, env=variables, text=True, timeout=600)


def staged(files, *, hidden=(), lockable=8192):
    """The start of a command that runs in namespaces of its own, with no privilege outside them.

    There each directory of `hidden` is empty, each path of `files` has that text, and at most
    `lockable` KiB can be locked in memory.
    """
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "sh", "-c", f"ulimit -l {lockable}"]).returncode:
        pytest.skip(f"this needs user namespaces, and a `ulimit -l` of {lockable}")
    steps = [f"ulimit -l {lockable}"]
    steps += (f"mount -t tmpfs none {name}" for name in hidden if Path(name).is_dir())
    for number, (path, text) in enumerate(files.items()):
        (source := Path(f"staged-{number}")).write_text(text)
        if path.startswith(tuple(hidden)):
            steps.append(f"install -D {source} {shlex.quote(path)}")
        else:
            steps.append(f"mount --bind {source} {shlex.quote(path)}")
    return [*unshare, "sh", "-ec", "\n".join([*steps, 'exec "$@"']), "sh"]
