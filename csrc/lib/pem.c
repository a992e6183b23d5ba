#include "pem.h"

#include <openssl/pem.h>
#include <stdio.h>
#include <string.h>

#include "error.h"

/* Ends lines with LF, and drops indentation and stray empty lines. */
static void tidy(struct rk_input *input)
{
	const char *line = input->data, *end = line + input->size;
	char *out = input->data;
	bool after_headers = false;

	while (line < end) {
		const char *start = line + strspn(line, " \t");
		size_t size = strcspn(start, "\r\n");

		line = start + size + (strncmp(start + size, "\r\n", 2) == 0 ? 2 : 1);
		/* An empty line means something only after the headers of an encrypted key. */
		if (size || after_headers) {
			after_headers = strncmp(start, "DEK-Info:", 9) == 0;
			memmove(out, start, size);
			out += size;
			*out++ = '\n';
		}
	}
	rk_resize_input(input, (size_t)(out - input->data));
}

bool rk_read_pem_input(struct rk_input *input, const char *path, const char *what)
{
	if (!rk_read_text(input, path, what))
		return false;
	if (rk_input_contains(input, "-----BEGIN "))
		tidy(input);
	return true;
}

uint8_t *rk_pem_decode(const struct rk_input *input, const char *label, long *size)
{
	char marker[64], *name = NULL, *headers = NULL;
	const char *start, *end;
	uint8_t *der = NULL;
	BIO *block;

	snprintf(marker, sizeof(marker), "-----BEGIN %s-----", label);
	start = strstr(input->data, marker);
	snprintf(marker, sizeof(marker), "-----END %s-----", label);
	end = start ? strstr(start, marker) : NULL;
	if (!end)
		return NULL;
	block = BIO_new_mem_buf(start, (int)(end + strlen(marker) - start));
	if (block && !PEM_read_bio(block, &name, &headers, &der, size))
		der = NULL;
	OPENSSL_free(name);
	OPENSSL_free(headers);
	BIO_free(block);
	return der;
}

size_t rk_pem_encode(char pem[RK_PEM_MAX], const char *label, uint8_t *der, int size)
{
	BIO *text = BIO_new(BIO_s_mem());
	size_t written = 0;

	if (!text || size <= 0 || !PEM_write_bio(text, label, "", der, size) ||
	    BIO_pending(text) > RK_PEM_MAX || !BIO_read_ex(text, pem, RK_PEM_MAX, &written))
		rk_fail_openssl("encode a key");
	BIO_free(text);
	OPENSSL_free(der);
	return written;
}
