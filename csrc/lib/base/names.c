#include "names.h"

#include <string.h>

#include "keyfiles/error.h"

const struct rk_algorithm *rk_algorithm_of(const struct rk_key_type *type)
{
	return type ? rk_algorithm_numbered(type->number) : NULL;
}

const struct rk_key_type *rk_type_of(const struct rk_algorithm *algorithm)
{
	return rk_key_type_numbered(algorithm->number);
}

const struct rk_algorithm *rk_algorithm_named(const char *name)
{
	return rk_algorithm_of(rk_key_type_named(name));
}

const char *rk_mode_name(enum rk_mode mode)
{
	static const char *const names[] = { RK_MODE_NAMES };

	return names[mode];
}

static enum rk_mode mode_named(const struct rk_algorithm *algorithm, const char *name)
{
	char list[RK_LIST_SIZE] = "";

	for (size_t i = 0; i < RK_COUNT(algorithm->modes) && algorithm->modes[i]; i++) {
		if (!name || strcmp(name, rk_mode_name(algorithm->modes[i])) == 0)
			return algorithm->modes[i];
		rk_list_choice(list, sizeof(list), rk_mode_name(algorithm->modes[i]));
	}
	rk_fail_unsupported("%s has no mode '%s'. Choose from: %s.", algorithm->name, name, list);
	return 0;
}

bool rk_header_for(const struct rk_algorithm *algorithm, const char *mode, struct rk_header *header)
{
	*header = (struct rk_header){ RK_HEADER_VERSION, RK_KIND_KEY, algorithm->number,
				      mode_named(algorithm, mode) };
	return header->mode;
}
