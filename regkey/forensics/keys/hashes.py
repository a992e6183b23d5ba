"""The hashes that a published signature may have been made with, by name."""

from cryptography.hazmat.primitives import hashes

HASHES = {
    hash.name: hash
    for hash in (
        *(hashes.SHA1(), hashes.SHA224(), hashes.SHA256(), hashes.SHA384(), hashes.SHA512()),
        *(hashes.SHA3_256(), hashes.SHA3_384(), hashes.SHA3_512(), hashes.SM3()),
    )
}
