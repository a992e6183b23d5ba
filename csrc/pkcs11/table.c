/* Objects or sessions in the order of their handles, so that a binary search finds each. */
#include <stdlib.h>
#include <string.h>

#include "token.h"

bool table_append(struct table *table, void *member)
{
	if (table->size == table->room) {
		size_t room = 2 * table->room + 1;
		void **members = reallocarray(table->members, room, sizeof(*members));

		if (!members)
			return false;
		table->members = members;
		table->room = room;
	}
	table->members[table->size++] = member;
	return true;
}

static int by_handle(const void *wanted, const void *place)
{
	CK_ULONG one = *(const CK_ULONG *)wanted, other = **(CK_ULONG *const *)place;

	return (one > other) - (one < other);
}

static void **place_of(const struct table *table, CK_ULONG handle)
{
	return table->size
		       ? bsearch(&handle, table->members, table->size, sizeof(void *), by_handle)
		       : NULL;
}

void *table_find(const struct table *table, CK_ULONG handle)
{
	void **place = place_of(table, handle);

	return place ? *place : NULL;
}

void table_remove(struct table *table, CK_ULONG handle)
{
	void **place = place_of(table, handle), **last = table->members + --table->size;

	memmove(place, place + 1, (size_t)(last - place) * sizeof(*place));
}
