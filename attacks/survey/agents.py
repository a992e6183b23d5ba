"""The rows for SSH agents: OpenSSH's and RegKey's, with one client and one attacker."""

import sys
from base64 import b64decode
from importlib.metadata import version

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from regkey import Error

from .backends import Kernel, Simulated
from .daemons import connected, need_root
from .subject import MESSAGE, Signed, Subject, program
from .victims import agent


def base64_of(subject: Subject) -> str:
    line = subject.private_key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return str(line.split()[1], "ascii")


class OnASocket(Subject):
    def sign(self) -> list[Signed]:
        with connected(self.home / "socket") as stream:
            if signature := agent.sign(stream, b64decode(base64_of(self))):
                return [(MESSAGE, signature)]
        raise Error(f"{self.title} refused to sign.")


class SshAgent(OnASocket):
    name, title, inside = "ssh-agent", "ssh-agent", "ECDSA_do_sign*"

    def start(self) -> None:
        theirs, self.socket = program("ssh-agent"), self.home / "socket"
        need_root()
        self.launch(theirs, "-D", "-a", self.socket, ready="Agent pid")
        self.run(program("ssh-add"), self.key_file, SSH_AUTH_SOCK=self.socket)
        self.version = self.run(program("ssh"), "-V").split()[0].removeprefix("OpenSSH_")

    def drop(self) -> None:
        self.run(program("ssh-add"), "-D", SSH_AUTH_SOCK=self.socket)


class RegKeyAgent(OnASocket, Simulated):
    name, title = "regkey-agent", "`regkey agent`, simulated"
    drops = False  # but by ending, which leaves no process to capture

    def start(self) -> None:
        need_root()
        self.make_vault()
        key, vault, passphrase = self.FILES
        options = "--backend", "simulated", "--vault", vault, "--passphrase-file", passphrase
        command = sys.executable, "-m", "regkey", "agent", key, "--socket", "socket", *options
        self.launch(*command, ready="Listening")
        self.version = version("regkey")


class RegKeyAgentOnKernel(Kernel):
    """It drops the key by ending."""

    name, title = "regkey-agent-kernel", "`regkey agent`, kernel, all of RAM"
    script = "agent.py"

    def arguments(self) -> list[str]:
        return [base64_of(self), "sealed.pem", "--backend", "kernel"]
