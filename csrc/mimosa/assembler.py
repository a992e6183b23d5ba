"""A routine under construction. Unlike the core's, it names real registers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count

from ..core.abi import Verdict
from ..core.render import CALLEE_SAVED, PREAMBLE, narrow

WORDS = ("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", *(f"r{n}" for n in range(8, 16)))
VECTORS = tuple(f"xmm{n}" for n in range(16))
ARENA = "rbp"

# Each subroutine keeps its caller's number in a byte here. That is all the stack there is.
STACK_SIZE = 16


@dataclass(frozen=True)
class At:
    """The memory `offset` bytes past a register or a label."""

    base: str
    offset: int = 0

    def __add__(self, offset: int) -> At:
        return replace(self, offset=self.offset + offset)


# A string is a register or a label, and bytes are a vector of read-only data.
Operand = str | At | int | bytes
Body = Callable[[], None]

# The prologue leaves the two arguments, both public, on top of the caller's stack.
IO_POINTER, MASTER_POINTER = At("rsp", 0), At("rsp", 8)


@dataclass
class Subroutine:
    entry: str
    caller: At
    returns: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


class Assembler:
    """`asm.add(a, b)` is a += b. Write `and_` and `or_` for Python's keywords."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lines: list[str] = []
        self._numbers = count()
        self._constants: list[bytes] = []
        self._subroutines: dict[str, Subroutine] = {}
        self._exits: dict[Verdict, str] = {}
        self.start, self.end, self.data = map(self.label, ("start", "end", "data"))
        self.leave = self.label("leave")  # clears the registers, and returns the verdict in eax
        self.before_failing: Callable[[Verdict], None] = lambda verdict: None

    def __getattr__(self, opcode: str) -> Callable[..., None]:
        return lambda *operands: self.emit(opcode.rstrip("_"), *operands)

    def emit(self, opcode: str, *operands: Operand) -> None:
        self._lines.append(f"\t{opcode} " + ", ".join(map(self._text, reversed(operands))))

    def label(self, stem: str) -> str:
        return f".L{self.name}_{stem}_{next(self._numbers)}"

    def place(self, label: str) -> None:
        self._lines.append(f"{label}:")

    def clear(self, *registers: str) -> None:
        """Clearing a general register also clears the carry and overflow flags."""
        for register in registers:
            if register in VECTORS:
                self.pxor(register, register)
            else:
                self.xor(narrow(register), narrow(register))

    @contextmanager
    def repeat_while(self, condition: str) -> Iterator[str]:
        """Tests the flags that the body leaves. Gives a label to break out to."""
        top, out = self.label("loop"), self.label("break")
        self.place(top)
        yield out
        self.emit("jmp" if condition == "always" else f"j{condition}", top)
        self.place(out)

    @contextmanager
    def until(self, pointer: str, end: At) -> Iterator[None]:
        """Repeat the body until it has moved `pointer` to `end`. Uses rax."""
        with self.repeat_while("ne"):
            yield
            self.lea("rax", end)
            self.cmp(pointer, "rax")

    @contextmanager
    def unless(self, condition: str) -> Iterator[None]:
        after = self.label("skip")
        self.emit(f"j{condition}", after)
        yield
        self.place(after)

    def leave_if(self, condition: str, verdict: Verdict) -> None:
        """The only branch that a secret may decide."""
        self.emit(f"j{condition}", self._exits.setdefault(verdict, self.label("verdict")))

    def call(self, body: Body) -> None:
        """Run `body`, whose instructions are written out only once. It keeps no register.

        It returns by direct branches. A kernel would send `ret` through a thunk, which lies outside
        the code that the module's guards watch.
        """
        name = body.__name__.strip("_")
        if name not in self._subroutines:
            assert len(self._subroutines) < STACK_SIZE
            new = Subroutine(self.label(name), At(ARENA, len(self._subroutines)))
            self._subroutines[name], callers_lines, self._lines = new, self._lines, new.lines
            body()
            self._lines = callers_lines
        subroutine = self._subroutines[name]
        self.movb(subroutine.caller, len(subroutine.returns))
        self.jmp(subroutine.entry)
        subroutine.returns.append(self.label("back"))
        self.place(subroutine.returns[-1])

    def finish(self) -> str:
        """The whole routine, as text."""
        body, self._lines = self._lines, [f"\nSYM_TYPED_FUNC_START({self.name})"]
        self.place(self.start)
        for register in *CALLEE_SAVED, "rsi", "rdi":
            self.push(register)
        self._lines += body
        self.mov("eax", Verdict.OK)
        self._write_epilogue()
        for verdict, label in self._exits.items():
            self.place(label)
            self.before_failing(verdict)
            self.mov("eax", verdict)
            self.jmp(self.leave)
        for subroutine in self._subroutines.values():
            self._write_out(subroutine)
        self.place(self.end)
        self._lines += [f"SYM_FUNC_END({self.name})", *self._read_only_data()]
        return "\n".join(self._lines)

    def _write_epilogue(self) -> None:
        self.place(self.leave)
        self.add("rsp", 16)
        self.clear(*VECTORS, *(word for word in WORDS[1:] if word not in CALLEE_SAVED))
        for register in reversed(CALLEE_SAVED):
            self.pop(register)
        self.emit("RET")

    def _write_out(self, subroutine: Subroutine) -> None:
        self.place(subroutine.entry)
        self._lines += subroutine.lines
        for number, back in enumerate(subroutine.returns[:-1]):
            self.cmpb(subroutine.caller, number)
            self.je(back)
        self.jmp(subroutine.returns[-1])

    def _read_only_data(self) -> Iterator[str]:
        assert len(self._constants) <= 32  # so they share a page
        yield f"\t.pushsection .rodata\n\t.balign 512\n{self.data}:"
        yield from (f"\t.octa 0x{vector[::-1].hex()}" for vector in self._constants)
        yield "\t.popsection"

    def _text(self, operand: Operand) -> str:
        match operand:
            case bytes():
                if operand not in self._constants:
                    self._constants.append(operand)
                return self._text(At(self.data, 16 * self._constants.index(operand)))
            case At(base, offset):
                return f"{base}{offset:+}(%rip)" if base[0] == "." else f"{offset}(%{base})"
            case str():
                return operand if operand[0] == "." else f"%{operand}"
        return f"${operand:d}"


def render(routines: Iterable[Assembler]) -> str:
    texts = (routine.finish() for routine in routines)
    return "\n".join([PREAMBLE.replace("csrc/core", "csrc/mimosa"), *texts, ""])
