"""The kernel module's sources, which the build leaves in the package."""

import shutil
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from . import _signer
from ._errors import Error

_signer.require()

SOURCES = Path(__file__).parent / "_lib" / "kmod"


def export(destination: Path, version: str | None = None) -> None:
    """Write a tree for DKMS or `make`. It replaces no file, and a full disk leaves none."""
    target = destination.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise Error(f"{destination} exists and is not an empty directory. Choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".regkey-") as scratch:
        tree = Path(shutil.copytree(SOURCES, Path(scratch, "tree"), copy_function=shutil.copyfile))
        settings = tree / "dkms.conf"
        version = version or metadata.version("regkey")
        settings.write_text(settings.read_text().replace("@VERSION@", version))
        if target.exists():  # a shell may stand in it, so it is filled and not replaced
            for file in tree.iterdir():
                file.rename(target / file.name)
        else:
            tree.rename(target)
