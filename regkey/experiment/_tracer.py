"""The parent of a `Process`'s victim, which it traces with every thread and descendant.

So a daemon cannot slip away, no other process can be stopped, and the kernel kills them all when
this one ends, which it does with its caller. It is a process of its own so that a busy caller does
not delay the victim's signals, and it imports only the standard library so that it starts quickly.
"""

import ctypes
import os
import select
import signal
import struct
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

# From <linux/ptrace.h>, <elf.h> and <sys/user.h>.
CONT, SINGLESTEP, POKEUSER, GETEVENTMSG, GETSIGINFO = 7, 9, 6, 0x4201, 0x4202
GETREGSET, SEIZE, INTERRUPT, LISTEN = 0x4204, 0x4206, 0x4207, 0x4208
FORK, VFORK, CLONE, EXEC, VFORK_DONE, EXIT, STOP = *range(1, 7), 128
OPTIONS = sum(1 << event for event in range(FORK, EXIT + 1)) | 1 << 20  # the last is EXITKILL
GENERAL, EXTENDED = 1, 0x202
SYSCALL, IP, FLAGS, SP = 15, 16, 18, 19  # among the general registers
TRAP_FLAG = 0x100
ALL_CHILDREN, EXIT_GROUP, FROM_INT3 = 0x40000000, 231, 0x80
INT3, RET = b"\xcc", b"\xc3"

BLOCKED_AFTER = 0.2  # seconds without a step
PATIENCE = 60  # seconds for a thread to stop

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = 4 * [ctypes.c_long]


def ptrace(request: int, tid: int, address: int = 0, data: int = 0) -> None:
    if libc.ptrace(request, tid, address, data) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def fetch(request: int, tid: int, layout: str) -> int:
    buffer = ctypes.create_string_buffer(128)
    ptrace(request, tid, 0, ctypes.addressof(buffer))
    return int(struct.unpack_from(layout, buffer)[0])


def registers(tid: int, kind: int) -> bytes:
    buffer = ctypes.create_string_buffer(27 * 8 if kind == GENERAL else 1 << 14)
    span = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(buffer))
    ptrace(GETREGSET, tid, kind, ctypes.addressof(span))
    return buffer.raw[: span[1]]


def words(tid: int) -> tuple[int, ...]:
    return struct.unpack("27Q", registers(tid, GENERAL))


