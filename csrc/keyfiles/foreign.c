#include "foreign.h"

#include <string.h>

#include "error.h"
#include "freestanding.h"

#define CONVERT "Convert it to PEM."
#define OPENPGP "an OpenPGP key"
#define KEYTOOL "Convert it with `keytool -importkeystore -deststoretype pkcs12`."
#define REQUEST "a certificate request", "`openssl req -pubkey -noout` gives its public key."
#define TO_HEX "Convert its private key to hex."
#define ONLY_X25519 "Of age's identities it reads those for X25519."
#define AGE_ENCRYPTED "a file that age has encrypted", "Decrypt it with `age -d`."
#define AS_PUBLIC                                                                                  \
	NULL /* in place of advice: RegKey reads the format, but only for a private key            \
	      */

static const struct format {
	enum {
		STARTS_THE_FILE,
		STARTS_A_LINE,
		ANYWHERE
	} where;
	const char *mark, *name, *advice;
} formats[] = {
	{ STARTS_A_LINE, "PuTTY-User-Key-File-", "a PuTTY key",
	  "Convert it with `puttygen -O private-openssh`, or `-O public-openssh`." },
	{ STARTS_A_LINE, "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY", "a private key of ssh.com's SSH2",
	  "Convert it with `ssh-keygen -i`." },
	{ STARTS_A_LINE, "SSH PRIVATE KEY FILE FORMAT 1", "a key of SSH-1", CONVERT },
	{ STARTS_A_LINE, "-----BEGIN PGP P", OPENPGP, CONVERT },
	{ STARTS_A_LINE, "-----BEGIN CERTIFICATE REQUEST", REQUEST },
	{ STARTS_A_LINE, "-----BEGIN NEW CERTIFICATE REQUEST", REQUEST },
	{ STARTS_A_LINE, "-----BEGIN PKCS7", "a PKCS#7 bundle",
	  "`openssl pkcs7 -print_certs` gives its certificates." },
	{ STARTS_A_LINE, "-----BEGIN TSS2 ", "a key that a TPM has wrapped",
	  "Only that TPM can use it." },
	{ STARTS_A_LINE, "-----BEGIN ENCRYPTED SIGSTORE ", "a key of cosign", CONVERT },
	{ STARTS_A_LINE, "-----BEGIN ENCRYPTED COSIGN ", "a key of cosign", CONVERT },
	{ STARTS_A_LINE, "Private-key-format:", "a DNSSEC key in BIND's format", CONVERT },
	{ STARTS_A_LINE, "AGE-SECRET-KEY-PQ-", "a post-quantum identity of age", ONLY_X25519 },
	{ STARTS_A_LINE, "AGE-PLUGIN-", "an identity for a plugin of age", ONLY_X25519 },
	{ STARTS_A_LINE, "AGE-SECRET-KEY-", "an identity of age", AS_PUBLIC },
	{ STARTS_THE_FILE, "age-encryption.org/", AGE_ENCRYPTED },
	{ STARTS_A_LINE, "-----BEGIN AGE ENCRYPTED FILE", AGE_ENCRYPTED },
	{ STARTS_A_LINE, "age1", "a recipient of age", "That is a public key in Bech32." },
	{ STARTS_A_LINE, "untrusted comment:", "a file of minisign or signify",
	  "Their keys are Ed25519, in a format of their own." },
	{ STARTS_A_LINE, "nsec1", "a key of Nostr in Bech32", TO_HEX },
	{ STARTS_A_LINE, "xprv", "an extended key of BIP-32", TO_HEX },
	{ STARTS_THE_FILE, "\xfe\xed\xfe\xed", "a Java keystore (JKS)", KEYTOOL },
	{ STARTS_THE_FILE, "\xce\xce\xce\xce", "a Java keystore (JCEKS)", KEYTOOL },
	{ STARTS_THE_FILE, "\x06\x02", "a public key blob of Microsoft's",
	  "Convert it with `openssl rsa -pubin -inform MSBLOB`." },
	{ ANYWHERE, "\"kty\"", "a JSON Web Key (JWK)", AS_PUBLIC },
	{ ANYWHERE, "<RSAKeyValue", "an RSA key in XML", CONVERT },
};

/* RFC 9580, 4.2: a secret-key or public-key packet's header, and then the key's version. */
static bool is_binary_openpgp(const struct rk_input *input)
{
	const uint8_t *at = (const uint8_t *)input->data;
	size_t header;

	if (input->size < 16)
		return false;
	if (at[0] == 0x94 || at[0] == 0x98)
		header = 2;
	else if (at[0] == 0x95 || at[0] == 0x99)
		header = 3;
	else if (at[0] == 0xc5 || at[0] == 0xc6)
		header = at[1] < 192 ? 2 : 3;
	else
		return false;
	return at[header] >= 3 && at[header] <= 6;
}

static bool has_mark(const struct rk_input *input, const struct format *format)
{
	if (format->where == STARTS_THE_FILE)
		return rk_starts_with(input->data, format->mark);
	return (format->where == ANYWHERE ? rk_input_contains : rk_input_has_line)(input,
										   format->mark);
}

static const struct format *format_of(const struct rk_input *input)
{
	static const struct format openpgp = { .name = OPENPGP, .advice = CONVERT };

	for (const struct format *format = formats; format < formats + RK_COUNT(formats); format++)
		if (has_mark(input, format))
			return format;
	return is_binary_openpgp(input) ? &openpgp : NULL;
}

bool rk_explain_foreign_format(const struct rk_input *input, const char *path)
{
	const struct format *format = format_of(input);

	if (format && format->advice == AS_PUBLIC)
		rk_fail_unsupported("%s is %s, which RegKey does not read as a public key. Convert "
				    "the public key to PEM.",
				    path, format->name);
	else if (format)
		rk_fail_unsupported("%s is %s, which RegKey does not read. %s", path, format->name,
				    format->advice);
	return format;
}
