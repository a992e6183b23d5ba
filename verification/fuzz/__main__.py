"""`python -m verification.fuzz SECONDS` builds a target and corpus in build/fuzz, and runs it."""

import base64
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]
WORK = ROOT / "build/fuzz"

MAKE_SEEDS = """
rm -f id* && openssl ecparam -name prime256v1 -genkey -out sec1
openssl ec -in sec1 -aes128 -passout pass:sesame -out sec1-encrypted
openssl ec -in sec1 -param_enc explicit -out explicit
openssl pkey -in sec1 -pubout -out spki
openssl pkcs8 -topk8 -in sec1 -passout pass:sesame -iter 1 -out pkcs8-encrypted
openssl genpkey -algorithm SM2 -out pkcs8
openssl req -x509 -key sec1 -subj /CN=seed -out certificate
openssl pkcs8 -topk8 -in sec1 -passout pass:sesame -scrypt -scrypt_N 2 -out pkcs8-scrypt
bundle="openssl pkcs12 -export -inkey sec1 -in certificate -passout pass:sesame"
$bundle -iter 1 -out pkcs12
$bundle -iter 1 -nomac -keypbe PBE-SHA1-3DES -out pkcs12-no-mac
ssh-keygen -q -t ecdsa -N '' -f id-ecdsa
ssh-keygen -e -f id-ecdsa.pub >rfc4716
echo "@revoked host $(cat id-ecdsa.pub)" | cat - id-ecdsa.pub >known-hosts
ssh-keygen -q -t ed25519 -N '' -f id-ed25519
openssl genpkey -algorithm X25519 -out x25519
ssh-keygen -q -t rsa -b 1024 -N '' -f id-rsa
ssh-keygen -q -t ecdsa -a 1 -N sesame -f id-encrypted
"""


def seeds() -> Iterator[bytes]:
    """Each sample and freshly made key as text, and the binary inside it."""
    (made := WORK / "seeds").mkdir(parents=True, exist_ok=True)
    subprocess.run(["sh", "-ec", MAKE_SEEDS], cwd=made, check=True, capture_output=True)
    for path in *made.iterdir(), *(ROOT / "tests/samples").glob("*-v*"):
        yield (text := path.read_bytes())
        for encoded in re.findall(rb"(?<=-\n)[^-:]+(?=-)|(?<= )AAAA\S+", text):
            yield base64.b64decode(encoded)
    yield b"79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798\n"


def build() -> Path:
    parts = "csrc/lib", "csrc/driver", "csrc/keyfiles"
    sources = [path for part in parts for path in (ROOT / part).rglob("*.c")]
    includes = [
        f"-I{ROOT / part}"
        for part in (*parts, "csrc", "csrc/lib/include", "csrc/kmod", "build/native")
    ]
    flags = ["-g", "-O1", "-D_GNU_SOURCE", "-fsanitize=fuzzer,address,undefined"]
    inputs = [Path(__file__).with_name("parsers.c"), *sources, ROOT / "build/native/core.o"]
    target = WORK / "parsers"
    compiler = ["clang", *flags, "-fno-sanitize-recover=all", *includes]
    subprocess.run([*compiler, "-o", target, *inputs, "-lcrypto"], check=True)
    return target


def main(seconds: str) -> int:
    (corpus := WORK / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    # An input may ask for a slow KDF, so one that times out is dropped. It is no finding.
    options = {"max_total_time": seconds, "max_len": 4096, "timeout": 2, "ignore_ooms": 0}
    options["fork"] = len(os.sched_getaffinity(0))
    arguments = [f"-{name}={value}" for name, value in options.items()]
    status = subprocess.run([build(), *arguments, corpus], cwd=WORK).returncode
    findings = [path for kind in ("crash", "leak", "oom") for path in WORK.glob(f"{kind}-*")]
    print("\n".join(map(str, findings)) or "No findings.")
    return int(bool(findings) or status not in (0, 70))  # 70: its last job timed out


sys.exit(main(*sys.argv[1:]))
