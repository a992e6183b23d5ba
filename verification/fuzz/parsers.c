/* libFuzzer's target: each input goes to every parser, as it is and wrapped as text. */
#include <openssl/pem.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/vault_file.h"
#include "keyfiles/plain/plain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse(const void *data, size_t size)
{
	static const struct rk_passphrase_source passphrase = { RK_FROM_CALLER, 6, "sesame" };
	int fd = memfd_create("input", 0);
	struct rk_vault_file vault;
	struct rk_input input;
	char path[32];
	struct key_source source = { .path = path,
				     .passphrase_source = &passphrase,
				     .any_type = true,
				     .algorithm = size % 2 ? "ed25519" : "ecdsa-p256",
				     .curve = size % 2 ? NULL : "prime256v1",
				     .scalar_size = 32 };

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		__builtin_trap();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (rk_read_file(&input, path, "key file"))
		EVP_PKEY_free(read_plain_key(&source, &input));
	rk_public_key_free(rk_public_key_load(path, NULL));
	rk_vault_file_read(&vault, path);
	close(fd);
}

/* Mutations seldom get through base64, so binary inputs are encoded here. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char type[] = "ssh-rsa ";
	BIO *pem = BIO_new(BIO_s_mem());
	uint8_t *line = OPENSSL_malloc(2 * size + sizeof(type) + 8);
	char *text;
	long text_size;

	parse(data, size);
	if (size && PEM_write_bio(pem, RK_KEY_LABEL, "", data, (long)size)) {
		text_size = BIO_get_mem_data(pem, &text);
		parse(text, (size_t)text_size);
	}
	memcpy(line, type, strlen(type));
	parse(line, strlen(type) + (size_t)EVP_EncodeBlock(line + strlen(type), data, (int)size));
	OPENSSL_free(line);
	BIO_free(pem);
	return 0;
}
