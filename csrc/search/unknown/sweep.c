/*
 * Let b be the bytes from some start, w the width, and v_i the window at i. A walk goes through
 *
 *	U_(i+1) = U_i + 256^i b_i * G + T_i,
 *
 * where each step comes from a table, by i and b_i. The T_i keep the steps finite, and any w of
 * them in a row add up to nothing. So U_(i+w) - U_i = 256^i v_i * G, which has the x of 256^i * Q
 * just where v_i is d or n - d. To compare the two takes three multiplications and no inversion.
 * Each further Q takes one multiplication more.
 *
 * Many walks advance together, four to a vector, so that their affine additions share one
 * inversion.
 */
#include "sweep.h"

#include <stdlib.h>
#include <string.h>

#include "point.h"
#include "sums.h"

#define ROWS 256   /* of the table, and so the most bytes in a walk */
#define GROUPS 256 /* of four walks */
#define WALKS (GROUPS * LANES)

/* A point is the limbs of x, and then those of y. */
struct sweep {
	struct field field;
	size_t width, points;
	vector start[2 * MAX_LIMBS];		 /* U_0 */
	element targets[ROWS][SWEEP_POINTS_MAX]; /* the x of 256^i * Q */
	int64_t *steps;				 /* a point for each row and byte, in one lane */
};

struct walk {
	uint32_t start, length;
	const uint32_t *next; /* the offset of its next window */
};

/* The points of all groups, one after another. */
struct room {
	vector *steps;
	vector *products; /* for sums_add() */
	vector *trail;	  /* the last few points */
	size_t groups, point_limbs, kept;
};

static bool room_init(struct room *room, const struct sweep *sweep, size_t walks, size_t kept)
{
	size_t size;

	room->groups = walks < WALKS ? walks / LANES + 1 : GROUPS;
	room->point_limbs = 2 * (size_t)sweep->field.limbs;
	room->kept = kept;
	size = room->groups * room->point_limbs;
	if (!(room->steps = aligned_alloc(sizeof(vector), (2 + kept) * size * sizeof(vector))))
		return false;
	room->products = room->steps + size;
	room->trail = room->products + size;
	return true;
}

static vector *points_after(const struct room *room, size_t steps)
{
	return room->trail + steps % room->kept * room->groups * room->point_limbs;
}

/* sums = points + the room's steps. */
static void add_points(const struct field *f, const struct room *room, size_t groups, vector *sums,
		       const vector *points)
{
	sums_add(f, groups, sums, points, room->steps, room->products);
}

/* Looks up each walk's step. The last group is filled with copies of the last walk. */
FOR_EACH_CPU static void fetch_steps(const struct sweep *sweep, vector *out, const uint8_t *data,
				     const struct walk *walks, size_t count, size_t row)
{
	const size_t size = 2 * (size_t)sweep->field.limbs;

	for (size_t first = 0; first < count; first += LANES) {
		const int64_t *step[LANES];

		EACH_LANE(lane)
		{
			const struct walk *walk =
				&walks[first + lane < count ? first + lane : count - 1];

			step[lane] = sweep->steps + (row * 256 + data[walk->start + row]) * size;
		}
		for (size_t i = 0; i < size; i++)
			*out++ = (vector){ step[0][i], step[1][i], step[2][i], step[3][i] };
	}
}

/* out[i] is zero where a - b has the x in targets[i]: its formula, without the division. */
UNROLLED void compare_on(const struct field *f, int limbs, element *out, const vector *a,
			 const vector *b, const element *targets, size_t count)
{
	element run, rise, xs, term;

	subtract(f, limbs, run, a, b);
	add(f, limbs, rise, a + limbs, b + limbs);
	add(f, limbs, xs, a, b);
	if (f->is_binary) {
		add(f, limbs, xs, xs, f->a);
		add(f, limbs, rise, rise, b);
		add(f, limbs, term, rise, run);
	}
	f->multiply(f, run, run, run);
	f->multiply(f, rise, rise, f->is_binary ? term : rise);
	for (size_t i = 0; i < count; i++) {
		add(f, limbs, term, xs, targets[i]);
		f->multiply(f, term, term, run);
		subtract(f, limbs, out[i], rise, term);
	}
}

