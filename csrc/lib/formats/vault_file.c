#include "vault_file.h"

#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "contents.h"
#include "json.h"
#include "keyfiles/error.h"
#include "keyfiles/input.h"
#include "output.h"

#define MIN_KDF_COST 8
#define MAX_KDF_COST 22 /* 4 GiB of memory */
#define CHECKSUM_SIZE 8

enum {
	FORMAT,
	VERSION,
	KDF,
	LOG2_N,
	R,
	P,
	SALT,
	MASKED_KEY,
	CHECK,
	CHECKSUM,
	MEMBERS
};

static const char *const names[MEMBERS] = {
	"format", "version", "kdf", "log2_n", "r", "p", "salt", "masked_key", "check", "checksum",
};

static const char *hex(char *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		sprintf(out + 2 * i, "%02x", bytes[i]);
	return out;
}

#define HEX(array) hex((char[2 *sizeof(array) + 1]){ 0 }, array, sizeof(array))

const char *rk_vault_id(const uint8_t check[RK_CHECK_SIZE], char id[RK_VAULT_ID_SIZE])
{
	return hex(id, check, RK_VAULT_ID_SIZE / 2);
}

bool rk_fail_other_vault(enum rk_failure failure, const char *path, const struct rk_key_file *file,
			 const uint8_t ours[RK_CHECK_SIZE])
{
	char their_id[RK_VAULT_ID_SIZE], our_id[RK_VAULT_ID_SIZE];

	return rk_fail_as(failure, "%s belongs to another vault (%s, not %s).", path,
			  rk_vault_id(file->check, their_id), rk_vault_id(ours, our_id));
}

/* Without a checksum, a damaged file would look like a wrong passphrase. */
static bool compute_checksum(const struct rk_vault_file *file, uint8_t checksum[CHECKSUM_SIZE])
{
	struct {
		uint8_t kdf_cost, salt[32], masked_key[RK_MASTER_SIZE], check[RK_CHECK_SIZE];
	} covered = { .kdf_cost = (uint8_t)file->kdf_cost };
	uint8_t digest[SHA256_DIGEST_LENGTH];

	RK_COPY(covered.salt, file->salt);
	RK_COPY(covered.masked_key, file->masked_key);
	RK_COPY(covered.check, file->check);
	if (!SHA256((const uint8_t *)&covered, sizeof(covered), digest))
		return rk_fail_openssl("hash");
	memcpy(checksum, digest, CHECKSUM_SIZE);
	return true;
}

bool rk_check_kdf_cost(int kdf_cost)
{
	return (kdf_cost >= MIN_KDF_COST && kdf_cost <= MAX_KDF_COST) ||
	       rk_fail("the KDF cost is log2 of scrypt's N, and must be from %d to %d.",
		       MIN_KDF_COST, MAX_KDF_COST);
}

static bool damaged(const char *path, const char *how)
{
	return rk_fail("the vault %s is damaged: %s. Restore it from a backup.", path, how);
}

static bool bad_field(const char *path, int field, const char *flaw)
{
	return rk_fail("the vault %s is damaged: its field \"%s\" %s. Restore it from a backup.",
		       path, names[field], flaw);
}

/* A vault's members as they were read, and its path for errors. */
struct fields {
	struct rk_json_value value[MEMBERS];
	const char *path;
};

static bool malformed(const struct fields *fields, int field, const char *expected)
{
	char flaw[64];

	snprintf(flaw, sizeof(flaw), "is not %s", expected);
	return bad_field(fields->path, field, fields->value[field].text ? flaw : "is missing");
}

static bool expect_text(const struct fields *fields, int field, const char *text)
{
	return rk_json_equals(fields->value[field], text) || malformed(fields, field, text);
}

static bool read_hex(const struct fields *fields, int field, uint8_t *out, size_t size)
{
	char expected[32];

	snprintf(expected, sizeof(expected), "%zu hex digits", 2 * size);
	return rk_json_hex(fields->value[field], out, size) || malformed(fields, field, expected);
}

static bool read_cost(const struct fields *fields, int field, int least, int most, int *cost)
{
	char expected[32];

	if (!rk_json_number(fields->value[field], cost))
		return malformed(fields, field, "a whole number");
	snprintf(expected, sizeof(expected), least == most ? "%d" : "from %d to %d", least, most);
	return (*cost >= least && *cost <= most) ||
	       rk_fail("the vault %s asks for KDF costs that RegKey never writes: its field \"%s\" "
		       "must be %s.",
		       fields->path, names[field], expected);
}

/* The checksum cannot tell which bytes changed. But the cost, which invites editing, has few
 * values. */
