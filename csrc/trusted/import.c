/* Has the core wrap a plain private key. */
#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "key_file.h"
#include "names.h"
#include "public_key.h"
#include "trusted.h"

static bool fill_request(struct rk_request *request, const EVP_PKEY *key, const struct rk_job *job)
{
	const struct rk_algorithm *algorithm =
		rk_algorithm_for(key, *job->algorithm ? job->algorithm : NULL, job->path);
	BIGNUM *d = NULL;
	bool ok;

	if (!algorithm)
		return false;
	request->key.header.algorithm = algorithm->number;
	request->key.header.mode = rk_mode_named(algorithm, *job->mode ? job->mode : NULL);
	if (!request->key.header.mode)
		return false;
	ok = EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_PRIV_KEY, &d) &&
	     BN_bn2binpad(d, request->scalar, algorithm->width) > 0;
	BN_clear_free(d);
	return ok || rk_fail("%s holds no private key of the right size.", job->path);
}

bool import_key(const struct rk_job *job, struct rk_reply *reply)
{
	struct rk_vault *vault =
		rk_vault_attach(backend_of(job), job->backend_fd, job->vault.check);
	struct rk_request request = { .operation = RK_IMPORT };
	EVP_PKEY *key = vault ? read_plain_key(job->path, &job->passphrase) : NULL;
	bool ok = key && fill_request(&request, key, job) && rk_submit(vault, &request) == RK_OK;
	uint8_t stated[sizeof(request.key.point)] = { 0 };

	if (ok && !(rk_point_of(key, rk_algorithm_numbered(request.key.header.algorithm), stated) &&
		    RK_EQUAL(stated, request.key.point)))
		ok = rk_fail("%s is damaged: its public key does not belong to its private key.",
			     job->path);
	reply->key = request.key;
	EVP_PKEY_free(key);
	rk_vault_free(vault);
	return ok;
}
