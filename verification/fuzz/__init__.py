"""Fuzzes the parsers of key files and vaults under ASan and UBSan. Run `make fuzz`."""