def peek(tid: int, address: int, size: int) -> bytes:
    with Path(f"/proc/{tid}/mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def poke(tid: int, address: int, data: bytes) -> None:
    with Path(f"/proc/{tid}/mem").open("r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), data, address)


def status_of(tid: int, field: str) -> str:
    """Empty if the thread has gone."""
    with suppress(OSError):
        status = Path(f"/proc/{tid}/status").read_text(errors="replace")
        return ("\n" + status).split(f"\n{field}:\t")[1].split("\n")[0]
    return ""


@dataclass
class Call:
    """A thread that is being stepped through a function."""

    tid: int
    stack: int
    caller: int
    steps_left: int
    last_step: float


class Tracer:
    """The methods with no underscore are what `Process` may ask for."""

    def __init__(self) -> None:
        self._threads: dict[int, int] = {}  # each one's process
        self._stopped: dict[int, tuple[int, int]] = {}  # each one's request and signal to go on
        self._vforking: set[int] = set()  # these cannot stop until their child has run
        self._leaving: set[int] = set()  # these stand at their exit
        self._frozen = self._caught = self._has_stepped = False
        self._status: int | None = None  # the last process's, which then stands at its exit
        self._exit_of: str | None = None
        self._original: dict[int, bytes] = {}  # under each breakpoint that there ever was
        self._breakpoints: list[tuple[int, int]] = []
        self._steps: int | None = None  # while breakpoints are wanted
        self._company = 0  # how many threads must wait at one, before the next is caught
        self._waiting: set[int] = set()
        self._call: Call | None = None
        self._events, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def start(self, argv: list[bytes], environment: dict[bytes, bytes]) -> int:
        (seized, go), (failure, failed) = os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            try:
                os.close(go)
                for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores
                    signal.signal(number, signal.SIG_DFL)
                if os.read(seized, 1):
                    os.execvpe(argv[0], argv, environment)
            except OSError as error:
                os.write(failed, bytes([error.errno or 0]))
            finally:
                os._exit(127)
        os.close(failed)
        ptrace(SEIZE, pid, 0, OPTIONS)
        os.write(go, b"!")
        self._threads[pid] = pid
        if code := os.read(failure, 1):
            raise OSError(code[0], os.strerror(code[0]), os.fsdecode(argv[0]))
        return pid

    def poll(self, seconds: float) -> tuple[bool, int | None]:
        """Whether a trap has sprung, and the exit status if the last process has ended."""
        deadline = time.monotonic() + seconds
        while not self._caught and self._status is None and time.monotonic() < deadline:
            self._wait(min(seconds, BLOCKED_AFTER))
        return self._caught, self._status

    def freeze(self) -> list[tuple[int, int, bytes, bytes]]:
        """Stop everything. Gives each thread's process, id, and general and extended registers."""
        deadline = time.monotonic() + PATIENCE
        while (
            self._vforking - set(self._stopped) and not self._frozen and time.monotonic() < deadline
        ):
            self._wait(0.05)
        self._frozen = True
        for tid in self._threads.keys() - self._stopped:
            with suppress(ProcessLookupError):
                ptrace(INTERRUPT, tid)
        while running := self._threads.keys() - self._stopped - self._vforking:
            if time.monotonic() > deadline:
                raise TimeoutError(0, f"its thread {min(running)} does not stop")
            if not self._wait(0.05):
                for tid in running:
                    if status_of(tid, "State")[:1] in "ZX":
                        self._forget(tid)
        found = []
        for tid, pid in self._threads.items():
            with suppress(ProcessLookupError):
                found.append((pid, tid, registers(tid, GENERAL), registers(tid, EXTENDED)))
        return found

    def thaw(self) -> None:
        if self._status is None and not self._caught:
            self._frozen = False
            for tid in list(self._stopped):
                self._resume(tid)

    def trap_calls(self, entries: list[tuple[int, int]], steps: int, threads: int) -> None:
        """Catch a thread that many steps after it enters one of these (thread, address)."""
        self._breakpoints, self._steps, self._company = entries, steps, threads - 1
        for tid, address in entries:
            self._original.setdefault(address, peek(tid, address, 1))
            poke(tid, address, INT3)

    def is_stepping(self) -> bool:
        return self._call is not None

    def trap_exit(self, name: str) -> None:
        self._exit_of = name[:15]  # all that the kernel keeps

    def disarm(self) -> None:
        self._remove_breakpoints()
        self._call, self._exit_of, self._caught = None, None, False
        self._waiting.clear()

    def kill(self) -> str:
        self._status, self._frozen = -signal.SIGKILL, True
        with suppress(ChildProcessError):
            while True:
                for tid in self._threads.keys() | self._stopped:
                    with suppress(ProcessLookupError):
                        os.kill(tid, signal.SIGKILL)
                    with suppress(ProcessLookupError):
                        ptrace(CONT, tid)
                self._threads.clear()
                self._stopped.clear()
                tid, status = os.waitpid(-1, ALL_CHILDREN)
                if os.WIFSTOPPED(status):
                    self._threads[tid] = tid
        return "ended"

    def _serve(self, caller: Connection) -> NoReturn:
        parent = os.pidfd_open(os.getppid())  # a fork of it may keep the connection open
        watched = caller.fileno(), parent, self._events
        try:
            while parent not in (ready := select.select(watched, [], [])[0]):
                self._wait(0)
                if caller.fileno() in ready:
                    name, *arguments = caller.recv()
                    try:
                        caller.send(getattr(self, name)(*arguments))
                    except OSError as error:
                        caller.send(error)
        except (EOFError, ConnectionError):
            pass
        sys.exit()

    def _wait(self, seconds: float) -> bool:
        """Handle what has happened, or else what happens next. False if nothing did."""
        if select.select([self._events], [], [], seconds)[0]:
            os.read(self._events, 1 << 16)
        elif call := self._call:
            is_late = time.monotonic() > call.last_step + BLOCKED_AFTER
            if is_late and status_of(call.tid, "State").startswith("S"):
                self._catch()
        with suppress(ChildProcessError):
            for handled in range(100):  # so that a storm of signals cannot shut the caller out
                tid, status = os.waitpid(-1, ALL_CHILDREN | os.WNOHANG)
                if not tid:
                    return handled > 0
                with suppress(ProcessLookupError, FileNotFoundError):  # it was killed meanwhile
                    self._handle(tid, status)
            signal.raise_signal(signal.SIGCHLD)
        return True

    def _handle(self, tid: int, status: int) -> None:
        if not os.WIFSTOPPED(status):
            self._forget(tid)
            if not self._threads and self._status is None:
                self._status = os.waitstatus_to_exitcode(status)
            return
        self._adopt(tid)
        event, number = status >> 16, os.WSTOPSIG(status)
        self._stopped[tid] = (LISTEN if event == STOP and number != signal.SIGTRAP else CONT), 0
        if event in (FORK, VFORK, CLONE):
            self._adopt(fetch(GETEVENTMSG, tid, "L"))
            if event == VFORK:
                self._vforking.add(tid)
        elif event == VFORK_DONE:
            self._vforking.discard(tid)
        elif event == EXEC and (former := fetch(GETEVENTMSG, tid, "L")) != tid:
            self._forget(former)
        elif event == EXIT:
            self._leave(tid)
        elif not event and not (number == signal.SIGTRAP and self._is_our_trap(tid)):
            self._stopped[tid] = CONT, number
        if not self._frozen:
            self._resume(tid)

    def _adopt(self, tid: int) -> None:
        """A new thread may have come and gone before its parent tells of it."""
        if tid not in self._threads and status_of(tid, "State")[:1] not in "ZX":
            self._threads[tid] = int(status_of(tid, "Tgid") or tid)

    def _forget(self, tid: int) -> None:
        self._threads.pop(tid, None)
        self._stopped.pop(tid, None)
        self._vforking.discard(tid)
        self._leaving.discard(tid)
        self._waiting.discard(tid)

    def _resume(self, tid: int) -> None:
        if tid in self._waiting:
            return
        request, number = self._stopped.pop(tid)
        if request == CONT and self._call and self._call.tid == tid:
            request = SINGLESTEP
        if tid in self._leaving:
            self._forget(tid)
        with suppress(ProcessLookupError):
            ptrace(request, tid, 0, number)

    def _leave(self, tid: int) -> None:
        self._leaving.add(tid)
        pid, status = self._threads[tid], fetch(GETEVENTMSG, tid, "L")
        is_alone = list(self._threads.values()).count(pid) == 1
        if is_alone or words(tid)[SYSCALL] == EXIT_GROUP or os.WIFSIGNALED(status):
            if set(self._threads.values()) == {pid} and self._status is None:
                self._status, self._frozen = os.waitstatus_to_exitcode(status), True
            if status_of(pid, "Name") == self._exit_of:
                self._catch()

    def _is_our_trap(self, tid: int) -> bool:
        cause, state = fetch(GETSIGINFO, tid, "8xi"), words(tid)
        if cause == FROM_INT3 and (address := state[IP] - 1) in self._original:
            ptrace(POKEUSER, tid, 8 * IP, address)
            if self._steps is not None and len(self._waiting) < self._company:
                self._waiting.add(tid)
                return True
            poke(tid, address, self._original[address])  # a fork keeps its own copy
            if (steps := self._steps) is not None:
                self._remove_breakpoints()
                caller = int.from_bytes(peek(tid, state[SP], 8), "little")
                self._call = Call(tid, state[SP], caller, steps, 0)
                self._has_stepped = True
                self._step(self._call, address, state[SP])
            return True
        if not (0 < cause < FROM_INT3 and self._has_stepped):
            return False
        if self._call and self._call.tid == tid:
            self._step(self._call, state[IP], state[SP])
        else:  # a stepped PUSHF saves the flag, and any thread may restore it later, as Go's do
            ptrace(POKEUSER, tid, 8 * FLAGS, state[FLAGS] & ~TRAP_FLAG)
        return True

    def _step(self, call: Call, address: int, stack: int) -> None:
        is_last = address == call.caller or (
            stack == call.stack and peek(call.tid, address, 1) == RET
        )
        if is_last or not call.steps_left:
            self._catch()
        call.steps_left -= 1
        call.last_step = time.monotonic()

    def _catch(self) -> None:
        self._call, self._exit_of, self._caught, self._frozen = None, None, True, True

    def _remove_breakpoints(self) -> None:
        for tid, address in self._breakpoints:
            with suppress(OSError):
                if peek(tid, address, 1) == INT3:
                    poke(tid, address, self._original[address])
        self._breakpoints, self._steps = [], None


if __name__ == "__main__":
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    Tracer()._serve(Connection(descriptor))
