/*
 * steps KEY OPERATION STEP...: sets and gets parameters as a program does, with their own types and
 * past the checks that the `openssl` command makes. It prints each answer and then the result, in
 * hex. If a step fails, it prints "refused" and exits with 1.
 *
 *   i:NAME=1  s:NAME=text  o:NAME=octets   set a parameter. k:NAME=1 sets one of the key's
 *   i:NAME    s:NAME                       get one
 *   update                                 hashes the input, for "digest-sign"
 *   dup                                    goes on with a copy of the context
 *
 * The input is the file "input", and the peer is "peer.pub".
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#define IS(text, word) (strcmp(text, word) == 0)

static void check(int result)
{
	if (result > 0)
		return;
	puts("refused");
	ERR_print_errors_fp(stderr);
	exit(1);
}

static void exchange_parameter(EVP_PKEY *key, EVP_PKEY_CTX *context, char *step)
{
	char type = *step, *name = strtok(step + 2, "="), *value = strtok(NULL, ""), text[64] = "";
	int number = value ? atoi(value) : -99;
	OSSL_PARAM list[] = { OSSL_PARAM_construct_int(name, &number), OSSL_PARAM_END };

	if (type == 's')
		*list = OSSL_PARAM_construct_utf8_string(name, value ? value : text,
							 value ? 0 : sizeof(text));
	if (type == 'o')
		*list = OSSL_PARAM_construct_octet_string(name, value, strlen(value));
	if (type == 'k') {
		check(EVP_PKEY_set_params(key, list));
	} else if (value) {
		check(EVP_PKEY_CTX_set_params(context, list));
	} else {
		check(EVP_PKEY_CTX_get_params(context, list));
		printf("%s %d %s\n", name, number, text);
	}
}

int main(int count, char **words)
{
	EVP_PKEY *key = PEM_read_PrivateKey(fopen(words[1], "r"), NULL, NULL, NULL);
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
	EVP_MD_CTX *hashing = EVP_MD_CTX_new();
	unsigned char in[512], out[512];
	size_t in_size = fread(in, 1, sizeof(in), fopen("input", "r")), size = sizeof(out);
	unsigned int legacy_size = 0;
	const char *operation = words[2];

	if (IS(operation, "digest-sign"))
		check(EVP_DigestSignInit(hashing, &context, NULL, NULL, key));
	else if (IS(operation, "sign"))
		check(EVP_PKEY_sign_init(context));
	else if (IS(operation, "decrypt"))
		check(EVP_PKEY_decrypt_init(context));
	else if (IS(operation, "derive"))
		check(EVP_PKEY_derive_init(context) > 0 &&
		      EVP_PKEY_derive_set_peer(context, PEM_read_PUBKEY(fopen("peer.pub", "r"),
									NULL, NULL, NULL)) > 0);

	for (int i = 3; i < count; i++) {
		if (IS(words[i], "update"))
			check(EVP_DigestSignUpdate(hashing, in, in_size));
		else if (IS(words[i], "dup"))
			check((context = EVP_PKEY_CTX_dup(context)) != NULL);
		else
			exchange_parameter(key, context, words[i]);
	}

	if (IS(operation, "digest-sign")) {
		check(EVP_DigestSignFinal(hashing, out, &size));
	} else if (IS(operation, "sign")) {
		check(EVP_PKEY_sign(context, out, &size, in, in_size));
	} else if (IS(operation, "decrypt")) {
		check(EVP_PKEY_decrypt(context, out, &size, in, in_size));
	} else if (IS(operation, "derive")) {
		check(EVP_PKEY_derive(context, out, &size));
	} else if (IS(operation, "legacy-sign")) {
		RSA *rsa = EVP_PKEY_get1_RSA(key);
		EC_KEY *ec = EVP_PKEY_get1_EC_KEY(key);

		printf("%d bytes\n", rsa ? RSA_size(rsa) : ECDSA_size(ec));
		check(rsa ? RSA_sign(NID_sha256, in, in_size, out, &legacy_size, rsa)
			  : ECDSA_sign(0, in, in_size, out, &legacy_size, ec));
		size = legacy_size;
	}
	for (size_t i = 0; i < size; i++)
		printf("%02x", out[i]);
	puts("");
}
