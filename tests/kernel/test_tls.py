"""The provider serves TLS with a key that the module holds."""

import subprocess

NAMES = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
HANDSHAKE = """
import socket, ssl, threading
server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
server.load_cert_chain("cert", "sealed.pem")
ours, theirs = socket.socketpair()
serve = lambda: server.wrap_socket(ours, server_side=True).recv(1)
threading.Thread(target=serve, daemon=True).start()
client = ssl.create_default_context(cafile="cert")
print(client.wrap_socket(theirs, server_hostname="localhost").version())
"""


def test_a_handshake_on_the_kernel_backend(rig):
    request = f"openssl req -x509 -key {rig.keys.directory}/plain.pem {NAMES}"
    certificate = subprocess.check_output(request.split(), text=True)
    rig.run(f"echo '{certificate}' >cert; regkey provider config >openssl.cnf")
    shake = f"OPENSSL_CONF=openssl.cnf REGKEY_BACKEND=kernel python3 -c '{HANDSHAKE}'"
    assert rig.run(shake, user="signer").stdout == "TLSv1.3\n"

    rig.run("regkey lock")
    load = """python3 -c 'import ctypes
c = ctypes.CDLL("libcrypto.so.3"); p = ctypes.c_void_p
c.BIO_new_file.restype = c.BIO_new_fd.restype = p
c.PEM_read_bio_PrivateKey(p(c.BIO_new_file(b"sealed.pem", b"r")), None, None, None)
c.ERR_print_errors(p(c.BIO_new_fd(1, 0)))'"""
    assert (
        "Run `regkey unlock`" in rig.run(f"OPENSSL_CONF=openssl.cnf {load}", user="signer").stdout
    )
