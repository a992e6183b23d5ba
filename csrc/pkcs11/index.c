/* The token's objects by the attributes that name them, so that a search visits only a few. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "token.h"

static const CK_ATTRIBUTE_TYPE names[] = {
	CKA_ID,	     CKA_LABEL,	   CKA_SUBJECT, CKA_SERIAL_NUMBER,
	CKA_MODULUS, CKA_EC_POINT, CKA_VALUE,	CKA_PUBLIC_KEY_INFO,
};

struct heading {
	CK_ATTRIBUTE name; /* its value is borrowed from the first of the objects */
	struct table objects;
};

static void *tree;

static int by_name(const void *left, const void *right)
{
	const CK_ATTRIBUTE *one = left, *other = right;

	if (one->type != other->type)
		return one->type < other->type ? -1 : 1;
	if (one->ulValueLen != other->ulValueLen)
		return one->ulValueLen < other->ulValueLen ? -1 : 1;
	return one->ulValueLen ? memcmp(one->pValue, other->pValue, one->ulValueLen) : 0;
}

static struct heading *heading_for(const CK_ATTRIBUTE *name)
{
	struct heading **found = tfind(name, &tree, by_name);

	return found ? *found : NULL;
}

bool index_under(const CK_ATTRIBUTE *name, struct object *object)
{
	struct heading *heading = heading_for(name);

	if (!heading && (heading = malloc(sizeof(*heading)))) {
		*heading = (struct heading){ .name = *name };
		if (!tsearch(heading, &tree, by_name)) {
			free(heading);
			return false;
		}
	}
	return heading && table_append(&heading->objects, object);
}

static bool is_name(const CK_ATTRIBUTE *attribute)
{
	for (size_t i = 0; i < COUNT(names); i++)
		if (attribute->type == names[i])
			return true;
	return false;
}

bool index_object(struct object *object)
{
	for (size_t i = 0; i < object->size; i++) {
		const CK_ATTRIBUTE *attribute = &object->attributes[i];

		if (is_name(attribute) && attribute->pValue && !index_under(attribute, object))
			return false;
	}
	return true;
}

const struct table *objects_named(const CK_ATTRIBUTE *name)
{
	static const struct table none;
	const struct heading *heading = heading_for(name);

	return heading ? &heading->objects : &none;
}

const struct table *candidates(const CK_ATTRIBUTE *wanted, size_t size)
{
	const struct table *fewest = &token.objects;

	for (; size; size--, wanted++)
		if (is_name(wanted) && objects_named(wanted)->size < fewest->size)
			fewest = objects_named(wanted);
	return fewest;
}

static void free_heading(void *heading)
{
	free(((struct heading *)heading)->objects.members);
	free(heading);
}

void free_index(void)
{
	tdestroy(tree, free_heading);
	tree = NULL;
}
