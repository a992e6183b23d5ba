"""The manual's first example against four libraries that hold a key in none of its file's forms.

Each signer lets go of the file's text, and the failure must name the library's own form.
"""

import shutil
import subprocess
import sys

import pytest

from regkey.experiment import KnownKey, Process

PYTHON_ECDSA = """
import pathlib, sys, ecdsa
key = ecdsa.SigningKey.from_pem(pathlib.Path(sys.argv[1]).read_bytes())
key.sign(b"message")
input("listening")
"""

PYTHON_RSA = """
import pathlib, sys, rsa
from pyasn1.codec.der.decoder import decode
pkcs8, _ = decode(rsa.pem.load_pem(pathlib.Path(sys.argv[1]).read_bytes(), "PRIVATE KEY"))
key = rsa.PrivateKey.load_pkcs1(bytes(pkcs8[2]), "DER")
del pkcs8
rsa.sign(b"message", key, "SHA-256")
input("listening")
"""

ELLIPTIC = """
function load(path) {
  const lines = require("fs").readFileSync(path, "ascii").split("\\n");
  const der = Buffer.from(lines.filter((line) => !line.startsWith("-")).join(""), "base64");
  const start = der.indexOf("0201010420", "hex") + 5;
  const key = new (require("elliptic").ec)("p256").keyFromPrivate(der.subarray(start, start + 32));
  der.fill(0);
  return key;
}
globalThis.key = load(process.argv[1]);
key.sign([1, 2, 3]);
gc();
console.log("listening");
process.stdin.resume();
"""

BOUNCY_CASTLE = """
import java.nio.file.*;
import org.bouncycastle.crypto.params.AsymmetricKeyParameter;
import org.bouncycastle.crypto.signers.ECDSASigner;
import org.bouncycastle.crypto.util.PrivateKeyFactory;
import org.bouncycastle.util.io.pem.PemReader;

public class Signer {
    static AsymmetricKeyParameter key;

    static void load(String path) throws Exception {
        try (PemReader pem = new PemReader(Files.newBufferedReader(Path.of(path)))) {
            key = PrivateKeyFactory.createKey(pem.readPemObject().getContent());
        }
    }

    public static void main(String[] arguments) throws Exception {
        load(arguments[0]);
        ECDSASigner signer = new ECDSASigner();
        signer.init(true, key);
        signer.generateSignature(new byte[32]);
        System.gc();
        System.out.println("listening");
        System.in.read();
    }
}
"""


def failure(command, tmp_path, algorithm="ecdsa-p256", **options):
    key = KnownKey.generate(algorithm)
    argv = [*command, key.save(tmp_path / "key.pem")]
    with (
        Process(argv, ready="listening", **options) as signer,
        pytest.raises(AssertionError, match="the key was found") as raised,
    ):
        signer.capture().assert_clean(key)
    return raised


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def test_python_ecdsa(tmp_path):
    failure([sys.executable, "-c", PYTHON_ECDSA], tmp_path).match("    d, 30-bit limbs, in ")


def test_python_rsa(tmp_path):
    raised = failure([sys.executable, "-c", PYTHON_RSA], tmp_path, "rsa-2048")
    raised.match("    [dpq], 30-bit limbs, in ")


@pytest.mark.exhaustive
def test_elliptic(tmp_path, cache):
    need("node", "npm")
    folder = cache.mkdir("elliptic")
    if not (folder / "node_modules/elliptic").exists():
        install = "npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder
        subprocess.run([*install, "elliptic@6.6.1"], check=True)
    raised = failure(["node", "--expose-gc", "-e", ELLIPTIC], tmp_path, cwd=folder)
    raised.match("    d, 26-bit limbs.*, in .* of node")


@pytest.mark.exhaustive
def test_bouncy_castle(tmp_path, cache):
    need("java", "javac", "mvn")
    jar = cache.mkdir("bouncy-castle") / "bcprov-jdk18on-1.78.1.jar"
    if not jar.exists():
        fetch = "mvn", "-B", "-q", "dependency:copy", f"-DoutputDirectory={jar.parent}"
        subprocess.run([*fetch, "-Dartifact=org.bouncycastle:bcprov-jdk18on:1.78.1"], check=True)
    (source := tmp_path / "Signer.java").write_text(BOUNCY_CASTLE)
    subprocess.run(["javac", "-cp", jar, source], check=True)
    raised = failure(["java", "-cp", f"{jar}:{tmp_path}", "Signer"], tmp_path)
    raised.match("    d, 32-bit limbs, most significant first, in .* of java")
