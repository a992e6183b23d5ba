"""Runs in a guest: starts a command in a cgroup of its own, on a terminal, and keeps its output.

launch.py DIRECTORY USER CWD [NAME=VALUE...] -- PROGRAM [ARGUMENT...]

DIRECTORY has the FIFO `in`, and gets `out`, and `status` once the output is whole. Every import
costs an emulated guest time, so there is no pathlib.
"""
# ruff: noqa: PTH123

import os
import pwd
import sys
import termios


def become(directory: str, terminal: int, user: str, cwd: str, *words: str) -> None:
    with open(f"/sys/fs/cgroup/{directory.rpartition('/')[2]}/cgroup.procs", "w") as members:
        members.write("0")
    os.setsid()
    for theirs, ours in enumerate([os.open(f"{directory}/in", os.O_RDWR), terminal, terminal]):
        os.dup2(ours, theirs)
    account, dashes = pwd.getpwnam(user), words.index("--")
    os.initgroups(user, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.chdir(cwd)
    os.environ.update([("HOME", account.pw_dir), *(w.partition("=")[::2] for w in words[:dashes])])
    os.execvp(words[dashes + 1], words[dashes + 1 :])


def main(directory: str, *arguments: str) -> None:
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    if not (child := os.fork()):
        try:
            become(directory, theirs, *arguments)
        except (OSError, KeyError) as error:
            print(f"it could not be started: {error}", file=sys.stderr, flush=True)
        os._exit(127)
    os.close(theirs)
    with open(f"{directory}/out", "ab", buffering=0) as output:
        try:
            while output.write(os.read(ours, 1 << 16)):
                pass
        except OSError:
            pass  # the last writer has gone
    with open(f"{directory}/status", "w") as status:
        status.write(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))


if __name__ == "__main__":
    main(*sys.argv[1:])
