import sys

from .._console import run
from ._command import app

sys.exit(run(app, "python -m regkey.bench"))
