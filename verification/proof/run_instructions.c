/*
 * Runs single instructions on the processor, and compares all registers with what their model
 * expects. processor.py writes the stubs and the file of cases. It can be a guest's init.
 */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

extern uint64_t state[WORDS];
extern void (*const stubs[])(void);

int main(void)
{
	static struct {
		uint64_t stub, before[WORDS], after[WORDS], known[WORDS];
	} each;
	FILE *cases = fopen("cases", "r");
	long count = 0;

	for (; cases && fread(&each, sizeof(each), 1, cases); count++) {
		for (int i = 0; i < WORDS; i++)
			state[i] = each.before[i];
		stubs[each.stub]();
		for (int i = 0; i < WORDS; i++)
			if ((state[i] ^ each.after[i]) & each.known[i])
				printf("wrong %lu %d\n", each.stub, i);
	}
	printf("ran %ld\n", count);
	if (getpid() == 1) {
		fflush(stdout);
		sleep(1);			   /* for the serial port */
		__asm__ volatile("xchg %bx, %bx"); /* Bochs stops here */
	}
	return 0;
}
