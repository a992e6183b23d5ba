#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/objects.h>
#include <openssl/x509.h>
#include <string.h>

#include "point.h"

#define MAX_SIZE (CURVE_POINT_MAX / 2)

EC_GROUP *curve_new(const char *name)
{
	return EC_GROUP_new_by_curve_name(OBJ_sn2nid(name));
}

EC_GROUP *curve_of_key(const uint8_t *der, size_t size, uint8_t *point)
{
	EVP_PKEY *key = d2i_PUBKEY(NULL, &der, (long)size);
	OSSL_PARAM *parameters = NULL;
	BIGNUM *x = NULL, *y = NULL;
	EC_GROUP *curve = NULL;

	if (key && EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_EC_PUB_X, &x) &&
	    EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_EC_PUB_Y, &y) &&
	    EVP_PKEY_todata(key, EVP_PKEY_KEY_PARAMETERS, &parameters))
		curve = EC_GROUP_new_from_params(parameters, NULL, NULL);
	if (curve && curve_size(curve) <= MAX_SIZE) {
		BN_bn2binpad(x, point, (int)curve_size(curve));
		BN_bn2binpad(y, point + curve_size(curve), (int)curve_size(curve));
	} else {
		EC_GROUP_free(curve);
		curve = NULL;
	}
	ERR_clear_error();
	BN_free(x);
	BN_free(y);
	OSSL_PARAM_free(parameters);
	EVP_PKEY_free(key);
	return curve;
}

EC_GROUP *curve_from(const uint8_t *numbers, size_t size)
{
	BIGNUM *p = BN_bin2bn(numbers, (int)size, NULL);
	BIGNUM *a = BN_bin2bn(numbers + size, (int)size, NULL);
	BIGNUM *b = BN_bin2bn(numbers + 2 * size, (int)size, NULL);
	BIGNUM *n = BN_bin2bn(numbers + 5 * size, (int)size, NULL);
	EC_GROUP *curve = p && a && b && n ? EC_GROUP_new_curve_GFp(p, a, b, NULL) : NULL;
	EC_POINT *g = curve ? point_from(curve, numbers + 3 * size) : NULL;

	if (!g || !EC_GROUP_set_generator(curve, g, n, NULL)) {
		EC_GROUP_free(curve);
		curve = NULL;
	}
	EC_POINT_free(g);
	BN_free(p);
	BN_free(a);
	BN_free(b);
	BN_free(n);
	return curve;
}

void curve_free(EC_GROUP *curve)
{
	EC_GROUP_free(curve);
}

size_t curve_size(const EC_GROUP *curve)
{
	return ((size_t)EC_GROUP_get_degree(curve) + 7) / 8;
}

size_t curve_scalar_size(const EC_GROUP *curve)
{
	return ((size_t)EC_GROUP_order_bits(curve) + 7) / 8;
}

void curve_order(const EC_GROUP *curve, uint8_t *order)
{
	BN_bn2binpad(EC_GROUP_get0_order(curve), order, (int)curve_scalar_size(curve));
}

bool curve_prime(const EC_GROUP *curve, uint8_t *prime)
{
	return EC_GROUP_get_field_type(curve) == NID_X9_62_prime_field &&
	       BN_bn2binpad(EC_GROUP_get0_field(curve), prime, (int)curve_size(curve)) > 0;
}

EC_POINT *point_from(const EC_GROUP *curve, const uint8_t *coordinates)
{
	uint8_t encoded[1 + 2 * MAX_SIZE] = { POINT_CONVERSION_UNCOMPRESSED };
	size_t size = 2 * curve_size(curve);
	EC_POINT *point = EC_POINT_new(curve);

	memcpy(encoded + 1, coordinates, size);
	if (point && EC_POINT_oct2point(curve, point, encoded, 1 + size, NULL))
		return point;
	EC_POINT_free(point);
	ERR_clear_error();
	return NULL;
}

static bool write_point(const EC_GROUP *curve, const EC_POINT *point, uint8_t *coordinates,
			BN_CTX *context)
{
	uint8_t encoded[1 + 2 * MAX_SIZE];
	size_t size = 2 * curve_size(curve);

	if (EC_POINT_point2oct(curve, point, POINT_CONVERSION_UNCOMPRESSED, encoded,
			       sizeof(encoded), context) != 1 + size)
		return false;
	memcpy(coordinates, encoded + 1, size);
	return true;
}

bool curve_has(const EC_GROUP *curve, const uint8_t *coordinates)
{
	EC_POINT *point = point_from(curve, coordinates);
	bool found = point;

	EC_POINT_free(point);
	return found;
}

bool curve_combine(const EC_GROUP *curve, const uint8_t *a, const uint8_t *b, const uint8_t *point,
		   uint8_t *sum)
{
	int size = (int)curve_scalar_size(curve);
	BIGNUM *first = BN_bin2bn(a, size, NULL), *second = b ? BN_bin2bn(b, size, NULL) : NULL;
	EC_POINT *other = b ? point_from(curve, point) : NULL, *result = EC_POINT_new(curve);
	bool ok = first && result && (!b || (second && other)) &&
		  EC_POINT_mul(curve, result, first, other, second, NULL) &&
		  write_point(curve, result, sum, NULL);

	BN_free(first);
	BN_free(second);
	EC_POINT_free(other);
	EC_POINT_free(result);
	return ok;
}

static uint64_t mark_of(const EC_GROUP *curve, const EC_POINT *point, BN_CTX *context)
{
	uint8_t coordinates[2 * MAX_SIZE];
	uint64_t mark = 0;

	if (write_point(curve, point, coordinates, context))
		memcpy(&mark, coordinates + curve_size(curve) - sizeof(mark), sizeof(mark));
	return __builtin_bswap64(mark);
}

bool curve_mark_neighbours(const EC_GROUP *curve, const uint8_t *xs, size_t count,
			   const uint8_t *point, uint64_t *marks)
{
	size_t size = curve_size(curve);
	EC_POINT *step = point_from(curve, point), *r = EC_POINT_new(curve),
		 *sum = EC_POINT_new(curve);
	BN_CTX *context = BN_CTX_new();
	BIGNUM *x = BN_new();
	bool ok = step && r && sum && context && x;

	memset(marks, 0, 2 * count * sizeof(*marks));
	for (size_t i = 0; ok && i < count; i++) {
		ok = BN_bin2bn(xs + i * size, (int)size, x);
		if (!ok || !EC_POINT_set_compressed_coordinates(curve, r, x, 0, context))
			continue;
		for (size_t side = 0; ok && side < 2; side++) {
			ok = EC_POINT_add(curve, sum, r, step, context) &&
			     EC_POINT_invert(curve, step, context);
			marks[2 * i + side] = mark_of(curve, sum, context);
		}
	}
	ERR_clear_error();
	BN_free(x);
	BN_CTX_free(context);
	EC_POINT_free(sum);
	EC_POINT_free(r);
	EC_POINT_free(step);
	return ok;
}