static bool explain_checksum(const struct rk_vault_file *file, const uint8_t stored[CHECKSUM_SIZE],
			     const char *path)
{
	struct rk_vault_file before = *file;
	uint8_t checksum[CHECKSUM_SIZE];

	for (before.kdf_cost = MIN_KDF_COST; before.kdf_cost <= MAX_KDF_COST; before.kdf_cost++)
		if (compute_checksum(&before, checksum) && RK_EQUAL(checksum, stored))
			return rk_fail(
				"the vault %s is damaged: its checksum shows that the field "
				"\"log2_n\" was changed. Set it back to %d. To change the cost, "
				"set the passphrase again.",
				path, before.kdf_cost);
	return damaged(path, "its checksum does not match, so \"salt\", \"masked_key\", \"check\" "
			     "or \"checksum\" was changed");
}

bool rk_vault_file_parse(struct rk_vault_file *file, const struct rk_input *input, const char *path)
{
	struct fields fields = { .path = path };
	bool well_formed = rk_json_read(input->data, names, fields.value, MEMBERS);
	uint8_t stored[CHECKSUM_SIZE], computed[CHECKSUM_SIZE];
	int version = 0, r, p;

	if (input->size == 0)
		return damaged(path, "it is empty");
	if (!rk_input_contains(input, "\"" RK_VAULT_FORMAT "\""))
		return rk_fail("%s is not a RegKey vault, or has lost its \"format\" line.", path);
	if (rk_json_number(fields.value[VERSION], &version) && version > RK_VAULT_VERSION)
		return rk_fail_unsupported(
			"%s is a vault of format version %d. Upgrade RegKey to open it.", path,
			version);
	for (int field = 0; field < MEMBERS; field++)
		if (fields.value[field].flaw)
			return bad_field(path, field, fields.value[field].flaw);
	if (!well_formed)
		return damaged(path, "it is cut short, or not valid JSON");
	if (version != RK_VAULT_VERSION)
		return malformed(&fields, VERSION, "a format version");
	return expect_text(&fields, FORMAT, RK_VAULT_FORMAT) &&
	       expect_text(&fields, KDF, "scrypt") &&
	       read_cost(&fields, LOG2_N, MIN_KDF_COST, MAX_KDF_COST, &file->kdf_cost) &&
	       read_cost(&fields, R, RK_SCRYPT_R, RK_SCRYPT_R, &r) &&
	       read_cost(&fields, P, RK_SCRYPT_P, RK_SCRYPT_P, &p) &&
	       read_hex(&fields, SALT, file->salt, sizeof(file->salt)) &&
	       read_hex(&fields, MASKED_KEY, file->masked_key, sizeof(file->masked_key)) &&
	       read_hex(&fields, CHECK, file->check, sizeof(file->check)) &&
	       read_hex(&fields, CHECKSUM, stored, sizeof(stored)) &&
	       compute_checksum(file, computed) &&
	       (RK_EQUAL(stored, computed) || explain_checksum(file, stored, path));
}

bool rk_vault_file_read(struct rk_vault_file *file, const char *path)
{
	struct rk_input input;
	bool ok;

	if (strcmp(path, "-") != 0 && access(path, F_OK) != 0 && errno == ENOENT)
		return rk_fail_as(RK_E_NO_VAULT, "there is no vault at %s.", path);
	if (!rk_read_text(&input, path, "vault"))
		return false;
	ok = rk_vault_file_parse(file, &input, path);
	rk_release_input(&input);
	return ok;
}

/* Each passphrase has a salt of its own, so a vault that was changed and changed back differs. */
static bool is_at(const char *path, const void *content)
{
	const struct rk_vault_file *expected = content;
	struct rk_vault_file found;

	return rk_vault_file_read(&found, path) && found.kdf_cost == expected->kdf_cost &&
	       RK_EQUAL(found.salt, expected->salt) &&
	       RK_EQUAL(found.masked_key, expected->masked_key) &&
	       RK_EQUAL(found.check, expected->check);
}

bool rk_vault_file_write(const struct rk_vault_file *file, const char *path,
			 const struct rk_vault_file *old)
{
	uint8_t checksum[CHECKSUM_SIZE];
	char text[512];
	int size;

	if (!compute_checksum(file, checksum))
		return false;
	size = snprintf(text, sizeof(text),
			"{\n"
			"  \"format\": \"" RK_VAULT_FORMAT "\",\n"
			"  \"version\": %d,\n"
			"  \"kdf\": \"scrypt\",\n"
			"  \"log2_n\": %d,\n"
			"  \"r\": %d,\n"
			"  \"p\": %d,\n"
			"  \"salt\": \"%s\",\n"
			"  \"masked_key\": \"%s\",\n"
			"  \"check\": \"%s\",\n"
			"  \"checksum\": \"%s\"\n"
			"}\n",
			RK_VAULT_VERSION, file->kdf_cost, RK_SCRYPT_R, RK_SCRYPT_P, HEX(file->salt),
			HEX(file->masked_key), HEX(file->check), HEX(checksum));
	if (old)
		return rk_rewrite_file(path,
				       &(struct rk_original){ .is_at = is_at, .content = old },
				       text, (size_t)size);
	return rk_write_file(path, RK_OUTPUT_NEW, text, (size_t)size);
}