/* Tries the window at `row` of each walk that has one there. Returns the new end of `found`. */
FOR_EACH_CPU static uint32_t *try_windows(const struct sweep *sweep, const struct room *room,
					  struct walk *walks, size_t count, size_t row,
					  uint32_t *found)
{
	const vector *before = points_after(room, row);
	const vector *after = points_after(room, row + sweep->width);
	const struct field *f = &sweep->field;
	size_t compared = SIZE_MAX;
	element differences[SWEEP_POINTS_MAX];

	for (size_t i = 0; i < count; i++) {
		const size_t at = i / LANES * room->point_limbs;

		if (*walks[i].next != walks[i].start + row)
			continue;
		if (compared != at && f->limbs == 9)
			compare_on(f, 9, differences, after + at, before + at, sweep->targets[row],
				   sweep->points);
		else if (compared != at)
			compare_on(f, f->limbs, differences, after + at, before + at,
				   sweep->targets[row], sweep->points);
		compared = at;
		for (size_t q = 0; q < sweep->points; q++) {
			if (is_zero(f, differences[q], i % LANES)) {
				*found++ = *walks[i].next;
				break;
			}
		}
		walks[i].next++;
	}
	return found;
}

static size_t groups_of(size_t walks)
{
	return (walks + LANES - 1) / LANES;
}

/* Takes walks that fit in the room, the longest first, to their ends. */
static uint32_t *walk_together(const struct sweep *sweep, const struct room *room,
			       const uint8_t *data, struct walk *walks, size_t count,
			       uint32_t *found)
{
	for (size_t group = 0; group < groups_of(count); group++)
		memcpy(room->trail + group * room->point_limbs, sweep->start,
		       room->point_limbs * sizeof(vector));
	for (size_t done = 1; count; done++) {
		fetch_steps(sweep, room->steps, data, walks, count, done - 1);
		add_points(&sweep->field, room, groups_of(count), points_after(room, done),
			   points_after(room, done - 1));
		if (done >= sweep->width)
			found = try_windows(sweep, room, walks, count, done - sweep->width, found);
		while (count && walks[count - 1].length == done)
			count--;
	}
	return found;
}

/* A walk covers as many windows as lie close together. Returns how many walks there are. */
static size_t plan(struct walk *walks, size_t width, const uint32_t *offsets, size_t count)
{
	size_t planned = 0;

	for (size_t i = 0; i < count; i++) {
		size_t at = planned ? offsets[i] - walks[planned - 1].start : ROWS;

		if (at + width > ROWS || at >= walks[planned - 1].length)
			walks[planned++] = (struct walk){ offsets[i], width, &offsets[i] };
		else
			walks[planned - 1].length = at + width;
	}
	return planned;
}

static int longest_first(const void *a, const void *b)
{
	return (int)((const struct walk *)b)->length - (int)((const struct walk *)a)->length;
}

long sweep_find(const struct sweep *sweep, const uint8_t *data, const uint32_t *offsets,
		size_t count, uint32_t *found)
{
	struct walk *walks = malloc((count + 1) * sizeof(*walks));
	size_t planned = walks ? plan(walks, sweep->width, offsets, count) : 0;
	uint32_t *end = found;
	struct room room;

	if (!walks || !room_init(&room, sweep, planned, sweep->width + 1)) {
		free(walks);
		return -1;
	}
	qsort(walks, planned, sizeof(*walks), longest_first);
	for (size_t done = 0; done < planned; done += WALKS)
		end = walk_together(sweep, &room, data, walks + done,
				    planned - done < WALKS ? planned - done : WALKS, end);
	free(room.steps);
	free(walks);
	return end - found;
}

bool sweep_mark(const struct sweep *sweep, const uint8_t *windows, size_t count, uint64_t *marks)
{
	struct walk walks[WALKS];
	struct room room;

	if (!room_init(&room, sweep, count, 1))
		return false;
	for (size_t i = 0; i < WALKS; i++)
		walks[i].start = i * sweep->width;
	for (size_t done = 0, active; done < count; done += active) {
		const uint8_t *data = windows + done * sweep->width;
		uint64_t words[WALKS];

		active = count - done < WALKS ? count - done : WALKS;
		fetch_steps(sweep, room.trail, data, walks, active, 0);
		for (size_t row = 1; row < sweep->width; row++) {
			fetch_steps(sweep, room.steps, data, walks, active, row);
			add_points(&sweep->field, &room, groups_of(active), room.trail, room.trail);
		}
		for (size_t group = 0; group < groups_of(active); group++)
			field_low_words(&sweep->field, room.trail + group * room.point_limbs,
					words + group * LANES);
		memcpy(marks + done, words, active * sizeof(*marks));
	}
	free(room.steps);
	return true;
}

/* libcrypto's objects, while a sweep is made. */
struct maker {
	const struct field *field;
	const EC_GROUP *curve;
	BN_CTX *context;
	BIGNUM *x, *y;
};

