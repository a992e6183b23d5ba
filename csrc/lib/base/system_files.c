#include "system_files.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool rk_file_has_line(const char *path, const char *pattern)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t room = 0;

	if (!file)
		return false;
	while (!found && getline(&line, &room, file) > 0)
		found = fnmatch(pattern, strsep(&(char *){ line }, "\n"), 0) == 0;
	free(line);
	fclose(file);
	return found;
}
