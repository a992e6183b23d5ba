// SPDX-License-Identifier: MIT
/* The server for keys on Weierstrass curves. ec_request.h has its payload. */
#include "ec_request.h"

#include "ec_server.h"

/* A zero r, s or key has probability 2^-256, so running out of attempts means a fault. */
#define ATTEMPTS 4

/* One request on its way through the driver. */
struct job {
	const struct rk_platform *platform;
	const struct rk_algorithm *algorithm;
	struct rk_request *request;
	struct rk_ec_operands *operands;
	const uint8_t *message;
	rk_challenge *challenge; /* NULL unless the signature is one of Schnorr's */
	struct rk_core_io io;
};

enum rk_status rk_ec_run(const struct rk_platform *platform, rk_core_routine *routine,
			 struct rk_core_io *io, uint8_t (*seeds)[RK_SEED_SIZE], size_t count,
			 enum rk_seed quality)
{
	enum rk_status status = RK_TRY_AGAIN;
	size_t attempt, i;

	for (attempt = 0; attempt < ATTEMPTS && status == RK_TRY_AGAIN; attempt++) {
		for (i = 0; i < count; i++)
			if (!platform->random(seeds[i], quality))
				return RK_NO_RANDOMNESS;
		status = rk_status_of(platform->run(platform, routine, io));
	}
	if (status == RK_LATCHED)
		rk_latch_trip(platform->latch);
	return status;
}

static enum rk_status run(struct job *job, rk_core_routine *routine, enum rk_seed seed)
{
	return rk_ec_run(job->platform, routine, &job->io, &job->io.seed, seed != RK_SEED_NONE,
			 seed);
}

static rk_core_routine *fastest(const struct job *job, rk_core_routine *routine,
				rk_core_routine *with_ifma)
{
	return job->platform->has_ifma && with_ifma ? with_ifma : routine;
}

static struct rk_header header_for(const struct job *job, enum rk_kind kind, enum rk_mode mode)
{
	return (struct rk_header){ RK_HEADER_VERSION, kind, job->algorithm->number, mode };
}

bool rk_is_labelled(const struct rk_header *header, const struct rk_algorithm *algorithm,
		    enum rk_kind kind, enum rk_mode mode)
{
	struct rk_header expected = { RK_HEADER_VERSION, kind, algorithm->number, mode };

	return __builtin_memcmp(header, &expected, sizeof(expected)) == 0;
}

static enum rk_status make_key(struct job *job, rk_core_routine *routine, enum rk_seed seed)
{
	struct rk_blob *key = &job->operands->key;
	struct rk_header header = header_for(job, RK_KIND_KEY, job->request->header.mode);
	enum rk_status status;

	__builtin_memcpy(job->io.header, &header, sizeof(header));
	status = run(job, routine, seed);
	if (status == RK_OK) {
		job->request->header = header;
		RK_COPY(key->point, job->io.point);
		RK_COPY(key->wrapped, job->io.wrapped);
	}
	return status;
}

/* Runs a routine on the request's key, which must be of the given mode. */
static enum rk_status use_key(struct job *job, enum rk_mode mode, rk_core_routine *routine,
			      enum rk_seed seed)
{
	const struct rk_blob *key = &job->operands->key;

	if (!routine || !rk_is_labelled(&job->request->header, job->algorithm, RK_KIND_KEY, mode))
		return RK_BAD_HEADER;
	__builtin_memcpy(job->io.header, &job->request->header, sizeof(job->io.header));
	RK_COPY(job->io.point, key->point);
	RK_COPY(job->io.wrapped, key->wrapped);
	return run(job, routine, seed);
}

/* Both calls derive the nonce from one seed, which then answers one challenge and no other. */
static enum rk_status commit_and_respond(struct job *job)
{
	const struct rk_algorithm *algorithm = job->algorithm;
	rk_sha256 *sha256 = job->platform->sha256;
	size_t size = job->request->message_size;
	struct rk_core_io *io = &job->io;
	enum rk_status status;

	if (job->challenge && !sha256(NULL, 0, job->message, size, io->digest))
		return RK_TRY_AGAIN;
	status = use_key(job, RK_MODE_SEALED,
			 fastest(job, algorithm->commit, algorithm->commit_ifma), RK_SEED_HEDGE);
	if (status != RK_OK)
		return status;
	if (job->challenge &&
	    !job->challenge(sha256, io->point, io->other_point, job->message, size, io->r))
		return RK_TRY_AGAIN;
	return run(job, algorithm->respond, RK_SEED_NONE);
}

static enum rk_status sign_sealed(struct job *job)
{
	struct rk_ec_operands *operands = job->operands;
	enum rk_status status;

