"""Builds the native parts: csrc/Makefile makes the library, and cffi the bindings to it."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext

if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
    sys.exit("RegKey runs only on x86-64 Linux.")


class BuildNative(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        in_tree = self.inplace or getattr(self, "editable_mode", False)
        out = Path("." if in_tree else self.build_lib, "regkey", "_lib")
        make = ["make", "-f", "csrc/Makefile", f"-j{os.cpu_count() or 1}"]
        subprocess.run([*make, f"PYTHON={sys.executable}", f"OUT={out}"], check=True)
        self.library_dirs.append(str(out))
        self.force = True  # setuptools does not see a changed header
        super().run()


setup(
    cffi_modules=[f"csrc/bindings.py:{name}" for name in ("library", "bench", "forensics")],
    cmdclass={"build_ext": BuildNative},
)
