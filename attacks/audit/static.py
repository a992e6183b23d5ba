"""Follows secrets through a routine's machine code, along every path, until nothing changes.

Everything read from the request, the master key's page or a debug register counts as secret, and
so does everything computed from that. The audit shows that

- no store writes a secret, except once to each byte of a declared output;
- no address depends on a secret;
- no branch does, except the declared verdicts, which go straight to an exit;
- every exit leaves zeros, the caller's own values and the verdict in the registers.

That an output holds the intended value and no other secret is for the dynamic audit to show.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from . import isa
from .binary import CALLEE_SAVED, GENERAL, VECTORS, Address, Instruction, Operand, Register, Routine
from .policy import Violation, policy_of

Taint = Enum("Taint", "PUBLIC SECRET")
PUBLIC, SECRET = Taint.PUBLIC, Taint.SECRET


@dataclass(frozen=True)
class Pointer:
    region: str  # io, master, stack or library
    offset: int | None  # None: it varies, in a public way

    def __add__(self, distance: int) -> "Pointer":
        return self if self.offset is None else Pointer(self.region, self.offset + distance)


# A known number, a pointer, the name of a register as the caller left it, or only a taint.
Value = int | Pointer | str | Taint

# Keyed by a register, a flag, a stack slot's offset, or ("output", byte) once that is written.
State = dict[str | int | tuple[str, int], Value]

ENTRY: State = {
    **{name: name for name in (*GENERAL, *VECTORS)},
    **dict.fromkeys(isa.ALL_FLAGS, PUBLIC),
    "rdi": Pointer("io", 0),
    "rsi": Pointer("master", 0),
    "rsp": Pointer("stack", 0),
}


def mix(values: Iterable[Value]) -> Taint:
    return SECRET if SECRET in values else PUBLIC


def merge(a: Value, b: Value) -> Value:
    """What is known where two paths meet."""
    if a == b:
        return a
    if isinstance(a, Pointer) and isinstance(b, Pointer) and a.region == b.region:
        return Pointer(a.region, None)
    return mix([a, b])


class StaticAudit:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.policy = policy_of(routine.name)
        self.violations: set[Violation] = set()
        self.verdicts: dict[int, int] = {}  # by the address of the branch
        self.here = routine.code[routine.start]
        self.state: State = {}

    def run(self) -> list[Violation]:
        states = {self.routine.start: ENTRY}
        pending = {self.routine.start}
        while pending:
            address = min(pending)
            pending.remove(address)
            self.here, self.state = self.routine.code[address], dict(states[address])
            for successor in self.step():
                if successor not in self.routine.code:
                    self.report("branch", "leaves the routine")
                    continue
                old = states.get(successor)
                new = self.state
                if old is not None:
                    new = {k: merge(old.get(k, PUBLIC), new.get(k, PUBLIC)) for k in old | new}
                if new != old:
                    states[successor] = new
                    pending.add(successor)

        if tuple(self.verdicts[at] for at in sorted(self.verdicts)) != self.policy.verdicts:
            self.report("branch", "the exits that secrets decide are not the declared ones")
        return sorted(self.violations)

    def report(self, rule: str, detail: str) -> None:
        self.violations.add(Violation(self.here.address, rule, f"{detail} ({self.here.text})"))

    def step(self) -> list[int]:
        """Apply the current instruction to the state, and return where control may go."""
        here, state = self.here, self.state
        if not isa.is_allowed(here):
            self.report("instruction", "not on the list")
            return [here.next]
        match here.mnemonic, here.operands:
            case "ret", _:
                self.check_exit()
                return []
            case "jmp", [int(target)]:
                return [target]
            case mnemonic, [int(target)] if mnemonic in isa.BRANCHES:
                if state[isa.BRANCHES[mnemonic]] is SECRET:
                    self.check_verdict(target)
                return [target, here.next]
            case "push", [source]:
                self.write(Address("rsp", None, 1, -8, 8), self.read(source))
                state["rsp"] = self.locate(Address("rsp", None, 1, -8, 0))
            case "pop", [destination]:
                self.write(destination, self.read(Address("rsp", None, 1, 0, 8)))
                state["rsp"] = self.locate(Address("rsp", None, 1, 8, 0))
            case "vzeroall", _:
                state.update(dict.fromkeys(VECTORS, 0))
            case _:
                effect = isa.EFFECTS[here.mnemonic]
                value = self.compute(effect)
                for destination in isa.results(here):
                    self.write(destination, value)
                state.update(dict.fromkeys(effect.writes, mix([value])))
        return [here.next]

    def compute(self, effect: isa.Effect) -> Value:
        match self.here.mnemonic, self.here.operands:
            case (("xor" | "vpxor"), [*_, Register() as a, b]) if a == b:
                return 0
            case "lea", [Register(size=8), Address() as address]:
                return self.locate(address)
            case "mov", [_, int(number)]:
                return number
            case "mov", [Register(size=8) | Address(size=8), source]:
                return self.read(source)
            case "add", [Register(size=8) as target, int(distance)]:
                if isinstance(pointer := self.read(target), Pointer):
                    return pointer + distance
        sources = self.here.operands[0 if effect.updates else effect.results :]
        return mix([*map(self.read, sources), *(self.state[name] for name in effect.reads)])

    def locate(self, address: Address) -> Pointer:
        base = self.state.get(address.base) if address.base else Pointer("library", 0)
        index = self.state.get(address.index, SECRET) if address.index else 0
        if not isinstance(base, Pointer) or index is SECRET:
            self.report("address", "may depend on a secret")
            return Pointer("unknown", None)
        return Pointer(base.region, None) if address.index else base + address.offset

    def read(self, operand: Operand) -> Value:
        if isinstance(operand, int):
            return operand
        if isinstance(operand, Register):
            return self.state.get(operand.name, SECRET)  # as the debug registers are
        match self.locate(operand):
            case Pointer("stack", int(offset)) if operand.size == 8:
                return self.state.get(offset, SECRET)
            case Pointer("library", None):
                return PUBLIC  # a walk through a table; the dynamic audit checks its bounds
            case Pointer("library", int(offset)) if any(
                offset in s for s in self.routine.read_only
            ):
                return PUBLIC
        return SECRET

    def write(self, operand: Operand, value: Value) -> None:
        if isinstance(operand, Register) and operand.name in self.state:
            self.state[operand.name] = value
            return
        match self.locate(operand) if isinstance(operand, Address) else None, operand:
            case Pointer("stack", int(offset)), Address(size=8) if offset < 0 and offset % 8 == 0:
                if value is SECRET:
                    self.report("store", "writes a secret to the stack")
                self.state[offset] = value
            case Pointer("io", int(offset)), Address(size=size):
                for byte in range(offset, offset + size):
                    if byte not in self.policy.output_bytes:
                        self.report("store", "writes outside the declared outputs")
                    elif ("output", byte) in self.state:
                        self.report("store", "writes an output twice")
                    self.state["output", byte] = PUBLIC
            case _:
                self.report("store", "writes outside the declared outputs")

    def check_verdict(self, address: int) -> None:
        """The branch must lead to `ret` with no store and no decision, and return a constant."""
        verdict = None
        for _ in self.routine.code:
            line = self.routine.code.get(address)
            if line is None or line.mnemonic in isa.BRANCHES or isa.store_of(line):
                break
            match line:
                case Instruction(mnemonic="ret") if verdict:
                    self.verdicts[self.here.address] = verdict
                    return
                case Instruction(mnemonic="mov", operands=(Register("rax"), int(number))):
                    verdict = number
                case Instruction(mnemonic="jmp", operands=(int(target),)):
                    address = target
                    continue
            address = line.next
        self.report("branch", "depends on a secret")

    def check_exit(self) -> None:
        for name in (*GENERAL, *VECTORS, "rsp", *isa.ALL_FLAGS):
            value = self.state[name]
            if name == "rax" or name in isa.ALL_FLAGS:
                clean = value is not SECRET
            else:
                clean = value == (ENTRY[name] if name in (*CALLEE_SAVED, "rsp") else 0)
            if not clean:
                self.report("exit", f"{name} is not cleared")


def audit(routine: Routine) -> list[Violation]:
    return StaticAudit(routine).run()
