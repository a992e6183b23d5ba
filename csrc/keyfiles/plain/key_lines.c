/* The X25519 keys of age and WireGuard, each of which is one line of a text file. */
#include <ctype.h>
#include <string.h>

#include "plain.h"

#define KEY_SIZE 32
#define AGE_PREFIX "age-secret-key-"
#define AGE_DIGITS 52
#define CHECKSUM_DIGITS 6

static int bech32_digit(char character)
{
	const char *digits = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";
	const char *found = memchr(digits, tolower((unsigned char)character), 32);

	return found ? (int)(found - digits) : -1;
}

static const struct alphabet bech32_alphabet = { "Bech32", 5, bech32_digit, "" };

/* One step of BIP-173's checksum, which is a remainder of polynomials over GF(32). */
static uint32_t absorb(uint32_t remainder, int digit)
{
	static const uint32_t generator[] = { 0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd,
					      0x2a1462b3 };
	uint32_t next = (remainder & 0x1ffffff) << 5 ^ (uint32_t)digit;

	for (size_t bit = 0; bit < RK_COUNT(generator); bit++)
		next ^= generator[bit] & -(remainder >> (25 + bit) & 1);
	return next;
}

static bool has_checksum(const char *prefix, const char *digits, size_t count)
{
	uint32_t remainder = 1;

	for (const char *at = prefix; *at; at++)
		remainder = absorb(remainder, *at >> 5);
	remainder = absorb(remainder, 0);
	for (const char *at = prefix; *at; at++)
		remainder = absorb(remainder, *at & 31);
	for (size_t i = 0; i < count; i++)
		remainder = absorb(remainder, bech32_digit(digits[i]));
	return remainder == 1;
}

static EVP_PKEY *read_age(const struct key_source *source, char *digits)
{
	size_t count = strcspn(digits, " \t\r\n");
	struct rk_bytes key = { 0 };

	if (count == AGE_DIGITS + CHECKSUM_DIGITS && has_checksum(AGE_PREFIX, digits, count))
		key = decode_in_place(&bech32_alphabet, digits, AGE_DIGITS);
	if (key.at)
		return key_from_string("x25519", key);
	rk_fail_invalid_key("%s is a damaged identity of age: its length or checksum is wrong.",
			    source->path);
	return NULL;
}

static EVP_PKEY *read_wireguard(const struct key_source *source, char *value)
{
	struct rk_bytes key = decode_in_place(&base64_alphabet, value, strcspn(value, " \t\r\n#"));

	if (key.size == KEY_SIZE)
		return key_from_string("x25519", key);
	rk_fail_invalid_key(
		"%s is a configuration of WireGuard, but its private key is not 32 bytes "
		"in base64.",
		source->path);
	return NULL;
}

/* What follows `start` in either case and any blanks after it, or NULL. */
static char *after(char *text, const char *start)
{
	if (!text || strncasecmp(text, start, strlen(start)) != 0)
		return NULL;
	text += strlen(start);
	return text + strspn(text, " \t");
}

bool search_key_lines(const struct key_source *source, struct rk_input *input, EVP_PKEY **key)
{
	bool is_wireguard = false;

	for (const char *at = rk_line_at(input->data); *at; at = rk_line_after(at)) {
		char *line = input->data + (at - input->data), *value;

		if ((value = after(line, AGE_PREFIX "1"))) {
			*key = read_age(source, value);
			return true;
		}
		/* The second section is systemd's and NetworkManager's. */
		is_wireguard |= after(line, "[Interface]") || after(line, "[WireGuard]");
		if (is_wireguard && ((value = after(after(line, "PrivateKey"), "=")) ||
				     (value = after(after(line, "private-key"), "=")))) {
			*key = read_wireguard(source, value);
			return true;
		}
	}
	if (is_wireguard)
		rk_fail_invalid_key("%s holds no private key: it is a configuration of WireGuard "
				    "with no line PrivateKey.",
				    source->path);
	return is_wireguard;
}
