"""A vault and a key, all of whose secrets the experimenter knows."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType

import regkey
from regkey.experiment import Capture, KnownKey
from regkey.forensics import Findings
from verification.model import model, model_25519

from .in_guest.signer import MESSAGE
from .secrets import Secret, vault_secrets

# Without memfd_secret, anyone who may read the simulated backend's process can read this.
MASTER_PAGE = "memfd:regkey-master"


class Keys:
    """One key as plain.pem, sealed.pem and split.pem, beside vault.json and its passphrase."""

    rows: Mapping[str, model.Algorithm] = model.ALGORITHMS
    modes: tuple[str, ...] = "sealed", "split"

    def __init__(self, directory: Path, algorithm: str = "ecdsa-p256") -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.algorithm = directory, self.rows[algorithm]
        self.passphrase = secrets.token_urlsafe(18).encode()
        (directory / "passphrase").write_bytes(self.passphrase + b"\n")
        self.known = KnownKey.generate(algorithm)
        plain = self.known.save(directory / "plain.pem")
        self.public, self.d = self.known.public_key(), self.read(plain)
        self.vault = directory / "vault.json"
        with regkey.Vault.create(self.vault, passphrase=self.passphrase, kdf_cost=8) as vault:
            for mode in self.modes:
                key = vault.import_key(plain, algorithm=algorithm, mode=mode)
                key.save(directory / f"{mode}.pem")
        self.master = model.open_vault(self.vault, self.passphrase)
        (directory / "master.key").write_bytes(self.master.key)

    def read(self, plain: Path) -> int:
        return model.read_plain_key(plain)

    def is_the_key(self, d: int) -> bool:
        """Or its negative."""
        return self.d in (d % self.algorithm.n, -d % self.algorithm.n)

    def files(self) -> dict[str, Path]:
        """For a guest."""
        return {path.name: path for path in self.directory.iterdir() if path.is_file()}

    def secrets(self) -> Iterator[Secret]:
        """Those that a search for `known` leaves out."""
        yield from vault_secrets(self.vault, self.passphrase, self.algorithm)
        yield from self.algorithm.equivalents(self.d)

    def k2s(self, k1: int, signatures: Iterable[bytes]) -> Iterator[bytes]:
        row = self.algorithm
        for signature in signatures:
            yield from (
                row.octets((k - k1) % row.n) for k in row.nonces(self.d, MESSAGE, signature)
            )

    def find(
        self, capture: Capture, signatures: Iterable[bytes] = (), more: Iterable[Secret] = ()
    ) -> Findings:
        """In its memory, but for the page that stands in for the debug registers."""
        return self.find_in(capture.memory, signatures, more)

    def find_in(
        self,
        dump: Capture,
        signatures: Iterable[bytes],
        more: Iterable[Secret],
        decay: float | None = None,
    ) -> Findings:
        """The same in all that is given, which may have decayed."""
        findings = dump.find(self.known, signatures=((MESSAGE, s) for s in signatures), decay=decay)
        others = dump.find_values([*self.secrets(), *more], decay=decay)
        findings.hits = [h for h in findings.hits + others.hits if MASTER_PAGE not in h.region]
        findings.gaps += [gap for gap in others.gaps if gap not in findings.gaps]
        return findings

    def verify(self, signatures: list[bytes]) -> None:
        if not signatures:
            raise AssertionError("nothing was signed")
        for signature in signatures:
            self.public.verify(signature, MESSAGE)


class Ed25519Keys(Keys):
    """Here d is the seed, and there is no split mode."""

    rows = MappingProxyType({"ed25519": model.Algorithm("ed25519", 13, "ed25519")})
    modes = ("sealed",)

    def read(self, plain: Path) -> int:
        return int.from_bytes(model.pem_fields(plain.read_text())[2][-32:])

    def is_the_key(self, d: int) -> bool:
        return d == self.d

    def secrets(self) -> Iterator[Secret]:
        yield from super().secrets()
        yield from model_25519.Key("ed25519", self.d.to_bytes(32)).secrets_of_signing(MESSAGE)
