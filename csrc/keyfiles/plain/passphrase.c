/* Passphrases from a file or the terminal. No stdio: its buffers would keep a copy. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "keyfiles/input.h"
#include "plain.h"

static volatile int prompting_on = -1;
static struct termios usual_settings;

static bool too_long(void)
{
	return rk_fail("a passphrase may have %d bytes at most.", RK_PASSPHRASE_MAX);
}

/* Where the text ends: before the break that ends its last line, and any blank lines after that. */
static size_t without_line_ends(const char *text, size_t size)
{
	size_t end = size;

	while (size-- && memchr("\n\r\t ", text[size], 4))
		if (text[size] == '\n' || text[size] == '\r')
			end = size;
	return end;
}

static bool from_file(struct passphrase *out, const char *path)
{
	struct rk_input input;
	bool ok = true;
	size_t size;

	if (!rk_read_text(&input, path, "passphrase file"))
		return false;
	size = without_line_ends(input.data, input.size);
	/* Using the first line alone could silently shorten a passphrase. */
	if (memchr(input.data, '\n', size))
		ok = rk_fail("the passphrase file %s has more than one line.", path);
	else if (size > sizeof(out->text))
		ok = too_long();
	else
		memcpy(out->text, input.data, out->size = size);
	rk_release_input(&input);
	return ok;
}

void restore_terminal(void)
{
	if (prompting_on < 0)
		return;
	tcsetattr(prompting_on, TCSAFLUSH, &usual_settings);
	dprintf(prompting_on, "\n");
	close(prompting_on);
	prompting_on = -1;
}

static bool read_line(int terminal, struct passphrase *out)
{
	char next;

	for (out->size = 0; TEMP_FAILURE_RETRY(read(terminal, &next, 1)) == 1; out->size++) {
		if (next == '\n')
			return true;
		if (out->size == sizeof(out->text))
			return too_long();
		out->text[out->size] = next;
	}
	return rk_fail("no passphrase was entered.");
}

static bool from_terminal(struct passphrase *out, const char *prompt, enum rk_failure missing)
{
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
	struct termios silent;
	bool ok;

	if (terminal < 0 || tcgetattr(terminal, &usual_settings) != 0)
		return rk_fail_as(missing,
				  "a passphrase is needed, and there is no terminal to ask on.");
	prompting_on = terminal;
	silent = usual_settings;
	silent.c_lflag = (silent.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL);
	silent.c_iflag |= ICRNL;
	if (tcsetattr(terminal, TCSAFLUSH, &silent) != 0 || dprintf(terminal, "%s: ", prompt) < 0)
		ok = rk_fail_errno("cannot ask for the passphrase");
	else
		ok = read_line(terminal, out);
	restore_terminal();
	return ok;
}

bool get_passphrase(struct passphrase *out, const struct rk_passphrase_source *source,
		    const char *prompt, enum rk_failure missing)
{
	if (source->from == RK_FROM_TERMINAL)
		return from_terminal(out, prompt, missing);
	if (source->from == RK_FROM_FILE)
		return from_file(out, source->text);
	if (source->size > sizeof(out->text))
		return too_long();
	memcpy(out->text, source->text, out->size = source->size);
	return true;
}

bool get_new_passphrase(struct passphrase *out, const struct rk_passphrase_source *source,
			const char *prompt, enum rk_failure missing)
{
	struct passphrase again;

	if (!get_passphrase(out, source, prompt, missing))
		return false;
	if (out->size == 0)
		return rk_fail("the passphrase is empty, which would leave the file open to all.");
	if (source->from != RK_FROM_TERMINAL)
		return true;
	return from_terminal(&again, "The same again", missing) &&
	       ((again.size == out->size && memcmp(again.text, out->text, out->size) == 0) ||
		rk_fail("the two passphrases differ. Nothing was changed."));
}
