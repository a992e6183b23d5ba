/* A 32-bit victim that needs no libc. It says "ready", and then spins with a mark in a register. */

__attribute__((noinline)) void spin(void)
{
	__asm__ volatile("mov $0x5a17c3e9, %%edi; 1: jmp 1b" : : : "edi");
}

void _start(void)
{
	int call = 4; /* write */

	__asm__ volatile("int $0x80" : "+a"(call) : "b"(1), "c"("ready\n"), "d"(6) : "memory");
	spin();
}
