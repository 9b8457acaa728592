/* The handlers for a thread that reads the cycle counter, or that may be spinning on memory. See interrupts.c. */
#include "traps.h"

#if HAS_TRAPS

#include <link.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <ucontext.h>

/* The counter runs at 4 GHz, as cpuinfo_linux.go tells programs. */
#define PICOS_PER_CYCLE 250

static uintptr_t vdso, vdso_size;

static void find_vdso(void)
{
	const ElfW(Ehdr) *header = (void *)(vdso = getauxval(AT_SYSINFO_EHDR));

	for (int i = 0; header && i < header->e_phnum; i++) {
		const ElfW(Phdr) *segment = (ElfW(Phdr) *)(vdso + header->e_phoff) + i;
		if (segment->p_type == PT_LOAD)
			vdso_size = segment->p_memsz;
	}
}

/* The C library reads the real clock for its own ends, through the kernel's vDSO. That needs the real counter. */
static uint64_t read_counter(uintptr_t reader)
{
	if (reader - vdso < vdso_size) {
		trap_cycle_counter(false);
		uint64_t real = __builtin_ia32_rdtsc();
		trap_cycle_counter(true);
		return real;
	}
	note_counter_reading();
	return START_UPTIME * (PICOS_PER_NANO / PICOS_PER_CYCLE) + spend(0) / PICOS_PER_CYCLE;
}

static void handle_fault(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const unsigned char *code = (void *)registers[REG_RIP];
	bool privileged = info->si_code == SI_KERNEL && code[0] == 0x0f;
	bool rdtsc = privileged && code[1] == 0x31, rdtscp = privileged && code[1] == 0x01 && code[2] == 0xf9;

	if (!rdtsc && !rdtscp) {
		pass_signal_on(signal, info, context);
		return;
	}
	uint64_t cycles = read_counter((uintptr_t)code);
	registers[REG_RAX] = (uint32_t)cycles;
	registers[REG_RDX] = (greg_t)(cycles >> 32);
	if (rdtscp)
		registers[REG_RCX] = 0; /* the processor's number */
	registers[REG_RIP] += rdtscp ? 3 : 2;
}

/* The layout is repeated in request_linux.go, and the limit is that of package spin. */
static const int register_order[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8,
				     REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP, REG_EFL};
#define REGISTER_COUNT COUNT(register_order)
#define MAX_WORDS 128
#define NOT_SPINNING (-1) /* in place of a count of words */

struct loop {
	greg_t registers[REGISTER_COUNT];
	uintptr_t thread_pointer;
	struct word words[MAX_WORDS];
};

/* Asks the simulator whether a thread spins. If so, moves it to a fixed point of its loop and returns the count of words. */
static int prove_spin(greg_t *registers, struct loop *loop)
{
	sigset_t before;

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		loop->registers[i] = registers[register_order[i]];
	__asm__("movq %%fs:0, %0" : "=r"(loop->thread_pointer));
	hold_signals(&before);
	struct iovec question = {loop, offsetof(struct loop, words)}, answer = {loop, sizeof *loop};
	int count = (int)round_trip((struct request){.op = OP_SPIN}, question, answer).value;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		registers[register_order[i]] = loop->registers[i];
	for (int i = 0; i < count; i++)
		if (*loop->words[i].address != loop->words[i].value)
			*loop->words[i].address = loop->words[i].value;
	release_signals(&before);
	return count;
}

static void await_change(const struct word *words, int count)
{
	struct wait wait = {.words = words, .word_count = (size_t)count};

	idling = (struct idling){0};
	while (await_step(wait) == TIMED_OUT && !words_have_changed(&wait))
		continue;
	idling = (struct idling){0};
}

/* A thread that is in a handler already shares our stack, where moving it on could overwrite our own variables. */
static bool is_in_handler(const ucontext_t *context)
{
	return (uintptr_t)context->uc_mcontext.gregs[REG_RSP] - (uintptr_t)context->uc_stack.ss_sp <= context->uc_stack.ss_size;
}

static void handle_check(int signal, siginfo_t *info, void *context)
{
	struct loop loop;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	uintptr_t address = (uintptr_t)registers[REG_RIP];
	int error = errno, count = NOT_SPINNING;

	if (info->si_code != SI_TIMER) {
		pass_signal_on(signal, info, context);
		return;
	}
	if (is_scheduled() && !is_in_handler(context) && is_worth_asking(info, address))
		count = prove_spin(registers, &loop);
	plan_next_check(info, address, count != NOT_SPINNING);
	if (count != NOT_SPINNING)
		await_change(loop.words, count);
	errno = error;
}

void set_traps(void)
{
	find_vdso();
	take_signal(SIGSEGV, handle_fault);
	take_signal(SPIN_SIGNAL, handle_check);
	begin_thread_interrupts();
	start_spin_checks();
	pthread_atfork(NULL, NULL, start_spin_checks);
}

#else

void set_traps(void)
{
}

#endif
