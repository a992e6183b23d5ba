/*
 * unpadding LIBRARY FUNCTION OFFSET: calls one of libregkey's functions on bytes that valgrind
 * takes for uninitialised, so that it reports each branch and address that depends on them. The
 * function is not exported, and lies at the hexadecimal OFFSET. "leaky" is the control.
 */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void unpadding(uint8_t *block, size_t size, const uint8_t *substitute, const void *more);

static void leaky(uint8_t *block, size_t size, const uint8_t *substitute, const void *more)
{
	if (block[1] != 2)
		memcpy(block, substitute, size);
}

int main(int count, char **words)
{
	struct link_map *library = dlopen(words[1], RTLD_NOW);
	unpadding *unpad = (unpadding *)(library->l_addr + strtoul(words[3], NULL, 16));

	for (size_t size = 128; size <= 512; size += 128)
		(strcmp(words[2], "leaky") ? unpad : leaky)(malloc(size), size, malloc(size),
							    malloc(256));
}
