"""`python -m csrc.mimosa DIRECTORY` writes mimosa.S and mimosa.h there."""

import sys
from pathlib import Path

from .assembler import render
from .routines import build_all, c_header

directory = Path(sys.argv[1])
directory.mkdir(parents=True, exist_ok=True)
(directory / "mimosa.h").write_text(c_header())
(directory / "mimosa.S").write_text(render(build_all()))
