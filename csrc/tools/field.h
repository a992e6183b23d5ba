/*
 * A curve's field on fixed limbs, in Montgomery form, and not in constant time. libcrypto's points
 * and numbers live on the heap, which makes the sweep four times slower with them.
 */
#ifndef RK_FIELD_H
#define RK_FIELD_H

#include <immintrin.h>
#include <stdbool.h>

#define MAX_LIMBS 6

/* These are inlined with `limbs` as a constant, so that their loops unroll. */
#define UNROLLED static inline __attribute__((always_inline))
#define EACH_LIMB(i) _Pragma("GCC unroll 6") for (int i = 0; i < limbs; i++)

typedef unsigned long long limb;

struct element {
	limb limb[MAX_LIMBS];
};

struct field {
	struct element p, one;
	limb minus_inverse; /* of p, modulo 2^64 */
};

/* (a - b) mod p, where `carry` is a further limb on top of a, and the difference is at least -p. */
UNROLLED struct element subtract_from(const struct field *f, int limbs, struct element a,
				      limb carry, const struct element *b)
{
	unsigned char flag = 0;
	limb negative;

	EACH_LIMB(i)
		flag = _subborrow_u64(flag, a.limb[i], b->limb[i], &a.limb[i]);
	negative = carry - flag;
	flag = 0;
	EACH_LIMB(i)
		flag = _addcarry_u64(flag, a.limb[i], f->p.limb[i] & negative, &a.limb[i]);
	return a;
}

UNROLLED struct element subtract(const struct field *f, int limbs, struct element a,
				 const struct element *b)
{
	return subtract_from(f, limbs, a, 0, b);
}

/* a * b + c + *carry, whose high limb becomes the carry. */
UNROLLED limb multiply_add(limb a, limb b, limb c, limb *carry)
{
	unsigned __int128 product = (unsigned __int128)a * b;
	limb low = (limb)product, high = (limb)(product >> 64);

	high += __builtin_add_overflow(low, c, &low);
	*carry = high + __builtin_add_overflow(low, *carry, &low);
	return low;
}

UNROLLED struct element multiply(const struct field *f, int limbs, const struct element *a,
				 const struct element *b)
{
	struct element total = { 0 };
	limb top = 0;

	EACH_LIMB(i) {
		limb carry = 0, reduction_carry = 0, q = 0, overflow;

		EACH_LIMB(j) {
			limb sum = multiply_add(a->limb[j], b->limb[i], total.limb[j], &carry);

			if (j == 0)
				q = sum * f->minus_inverse;
			total.limb[j ? j - 1 : 0] =
				multiply_add(q, f->p.limb[j], sum, &reduction_carry);
		}
		overflow = __builtin_add_overflow(top, carry, &top);
		top = overflow +
		      __builtin_add_overflow(top, reduction_carry, &total.limb[limbs - 1]);
	}
	return subtract_from(f, limbs, total, top, &f->p);
}

/* a^(p - 2). */
UNROLLED struct element invert(const struct field *f, int limbs, const struct element *a)
{
	struct element power = f->one, exponent = f->p;

	exponent.limb[0] -= 2;
	for (int bit = 64 * limbs - 1; bit >= 0; bit--) {
		power = multiply(f, limbs, &power, &power);
		if (exponent.limb[bit / 64] >> bit % 64 & 1)
			power = multiply(f, limbs, &power, a);
	}
	return power;
}

#endif
