/* The system calls that programs make through syscall(), since the C library has no function for them, or once had none. */
#include "traps.h"

#include <linux/futex.h>
#include <stdarg.h>

/* The C++ and Rust libraries build their locks on futexes. */
static long await_futex(const int *word, int expected, nanos deadline)
{
	if (*word != expected)
		return fail(EAGAIN);
	enum outcome outcome = await(&(struct wait){.on = word, .deadline = deadline});
	return outcome == WOKEN ? 0 : fail(outcome == TIMED_OUT ? ETIMEDOUT : EINTR);
}

static long futex(const int *word, int command, int value, const struct timespec *time)
{
	int woken = 0;

	switch (command & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
		return await_futex(word, value, after(to_nanos(time)));
	case FUTEX_WAIT_BITSET:
		return await_futex(word, value, deadline_at(time));
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
		while (woken < value && wake_one(word))
			woken++;
		return woken;
	default:
		return fail(ENOSYS);
	}
}

EXPORT long syscall(long number, ...)
{
	long a[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_futex)
		return futex((int *)a[0], (int)a[1], (int)a[2], (struct timespec *)a[3]);
	if (number == SYS_gettid)
		return gettid();
	if (number == SYS_tgkill)
		return tgkill((pid_t)a[0], (pid_t)a[1], (int)a[2]);
	if (number == SYS_getrandom) {
		fill_random((void *)a[0], (size_t)a[1]);
		return a[1];
	}
	if (number == SYS_execve || number == SYS_execveat)
		return WITHOUT_TRAP(KERNEL(number, a[0], a[1], a[2], a[3], a[4]));
	return KERNEL(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
