/* Tests of public points on Curve25519, which libcrypto does not offer. p is 2^255 - 19. */
#include <openssl/bn.h>
#include <string.h>

#include "shapes.h"

/* The y of the points of order 4, 1 and 8, in little-endian. The last two are each other's
 * negative. */
static const uint8_t low_order[][RK_25519_SIZE] = {
	{ 0 },
	{ 1 },
	{ 0x26, 0xe8, 0x95, 0x8f, 0xc2, 0xb2, 0x27, 0xb0, 0x45, 0xc3, 0xf4,
	  0x89, 0xf2, 0xef, 0x98, 0xf0, 0xd5, 0xdf, 0xac, 0x05, 0xd3, 0xc6,
	  0x33, 0x39, 0xb1, 0x38, 0x02, 0x88, 0x6d, 0x53, 0xfc, 0x05 },
	{ 0xc7, 0x17, 0x6a, 0x70, 0x3d, 0x4d, 0xd8, 0x4f, 0xba, 0x3c, 0x0b,
	  0x76, 0x0d, 0x10, 0x67, 0x0f, 0x2a, 0x20, 0x53, 0xfa, 0x2c, 0x39,
	  0xcc, 0xc6, 0x4e, 0xc7, 0xfd, 0x77, 0x92, 0xac, 0x03, 0x7a },
};

static bool is_at_least_p_minus_1(const uint8_t y[RK_25519_SIZE])
{
	for (size_t i = 1; i < RK_25519_SIZE - 1; i++)
		if (y[i] != 0xff)
			return false;
	return y[RK_25519_SIZE - 1] == 0x7f && y[0] >= 0xec;
}

bool rk_ed25519_is_weak(const uint8_t point[RK_25519_SIZE])
{
	uint8_t y[RK_25519_SIZE];

	memcpy(y, point, sizeof(y));
	y[RK_25519_SIZE - 1] &= 0x7f; /* that bit is the sign of x */
	for (size_t i = 0; i < RK_COUNT(low_order); i++)
		if (RK_EQUAL(y, low_order[i]))
			return true;
	return is_at_least_p_minus_1(y); /* y = p - 1 is the point of order 2 */
}

#define PRIME "7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffed"
#define ORDER "1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed"
#define A24 121665

/* Arithmetic modulo p. Results live in the context, and after a failure they are all NULL. */
struct field {
	BN_CTX *context;
	BIGNUM *p;
};

typedef int operation(BIGNUM *, const BIGNUM *, const BIGNUM *, const BIGNUM *, BN_CTX *);

static BIGNUM *apply(const struct field *f, operation *how, const BIGNUM *a, const BIGNUM *b)
{
	BIGNUM *result = a && b ? BN_CTX_get(f->context) : NULL;

	return result && how(result, a, b, f->p, f->context) ? result : NULL;
}

#define ADD(a, b) apply(f, BN_mod_add, a, b)
#define SUB(a, b) apply(f, BN_mod_sub, a, b)
#define MUL(a, b) apply(f, BN_mod_mul, a, b)

/* A point of the Montgomery curve with u = x / z. */
struct point {
	const BIGNUM *x, *z;
};

/* The step of RFC 7748's ladder: `doubled` becomes twice itself, and `sum` the sum of the two. */
static void step(const struct field *f, struct point *doubled, struct point *sum,
		 struct point difference, const BIGNUM *a24)
{
	const BIGNUM *a = ADD(doubled->x, doubled->z), *b = SUB(doubled->x, doubled->z);
	const BIGNUM *da = MUL(SUB(sum->x, sum->z), a), *cb = MUL(ADD(sum->x, sum->z), b);
	const BIGNUM *aa = MUL(a, a), *bb = MUL(b, b), *e = SUB(aa, bb);
	const BIGNUM *plus = ADD(da, cb), *minus = SUB(da, cb);

	*sum = (struct point){ MUL(difference.z, MUL(plus, plus)),
			       MUL(difference.x, MUL(minus, minus)) };
	*doubled = (struct point){ MUL(aa, bb), MUL(e, ADD(aa, MUL(a24, e))) };
}

/* Whether the order times the point is infinity, (x : 0). At u = 0 or infinity the ladder gives (0
 * : 0). */
static bool is_killed_by_order(const struct field *f, struct point point)
{
	BIGNUM *order = BN_CTX_get(f->context), *a24 = BN_CTX_get(f->context);
	struct point ladder[2] = { { BN_value_one(), SUB(f->p, f->p) }, point };

	if (!a24 || !BN_hex2bn(&order, ORDER) || !BN_set_word(a24, A24))
		return false;
	for (int i = BN_num_bits(order) - 1; i >= 0; i--) {
		int bit = BN_is_bit_set(order, i);

		step(f, &ladder[bit], &ladder[!bit], point, a24);
	}
	return ladder[0].x && ladder[0].z && !BN_is_zero(ladder[0].x) && BN_is_zero(ladder[0].z);
}

/* An Edwards point with the coordinate y has u = (1 + y) / (1 - y). */
static bool has_prime_order(const uint8_t encoded[RK_25519_SIZE], bool is_edwards)
{
	struct field field = { .context = BN_CTX_new() }, *f = &field;
	const BIGNUM *one = BN_value_one();
	BIGNUM *number;
	bool ok;

	if (!f->context)
		return false;
	BN_CTX_start(f->context);
	f->p = BN_CTX_get(f->context);
	number = BN_CTX_get(f->context);
	ok = number && BN_hex2bn(&f->p, PRIME) && BN_lebin2bn(encoded, RK_25519_SIZE, number);
	if (ok && is_edwards)
		BN_clear_bit(number, 255); /* the sign of x */
	ok = ok && BN_cmp(number, f->p) < 0 &&
	     is_killed_by_order(f, is_edwards ? (struct point){ ADD(one, number), SUB(one, number) }
					      : (struct point){ number, one });
	BN_CTX_end(f->context);
	BN_CTX_free(f->context);
	return ok;
}

bool rk_ed25519_has_prime_order(const uint8_t point[RK_25519_SIZE])
{
	return has_prime_order(point, true);
}

bool rk_x25519_has_prime_order(const uint8_t point[RK_25519_SIZE])
{
	return has_prime_order(point, false);
}
