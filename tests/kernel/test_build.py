"""The exported tree builds against Debian's headers. Nothing is loaded on this machine."""

import re
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

from regkey import _kmod
from regkey.lab import _kernel


def warnings(log):
    return re.findall(r"(?im)^.*\bwarning:.*$", log)


def test_the_exported_tree_builds_without_a_warning(cli, kernel):
    cli("kmod", "export", "tree")
    make = ["make", "-C", "tree", f"KDIR={_kernel.kernel(kernel).headers}", "W=1"]
    log = subprocess.check_output(make, stderr=subprocess.STDOUT, text=True)
    assert Path("tree/regkey.ko").exists()
    assert warnings(log) == []

    # The control: the compiler and objtool would both have spoken up.
    with Path("tree/main.c").open("a") as c, Path("tree/secret.S").open("a") as assembly:
        c.write("static int unused;\n")
        assembly.write("SYM_FUNC_START(bare)\nret\nSYM_FUNC_END(bare)\n")
    log = subprocess.run(make, capture_output=True, text=True).stderr
    assert {"objtool" in warning for warning in warnings(log)} == {True, False}


def test_only_the_compiler_makes_indirect_calls(kernel):
    """Under FineIBT, one that is written in assembly faults. The lab's kernels are without it."""
    built = _kernel.kernel(kernel).build("regkey", _kmod.SOURCES).path.parent

    def indirect_calls(name):
        listing = subprocess.check_output(["objdump", "-dr", built / name], text=True)
        return re.findall(r"__x86_indirect\w*|(?:call|jmp) +\*.*", listing)

    assert indirect_calls("secret.o") == []
    assert indirect_calls("section.o")


def test_no_per_cpu_array_is_taken_whole():
    """From Linux 7.2 with GCC 14, that fails to compile, or panics. The lab's kernels accept it."""
    source = "".join(path.read_text() for path in _kmod.SOURCES.glob("*.c"))
    arrays = re.findall(r"DEFINE_PER_CPU\(.*, (\w+)\[", source)
    assert arrays
    assert [name for name in arrays if re.search(rf"per_cpu\({name},", source)] == []


def test_export_is_ready_for_dkms_and_udev(cli):
    cli("kmod", "export", "a b/tree")
    assert (
        f'PACKAGE_VERSION="{metadata.version("regkey")}"' in Path("a b/tree/dkms.conf").read_text()
    )
    assert 'GROUP="regkey", MODE="0660"' in Path("a b/tree/60-regkey.rules").read_text()
    assert [path.name for path in Path("a b").iterdir()] == ["tree"]


def test_export_fills_an_empty_directory_and_no_other(cli):
    Path("tree").mkdir()
    cli("kmod", "export", ".", cwd="tree")
    Path("tree/main.c").write_text("my changes")
    assert "not an empty directory" in cli.fails("kmod", "export", "tree")
    assert "not an empty directory" in cli.fails("kmod", "export", "message")
    assert Path("tree/main.c").read_text() == "my changes"


@pytest.mark.skipif(Path("/dev/regkey").exists(), reason="this would use the real device")
@pytest.mark.parametrize("command", ["unlock", "lock", "status", "keygen -o key.pem"])
def test_without_the_module(cli, command):
    assert "module is not loaded" in cli.fails(*command.split(), "--backend", "kernel")


@pytest.mark.parametrize("command", ["unlock", "lock"])
def test_the_simulated_backend_has_no_lock(cli, command):
    assert "--backend kernel" in cli.fails(command, "--backend", "simulated")
