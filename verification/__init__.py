"""Checks of the signer's machine code: a model, an audit, a proof, an RTM model and a fuzzer."""
