/* Sending signals and waiting for them. The kernel delivers them, to a thread that has the turn. */
#include "traps.h"

EXPORT int kill(pid_t pid, int signal)
{
	if (signal < 0 || signal >= NSIG)
		return fail(EINVAL);
	int error = (int)ask((struct request){.op = OP_KILL, .id = pid, .signal = signal}, NULL).value;
	return error ? fail(error) : 0;
}

EXPORT int killpg(pid_t group, int signal)
{
	return group < 0 ? fail(EINVAL) : kill(-group, signal);
}

static int await_handler(const sigset_t *mask)
{
	do
		pthread_testcancel();
	while (await(&(struct wait){.deadline = NEVER, .mask = mask, .cancellable = true}) == WOKEN);
	return fail(EINTR);
}

EXPORT int sigsuspend(const sigset_t *mask)
{
	return await_handler(mask);
}

EXPORT int pause(void)
{
	return await_handler(NULL);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	if (!valid_time(timeout))
		return fail(EINVAL);
	nanos deadline = after(to_nanos(timeout));
	sigset_t wanted = without_own_signals(set);
	for (enum outcome outcome = WOKEN;;) {
		int signal = NEXT(sigtimedwait)(&wanted, info, &(struct timespec){0});
		if (signal >= 0 || errno != EAGAIN || outcome == TIMED_OUT)
			return signal;
		if (outcome != WOKEN)
			return fail(EINTR);
		outcome = await(&(struct wait){.deadline = deadline, .accepts = &wanted, .cancellable = true});
	}
}

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
	return sigtimedwait(set, info, NULL);
}

EXPORT int sigwait(const sigset_t *set, int *signal)
{
	int taken;

	while ((taken = sigtimedwait(set, NULL, NULL)) < 0)
		if (errno != EINTR)
			return errno;
	*signal = taken;
	return 0;
}