	RK_COPY(job->io.digest, operands->digest);
	if (job->algorithm->commit)
		status = commit_and_respond(job);
	else
		status = use_key(
			job, RK_MODE_SEALED,
			fastest(job, job->algorithm->sign_sealed, job->algorithm->sign_sealed_ifma),
			RK_SEED_HEDGE);
	if (status == RK_OK) {
		RK_COPY(operands->point, job->io.other_point);
		RK_COPY(operands->r, job->io.r);
		RK_COPY(operands->s, job->io.s);
	}
	return status;
}

static enum rk_status new_k1(struct job *job)
{
	struct rk_blob *k1 = &job->operands->k1;
	enum rk_status status = use_key(job, RK_MODE_SPLIT, job->algorithm->new_k1, RK_SEED_FRESH);

	if (status == RK_OK) {
		job->operands->k1_header = header_for(job, RK_KIND_K1, RK_MODE_SPLIT);
		RK_COPY(k1->point, job->io.k1_point);
		RK_COPY(k1->wrapped, job->io.k1_wrapped);
	}
	return status;
}

static enum rk_status use_k1(struct job *job, rk_core_routine *routine)
{
	const struct rk_ec_operands *operands = job->operands;

	if (!rk_is_labelled(&operands->k1_header, job->algorithm, RK_KIND_K1, RK_MODE_SPLIT))
		return RK_BAD_HEADER;
	RK_COPY(job->io.k1_point, operands->k1.point);
	RK_COPY(job->io.k1_wrapped, operands->k1.wrapped);
	RK_COPY(job->io.scalar, operands->scalar);
	RK_COPY(job->io.digest, operands->digest);
	RK_COPY(job->io.r, operands->r);
	RK_COPY(job->io.other_point, operands->point);
	return use_key(job, RK_MODE_SPLIT, routine, RK_SEED_NONE);
}

static enum rk_status commit_split(struct job *job)
{
	enum rk_status status = use_k1(job, job->algorithm->commit_split);

	if (status == RK_OK)
		RK_COPY(job->operands->point, job->io.other_point);
	return status;
}

static enum rk_status sign_split(struct job *job)
{
	enum rk_status status = use_k1(job, job->algorithm->sign_split);

	if (status == RK_OK)
		RK_COPY(job->operands->s, job->io.s);
	return status;
}

/* The routine checks the peer's point before it fetches the master key. */
static enum rk_status exchange(struct job *job)
{
	const struct rk_algorithm *row = job->algorithm;
	enum rk_status status;

	RK_COPY(job->io.other_point, job->operands->point);
	status = use_key(job, RK_MODE_SEALED, fastest(job, row->exchange, row->exchange_ifma),
			 RK_SEED_NONE);
	if (status == RK_OK)
		RK_COPY(job->operands->s, job->io.s);
	return status;
}

static enum rk_status dispatch(struct job *job)
{
	const struct rk_algorithm *algorithm = job->algorithm;
	struct rk_ec_operands *operands = job->operands;

	RK_COPY(job->io.check, job->platform->check);

	switch (job->request->operation) {
	case RK_GENERATE:
		return make_key(job, algorithm->generate, RK_SEED_FRESH);
	case RK_IMPORT:
		RK_COPY(job->io.scalar, operands->scalar);
		return make_key(job, algorithm->import_key, RK_SEED_NONE);
	case RK_CHECK_KEY:
		return use_key(job, job->request->header.mode, algorithm->check_key, RK_SEED_NONE);
	case RK_SIGN_SEALED:
		return sign_sealed(job);
	case RK_NEW_K1:
		return new_k1(job);
	case RK_COMMIT_SPLIT:
		return commit_split(job);
	case RK_SIGN_SPLIT:
		return sign_split(job);
	case RK_EXCHANGE:
		return exchange(job);
	case RK_PRIVATE_POWER:
		return RK_BAD_HEADER;
	default:
		return RK_BAD_REQUEST;
	}
}

enum rk_status rk_ec_serve(const struct rk_order *order, rk_challenge *challenge)
{
	struct job job = {
		.platform = order->platform,
		.algorithm = order->algorithm,
		.request = order->request,
		.operands = order->payload,
		.message = order->message,
		.challenge = challenge,
	};
	enum rk_status status = dispatch(&job);

	rk_wipe(&job.io, sizeof(job.io));
	return status;
}

static enum rk_status serve(const struct rk_order *order)
{
	return rk_ec_serve(order, NULL);
}

static enum rk_status serve_schnorr(const struct rk_order *order)
{
	return rk_ec_serve(order, rk_schnorr_challenge);
}

static enum rk_status serve_bip340(const struct rk_order *order)
{
	return rk_ec_serve(order, rk_bip340_challenge);
}

#define SERVER(function) { RK_EC_PAYLOAD, .serve = function }

const struct rk_server rk_ec_server = SERVER(serve);
const struct rk_server rk_schnorr_server = SERVER(serve_schnorr);
const struct rk_server rk_bip340_server = SERVER(serve_bip340);
