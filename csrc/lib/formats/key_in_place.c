#include "key_in_place.h"

#include <openssl/crypto.h>
#include <string.h>

#include "keyfiles/error.h"
#include "keyfiles/pem.h"
#include "output.h"

/* A second key would stay behind in the old vault, and be lost with that. */
static bool find_only_key(const struct rk_input *text, const char *path, struct rk_pem_block *key)
{
	struct rk_pem_block block;
	size_t count = 0;

	for (const char *at = text->data; rk_pem_next(&at, &block);)
		if (strcmp(block.label, RK_KEY_LABEL) == 0 && count++ == 0)
			*key = block;
	return count == 1 ||
	       rk_fail("%s holds %zu RegKey keys. Give each a file of its own.", path, count);
}

bool rk_key_file_read_to_replace(struct rk_key_file *file, const char *path)
{
	struct rk_pem_block key;
	struct rk_input text;
	bool ok;

	if (!rk_check_rewritable(path) || !rk_key_file_read(file, path) ||
	    !rk_read_text(&text, path, "key file"))
		return false;
	ok = find_only_key(&text, path, &key);
	rk_release_input(&text);
	return ok;
}

struct expected {
	const struct rk_key_file *key;
	struct rk_input text;
};

static bool is_at(const char *path, const void *content)
{
	const struct expected *expected = content;
	struct rk_key_file key;
	struct rk_input text;
	bool same;

	if (!rk_key_file_read(&key, path) || !rk_read_text(&text, path, "key file"))
		return false;
	same = memcmp(&key, expected->key, sizeof(key)) == 0 && text.size == expected->text.size &&
	       memcmp(text.data, expected->text.data, text.size) == 0;
	rk_release_input(&text);
	return same;
}

/* What stands around the block may be a plain key, so the copy is wiped. */
static bool splice(const char *path, const struct expected *old, const struct rk_pem_block *block,
		   const char *pem, size_t pem_size)
{
	struct rk_original original = { is_at, old, .keeps_access = true };
	size_t before = (size_t)(block->start - old->text.data);
	size_t after = (size_t)(old->text.data + old->text.size - block->end);
	size_t size = before + pem_size + after;
	char *text = OPENSSL_malloc(size);
	bool ok;

	if (!text)
		return rk_fail("out of memory.");
	memcpy(text, old->text.data, before);
	memcpy(text + before, pem, pem_size);
	memcpy(text + before + pem_size, block->end, after);
	ok = rk_rewrite_file(path, &original, text, size);
	OPENSSL_clear_free(text, size);
	return ok;
}

bool rk_key_file_replace(const char *path, const struct rk_key_file *old,
			 const struct rk_key_file *new)
{
	struct expected expected = { .key = old };
	struct rk_pem_block block;
	char pem[RK_PEM_MAX];
	size_t size = rk_key_file_format(new, pem);
	bool ok;

	if (!size || !rk_read_text(&expected.text, path, "key file"))
		return false;
	ok = find_only_key(&expected.text, path, &block) &&
	     splice(path, &expected, &block, pem, size - strlen("\n"));
	rk_release_input(&expected.text);
	return ok;
}