static bool load_point(const struct maker *m, vector *out, const EC_POINT *point)
{
	return EC_POINT_get_affine_coordinates(m->curve, point, m->x, m->y, m->context) &&
	       field_load(m->field, out, m->x, m->context) &&
	       field_load(m->field, out + m->field->limbs, m->y, m->context);
}

/* A multiple of G that has nothing to do with the bytes in memory. */
static bool load_arbitrary(const struct maker *m, vector *out, int exponent, long factor)
{
	const BIGNUM *n = EC_GROUP_get0_order(m->curve);
	EC_POINT *point = EC_POINT_new(m->curve);
	bool ok = point && BN_set_word(m->x, 3) && BN_set_word(m->y, (BN_ULONG)exponent) &&
		  BN_mod_exp(m->x, m->x, m->y, n, m->context) &&
		  BN_mul_word(m->x, (BN_ULONG)labs(factor)) &&
		  EC_POINT_mul(m->curve, point, m->x, NULL, NULL, m->context) &&
		  (factor > 0 || EC_POINT_invert(m->curve, point, m->context)) &&
		  load_point(m, out, point);

	EC_POINT_free(point);
	return ok;
}

/* Loads a point, and then multiplies it by 256. */
static bool load_and_scale(const struct maker *m, vector *out, EC_POINT *point)
{
	bool ok = load_point(m, out, point);

	for (int bit = 0; ok && bit < 8; bit++)
		ok = EC_POINT_dbl(m->curve, point, point, m->context);
	return ok;
}

/* Each row is a walk from T_i, in steps of 256^i * G. */
static bool fill_table(struct sweep *sweep, const struct maker *m, const struct room *room,
		       EC_POINT *g)
{
	const size_t size = room->point_limbs;
	vector t[2 * MAX_LIMBS], back[2 * MAX_LIMBS], point[2 * MAX_LIMBS];

	if (!load_arbitrary(m, sweep->start, 1000, 1) || !load_arbitrary(m, t, 2000, 1) ||
	    !load_arbitrary(m, back, 2000, 1 - (long)sweep->width))
		return false;
	for (size_t row = 0; row < ROWS; row++) {
		const size_t at = row / LANES * size;

		if (!load_and_scale(m, point, g))
			return false;
		for (size_t i = 0; i < size; i++) {
			room->steps[at + i][row % LANES] = point[i][0];
			room->trail[at + i][row % LANES] = (row % sweep->width ? t : back)[i][0];
		}
	}
	for (size_t byte = 0; byte < 256; byte++) {
		for (size_t row = 0; row < ROWS; row++)
			for (size_t i = 0; i < size; i++)
				sweep->steps[(row * 256 + byte) * size + i] =
					room->trail[row / LANES * size + i][row % LANES];
		add_points(&sweep->field, room, ROWS / LANES, room->trail, room->trail);
	}
	return true;
}

static bool add_target(struct sweep *sweep, const struct maker *m, const uint8_t *coordinates)
{
	EC_POINT *q = point_from(m->curve, coordinates);
	vector point[2 * MAX_LIMBS];
	size_t row;

	for (row = 0; q && row < ROWS && load_and_scale(m, point, q); row++)
		copy(sweep->field.limbs, sweep->targets[row][sweep->points], point);
	sweep->points++;
	EC_POINT_free(q);
	return row == ROWS;
}

struct sweep *sweep_new(const EC_GROUP *curve, size_t width, const uint8_t *points, size_t count)
{
	struct sweep *sweep = calloc(1, sizeof(*sweep));
	struct maker m = { sweep ? &sweep->field : NULL, curve, BN_CTX_new(), BN_new(), BN_new() };
	EC_POINT *g = EC_POINT_dup(EC_GROUP_get0_generator(curve), curve);
	struct room room = { 0 };
	bool ok = sweep && m.context && m.x && m.y && g && count <= SWEEP_POINTS_MAX && width > 1 &&
		  width < ROWS && field_init(&sweep->field, curve, m.context) &&
		  room_init(&room, sweep, ROWS, 1);

	if (ok) {
		sweep->width = width;
		sweep->steps = malloc(ROWS * 256 * room.point_limbs * sizeof(*sweep->steps));
		ok = sweep->steps && fill_table(sweep, &m, &room, g);
	}
	for (size_t i = 0; ok && i < count; i++)
		ok = add_target(sweep, &m, points + 2 * i * curve_size(curve));
	free(room.steps);
	EC_POINT_free(g);
	BN_free(m.x);
	BN_free(m.y);
	BN_CTX_free(m.context);
	if (ok)
		return sweep;
	sweep_free(sweep);
	return NULL;
}

void sweep_free(struct sweep *sweep)
{
	if (sweep) {
		field_release(&sweep->field);
		free(sweep->steps);
	}
	free(sweep);
}
