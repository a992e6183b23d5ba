/* The emulator's hooks for every instruction and every access, which Python would make too slow. */
#include <unicorn/unicorn.h>

#define LINES 512

/* Mirrored in emulator.py. */
struct watch {
	uint64_t steps, stop_at;
	uint64_t trace; /* a hash of the address of every instruction and access */
	void (*first_write)(uint64_t address);
	uint8_t written[LINES];
};

static void record(struct watch *watch, uint64_t address)
{
	watch->trace = (watch->trace ^ address) * 0x100000001b3;
}

static void on_instruction(uc_engine *emulator, uint64_t address, uint32_t size,
			   struct watch *watch)
{
	(void)size;
	if (watch->steps == watch->stop_at) {
		uc_emu_stop(emulator);
		return;
	}
	watch->steps++;
	record(watch, address);
}

static void on_access(uc_engine *emulator, uc_mem_type type, uint64_t address, int size,
		      int64_t value, struct watch *watch)
{
	(void)emulator;
	(void)value;
	record(watch, address);
	for (uint64_t line = address / 64;
	     type == UC_MEM_WRITE && line <= (address + size - 1) / 64; line++) {
		if (!watch->written[line % LINES])
			watch->first_write(64 * line);
		watch->written[line % LINES] = 1;
	}
}

int install(uc_engine *emulator, struct watch *watch, int with_reads)
{
	int accesses = UC_HOOK_MEM_WRITE | (with_reads ? UC_HOOK_MEM_READ : 0);
	uc_hook hook;

	return uc_hook_add(emulator, &hook, UC_HOOK_CODE, on_instruction, watch, 1, 0) ||
	       uc_hook_add(emulator, &hook, accesses, on_access, watch, 1, 0);
}
