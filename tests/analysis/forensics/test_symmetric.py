"""What follows from an AES, ChaCha20 or HMAC key, computed here in other ways."""

import ctypes
import hashlib
import hmac
from random import Random

import pytest

import regkey
from regkey.forensics import Chunk
from regkey.forensics.keys import registry
from regkey.forensics.keys.kind import Source
from regkey.forensics.keys.symmetric import HASHES, AnyBytes
from regkey.forensics.search.exact import Search
from regkey.forensics.search.patterns import patterns_of

NOISE = Random(2104).randbytes(100)
SIZES = {
    **{"aes-128": 16, "aes-192": 24, "aes-256": 32, "chacha20": 32},
    **{"hmac-sha256": 32, "hmac-sha512": 64},
}


def value_of(size):
    return Random(size).randbytes(size)


def key_of(value, algorithm=None):
    return registry.read(Source(value, algorithm)) if algorithm else AnyBytes(Source(value))


def hits_in(data, key):
    return Search(patterns_of(key.secrets())).run([Chunk(0, NOISE + data + NOISE)]).hits


def whole_in(data, key):
    return {(hit.secret, hit.form) for hit in hits_in(data, key) if hit.whole}


def block_of(key, pad, size=64):
    return bytes(byte ^ pad for byte in key.ljust(size, b"\0"))


@pytest.mark.parametrize(("algorithm", "size"), SIZES.items())
def test_a_new_key_is_bare_bytes_that_are_read_only_under_a_name(algorithm, size):
    value = registry.generate(algorithm).source.content
    assert len(value) == size
    assert value != registry.generate(algorithm).source.content
    assert whole_in(value, key_of(value, algorithm)) == {("key", "big-endian")}
    assert registry.read(Source(value)) is None


def test_a_key_of_the_wrong_size_is_refused():
    with pytest.raises(regkey.InvalidKey, match="aes-256 has 32 bytes, not 16"):
        key_of(value_of(16), "aes-256")
    for short in b"", b"Jefe":
        with pytest.raises(regkey.Error, match="too short"):
            hits_in(b"", key_of(short, "hmac-sha256"))


@pytest.mark.parametrize("size", [16, 32, 64, 200])
def test_each_form_is_found_alone_and_not_for_another_key(size):
    """Every pattern can be matched, and none has a part that all keys share."""
    key, other = key_of(value_of(size)), key_of(Random(0).randbytes(size))
    _, *derived = key.secrets()
    patterns = list(patterns_of(derived))
    search = Search(patterns)
    for pattern in patterns:
        assert search.run([Chunk(0, NOISE[:64] + pattern.data + NOISE)]).hits, pattern
    assert not hits_in(b"".join(pattern.data for pattern in patterns), other)
    assert all(secret.gives_away.endswith(".") for secret in derived)
    assert not any(repr(value_of(size)) in repr(secret.value) for secret in derived)


def test_h_of_the_gcm_specification():
    """McGrew and Viega's test case 3."""
    key = key_of(bytes.fromhex("feffe9928665731c6d6a8f9467308308"), "aes-128")
    h = bytes.fromhex("b83b533708bf535d0aa6e52980d53b78")
    assert whole_in(h, key) == {("GCM hash key", "GCM's H, big-endian")}
    assert whole_in(h[::-1], key) == {("GCM hash key", "GCM's H, little-endian")}


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_chacha20_words_across_lanes(lanes):
    key = key_of(value := value_of(32), "chacha20")
    rows = [value[at : at + 4] * lanes for at in range(0, 32, 4)]
    form = f"ChaCha20 state, each word in {lanes} lanes"
    assert whole_in(b"".join(rows), key) == {("vector state", form)}
    assert not hits_in(rows[2] + rows[3][:2], key)  # 48 bits


@pytest.mark.parametrize("pad", [0x36, 0x5C])
def test_a_pad_is_found_by_the_key_and_never_by_its_tail(pad):
    key = key_of(value := value_of(20) + bytes(4), "hmac-sha256")
    block = block_of(value, pad)
    [hit] = hits_in(block, key)
    assert (hit.secret, hit.size, hit.whole) == ("padded key", 20, True)
    assert not hits_in(block[14:], key)  # six bytes of the key


@pytest.mark.parametrize(("hash", "block"), [("sha256", 64), ("sha512", 128)])
def test_only_a_key_longer_than_a_block_is_hashed(hash, block):
    for size, secrets in (block, set()), (block + 1, {"hashed key", "padded key"}):
        digest = hashlib.new(hash, value_of(size)).digest()
        hits = hits_in(digest + block_of(digest, 0x36), key_of(value_of(size), f"hmac-{hash}"))
        assert {hit.secret for hit in hits} == secrets


@pytest.mark.parametrize("sha", HASHES, ids=lambda sha: sha.name)
def test_the_state_after_one_block_agrees_with_hashlib(sha):
    """A short message and its padding fill one block, so its digest is that state."""
    block = b"abc\x80".ljust(sha.block - 1, b"\0") + bytes([24])
    assert sha.state_after(block).startswith(hashlib.new(sha.name, b"abc").digest())


def test_a_state_in_other_words():
    key = key_of(value := value_of(32), "hmac-sha256")
    libcrypto, context = ctypes.CDLL("libcrypto.so.3"), (ctypes.c_uint32 * 28)()
    libcrypto.SHA256_Init(context)
    libcrypto.SHA256_Transform(context, block_of(value, 0x5C))
    a, b, c, d, e, f, g, h = context[:8]
    for words, size, order, form in (
        ((a, b, c, d, e, f, g, h), 4, "big", "big-endian"),
        ((f, e, b, a, h, g, d, c), 4, "little", "in SHA-NI's order"),
        ((h, g, f, e, d, c, b, a), 8, "little", "32-bit limbs in 8-byte words"),
    ):
        data = bytes(4) + b"".join(word.to_bytes(size, order) for word in words)
        assert whole_in(data, key) == {("hash states", f"HMAC-SHA-256's outer state, {form}")}


@pytest.mark.parametrize(("algorithm", "hash"), [("hmac-sha512", "sha512"), (None, "sha1")])
def test_a_tag_is_verified(algorithm, hash):
    key = key_of(value := value_of(40), algorithm)
    tag = hmac.digest(value, b"message", hash)
    for right in tag, tag[:10]:
        assert list(key.after(b"message", right, None)) == []
    for wrong in b"", tag[:9], tag + b"\0", hmac.digest(value, b"another", hash):
        with pytest.raises(regkey.InvalidSignature):
            key.after(b"message", wrong, None)


@pytest.mark.parametrize("algorithm", ["hmac-sha256", "aes-256", "chacha20"])
def test_ordinary_words_of_a_key_that_is_text_are_no_hit(algorithm):
    key = key_of(text := b"authentication walrus oboe fjord", algorithm)
    assert not hits_in(b"an authentication failure", key)
    assert ("key", "UTF-8") in whole_in(text, key)
    assert whole_in(block_of(text, 0x36), key)
