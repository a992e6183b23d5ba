/* An object is a list of attributes, fixed when it is made. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "token.h"

const CK_ATTRIBUTE *attribute_of(const struct object *object, CK_ATTRIBUTE_TYPE type)
{
	for (size_t i = 0; i < object->size; i++)
		if (object->attributes[i].type == type)
			return &object->attributes[i];
	return NULL;
}

/* Takes `bytes`, which are NULL for a sensitive attribute. */
static void place(struct object *object, CK_ATTRIBUTE_TYPE type, void *bytes, size_t size)
{
	CK_ATTRIBUTE *attribute = (CK_ATTRIBUTE *)attribute_of(object, type);

	if (!attribute) {
		assert(object->size < ATTRIBUTES_MAX); /* no caller chooses the types */
		attribute = &object->attributes[object->size++];
	}
	OPENSSL_clear_free(attribute->pValue, attribute->ulValueLen);
	*attribute = (CK_ATTRIBUTE){ type, bytes, size };
}

void put(struct object *object, CK_ATTRIBUTE_TYPE type, const void *bytes, size_t size)
{
	void *copy = object ? OPENSSL_malloc(size ? size : 1) : NULL;

	if (copy)
		place(object, type, size ? memcpy(copy, bytes, size) : copy, size);
	else if (object)
		object->incomplete = true;
}

void put_number(struct object *object, CK_ATTRIBUTE_TYPE type, CK_ULONG number)
{
	put(object, type, &number, sizeof(number));
}

void put_flag(struct object *object, CK_ATTRIBUTE_TYPE type, bool flag)
{
	put(object, type, &(CK_BBOOL){ flag }, sizeof(CK_BBOOL));
}

void put_sensitive(struct object *object, CK_ATTRIBUTE_TYPE type)
{
	if (object)
		place(object, type, NULL, 0);
}

void put_encoded(struct object *object, CK_ATTRIBUTE_TYPE type, uint8_t *der, int size)
{
	if (size > 0)
		put(object, type, der, (size_t)size);
	else if (object)
		object->incomplete = true;
	OPENSSL_free(der);
}

struct object *new_object(CK_OBJECT_CLASS class, CK_BBOOL on_token)
{
	struct object *object = calloc(1, sizeof(*object));

	put_number(object, CKA_CLASS, class);
	put_flag(object, CKA_TOKEN, on_token);
	put_flag(object, CKA_PRIVATE, false); /* which would mean hidden until a login */
	put_flag(object, CKA_MODIFIABLE, false);
	put_flag(object, CKA_COPYABLE, false);
	put_flag(object, CKA_DESTROYABLE, !on_token);
	put(object, CKA_LABEL, "", 0);
	put(object, CKA_ID, "", 0);
	put(object, CKA_START_DATE, "", 0);
	put(object, CKA_END_DATE, "", 0);
	return object;
}

void free_object(struct object *object)
{
	for (size_t i = 0; object && i < object->size; i++)
		OPENSSL_clear_free(object->attributes[i].pValue, object->attributes[i].ulValueLen);
	free(object);
}

CK_RV publish(struct object *object, CK_OBJECT_HANDLE *handle)
{
	if (!object || object->incomplete ||
	    !table_append(object->owner ? &token.secrets : &token.objects, object)) {
		free_object(object);
		return CKR_HOST_MEMORY;
	}
	object->handle = new_handle();
	if (handle)
		*handle = object->handle;
	return object->owner || index_object(object) ? CKR_OK : CKR_HOST_MEMORY;
}

void remove_secret(struct object *secret)
{
	table_remove(&token.secrets, secret->handle);
	free_object(secret);
}

/* The secrets have gone with their sessions. */
void free_objects(void)
{
	free_index();
	for (size_t i = 0; i < token.objects.size; i++)
		free_object(token.objects.members[i]);
	free(token.objects.members);
	free(token.secrets.members);
}

struct object *object_at(CK_OBJECT_HANDLE handle)
{
	struct object *object = table_find(&token.objects, handle);

	return object ? object : table_find(&token.secrets, handle);
}

bool matches(const struct object *object, const CK_ATTRIBUTE *wanted, size_t size)
{
	for (; size; size--, wanted++) {
		const CK_ATTRIBUTE *own = attribute_of(object, wanted->type);

		if (!own || !own->pValue || own->ulValueLen != wanted->ulValueLen ||
		    (own->ulValueLen && memcmp(own->pValue, wanted->pValue, own->ulValueLen) != 0))
			return false;
	}
	return true;
}
