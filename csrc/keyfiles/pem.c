#include "pem.h"

#include <openssl/pem.h>
#include <stdio.h>
#include <string.h>

#include "der.h"
#include "error.h"

#define DASHES "-----"
#define BEGIN DASHES "BEGIN "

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

void rk_tidy_pem(struct rk_input *input)
{
	if (!rk_is_der(rk_input_bytes(input)) && rk_input_contains(input, BEGIN))
		tidy(input);
}

bool rk_read_pem_input(struct rk_input *input, const char *path, const char *what)
{
	if (!rk_read_text(input, path, what))
		return false;
	rk_tidy_pem(input);
	return true;
}

bool rk_pem_at(const char *line, struct rk_pem_block *block)
{
	const char *label, *after;
	char last_line[sizeof(block->label) + 16];
	size_t size = 0;

	if (!rk_starts_with(line, BEGIN))
		return false;
	label = line + strlen(BEGIN);
	for (; !rk_starts_with(label + size, DASHES); size++)
		if (label[size] < ' ' || label[size] > '~' || size + 1 == sizeof(block->label))
			return false;
	*block = (struct rk_pem_block){ .start = line, .end = label + size + strlen(DASHES) };
	if (!strchr("\r\n", block->end[strspn(block->end, " \t")]))
		return false;
	memcpy(block->label, label, size);
	snprintf(last_line, sizeof(last_line), DASHES "END %s" DASHES, block->label);
	after = strstr(block->end, DASHES);
	if (after && rk_starts_with(after, last_line))
		block->end = after + strlen(last_line);
	return true;
}

/* A block may follow another on the same line, where a file with no last line end was joined. */
bool rk_pem_next(const char **at, struct rk_pem_block *block)
{
	for (const char *line = rk_line_at(*at); *line; line = rk_line_after(line)) {
		if (rk_pem_at(line, block)) {
			*at = block->end;
			return true;
		}
	}
	return false;
}

static bool find(const struct rk_input *input, const char *label, struct rk_pem_block *block)
{
	for (const char *at = input->data; rk_pem_next(&at, block);)
		if (strcmp(block->label, label) == 0)
			return true;
	return false;
}

bool rk_pem_has(const struct rk_input *input, const char *label)
{
	struct rk_pem_block block;

	return find(input, label, &block);
}

bool rk_pem_label_ends(const struct rk_pem_block *block, const char *text)
{
	size_t whole = strlen(block->label), size = strlen(text);

	return whole >= size && strcmp(block->label + whole - size, text) == 0;
}

bool rk_pem_is_public(const struct rk_pem_block *block)
{
	return rk_pem_label_ends(block, PEM_STRING_PUBLIC) ||
	       rk_pem_label_ends(block, PEM_STRING_X509);
}

uint8_t *rk_pem_content(const struct rk_pem_block *block, char **headers, long *size)
{
	BIO *text = BIO_new_mem_buf(block->start, (int)(block->end - block->start));
	char *label = NULL, *unwanted = NULL;
	uint8_t *der = NULL;

	if (text && !PEM_read_bio(text, &label, headers ? headers : &unwanted, &der, size))
		der = NULL;
	OPENSSL_free(label);
	OPENSSL_free(unwanted);
	BIO_free(text);
	return der;
}

uint8_t *rk_pem_decode(const struct rk_input *input, const char *label, long *size)
{
	struct rk_pem_block block;

	return find(input, label, &block) ? rk_pem_content(&block, NULL, size) : NULL;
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
