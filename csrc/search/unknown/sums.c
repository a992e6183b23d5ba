#include "sums.h"

/* `products` gets the product of the runs before each, beside its own run. */
UNROLLED void add_on(const struct field *f, int limbs, size_t groups, vector *sums,
		     const vector *points, const vector *steps, vector *products)
{
	element product, inverse, slope, t;

	copy(limbs, product, f->one);
	for (size_t at = 0; at < groups * 2 * limbs; at += 2 * limbs) {
		vector *run = products + at + limbs;

		subtract(f, limbs, run, steps + at, points + at);
		EACH_LANE(lane)
		if (is_zero(f, run, lane)) /* this spoils its own sum alone */
			for (int i = 0; i < limbs; i++)
				run[i][lane] = f->one[i][lane];
		copy(limbs, products + at, product);
		f->multiply(f, product, product, run);
	}
	field_invert(f, inverse, product);
	while (groups--) {
		const size_t at = groups * 2 * limbs;
		const vector *step = steps + at, *u = points + at;
		vector *x = sums + at, *y = x + limbs;

		subtract(f, limbs, t, step + limbs, u + limbs);
		f->multiply(f, slope, inverse, products + at);
		f->multiply(f, inverse, inverse, products + at + limbs);
		f->multiply(f, slope, slope, t);
		f->multiply(f, t, slope, slope);
		subtract(f, limbs, t, t, step);
		subtract(f, limbs, x, t, u);
		if (f->is_binary) {
			add(f, limbs, x, x, slope);
			add(f, limbs, x, x, f->a);
		} else {
			shrink(f, limbs, x);
		}
		subtract(f, limbs, t, step, x);
		f->multiply(f, t, t, slope);
		subtract(f, limbs, y, t, step + limbs);
		if (f->is_binary)
			add(f, limbs, y, y, x);
		else
			carry(f, limbs, y);
	}
}

FOR_EACH_CPU void sums_add(const struct field *f, size_t groups, vector *sums, const vector *points,
			   const vector *steps, vector *scratch)
{
	if (f->limbs == 9)
		add_on(f, 9, groups, sums, points, steps, scratch);
	else
		add_on(f, f->limbs, groups, sums, points, steps, scratch);
}
