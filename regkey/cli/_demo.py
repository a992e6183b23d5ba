"""regkey demo."""

from typer import Exit, Typer

from .._console import Status

commands = Typer()


@commands.command()
def demo() -> None:
    """Dump an OpenSSL signer and a RegKey signer, and look for the key in both."""
    from .._demo.story import tell  # only now: signing must not import the forensic tools

    if not tell():
        raise Exit(Status.NEGATIVE)
