"""Loads BIP-39's word lists and much English, and keeps each line of a file as a string."""

import importlib
import sys
from pathlib import Path

from mnemonic import Mnemonic

for module in "argparse", "asyncio", "email.message", "http.server", "pydoc_data.topics", "ssl":
    importlib.import_module(module)
languages = [Mnemonic(language) for language in Mnemonic.list_languages()]
joined = [between.join(each.wordlist) for each in languages for between in " \n"]
kept = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
input("ready")
