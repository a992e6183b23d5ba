"""OpenSSH and Node.js, which ask OpenSSL for a key's legacy form."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.parametrize("release", ["system"], indirect=True),
    pytest.mark.parametrize("name", ["ecdsa-p256", "rsa-2048"]),
]

NODE = """
const crypto = require("crypto"), fs = require("fs"), tls = require("tls");
const pem = fs.readFileSync(process.argv[2]), cert = fs.readFileSync("cert");
const key = crypto.createPrivateKey(pem), theirs = crypto.createPublicKey(cert);
const data = Buffer.from("a message"), half = crypto.createPublicKey(key);
const signs = options =>
  crypto.verify("sha256", data, {key: theirs, ...options},
                crypto.sign("sha256", data, {key, ...options}));
const throws = action => { try { action(); return false } catch { return true } };
const isRsa = key.asymmetricKeyType == "rsa";
const result = {
  details: Object.entries(key.asymmetricKeyDetails).join(),
  public: [half.export({format: "jwk"}), half.export({format: "pem", type: "spki"})],
  works: [
    signs({}),
    signs(isRsa ? {padding: crypto.constants.RSA_PKCS1_PSS_PADDING} : {dsaEncoding: "ieee-p1363"}),
    !isRsa || crypto.privateDecrypt(key, crypto.publicEncrypt(theirs, data)).equals(data),
  ],
  refuses: ["pkcs8", isRsa ? "pkcs1" : "sec1"].map(
    type => throws(() => key.export({format: "pem", type}))),
};
const server = tls.createServer({key: pem, cert}, socket => socket.end());
server.listen(0, "127.0.0.1", () => {
  const to = {host: "127.0.0.1", port: server.address().port, servername: "localhost", ca: cert};
  tls.connect(to, () => { console.log(JSON.stringify(result)); process.exit() });
});
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_node(provided, pair, name):
    pair(name)
    provided("req -x509 -key plain.pem -subj /CN=localhost -out cert")
    Path("use.js").write_text(NODE)
    results = [provided.run(f"use.js {key}", "node") for key in ("key.pem", "plain.pem")]
    assert [result.returncode for result in results] == [0, 0], results[0].stderr.decode()
    ours, plain = (json.loads(result.stdout) for result in results)
    assert plain["works"] == [True] * 3
    assert plain["refuses"] == [False] * 2
    assert ours == plain | {"refuses": [True] * 2}


def test_openssh_refuses_the_key_and_takes_a_plain_one(provided, pair, name):
    pair(name)
    Path("plain.pem").chmod(0o600)
    Path("key.pem").chmod(0o600)
    assert provided.run("-y -f plain.pem", "ssh-keygen").returncode == 0
    result = provided.run("-y -f key.pem", "ssh-keygen")
    assert result.returncode == 255
    assert b'Load key "key.pem"' in result.stderr
