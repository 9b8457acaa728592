/*
 * Forks, process ids and waiting for children. A program sees the same ids on every run. They lie above any that
 * Linux hands out, so one that reaches the kernel untranslated names no process.
 */
#include "clock.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define HIGHEST_REAL_PID (1 << 22)

/* Keeps the sign, which marks a process group, and leaves the ids of processes outside the simulation as they are. */
static pid_t translate(enum op op, pid_t pid)
{
	if (pid >= -1 && pid <= 1)
		return pid;
	pid_t other = (pid_t)ask((struct request){.op = op, .id = abs(pid)}, NULL).value;
	return pid < 0 ? -other : other;
}

pid_t real_pid(pid_t pid)
{
	return abs(pid) > HIGHEST_REAL_PID ? translate(OP_REAL_PID, pid) : pid;
}

static pid_t simulated_pid(pid_t pid)
{
	return translate(OP_SIMULATED_PID, pid);
}

EXPORT pid_t getpid(void)
{
	join_clock();
	return (pid_t)identity.pid;
}

EXPORT pid_t getppid(void)
{
	pid_t parent = NEXT(getppid)(), seen = simulated_pid(parent);

	return seen == parent ? 1 : seen;
}

EXPORT pid_t getpgid(pid_t pid)
{
	return simulated_pid(NEXT(getpgid)(real_pid(pid)));
}

EXPORT pid_t getpgrp(void)
{
	return getpgid(0);
}

/*
 * A launcher and its child both put the child in a new group, and Linux refuses the parent once the child has called
 * exec. That takes no simulated time, so the parent would often be late, and mpirun would warn of it.
 */
EXPORT int setpgid(pid_t pid, pid_t group)
{
	int result = NEXT(setpgid)(real_pid(pid), real_pid(group));

	return result < 0 && errno == EACCES && getpgid(pid) == (group ? group : pid) ? 0 : result;
}

EXPORT pid_t getsid(pid_t pid)
{
	return simulated_pid(NEXT(getsid)(real_pid(pid)));
}

EXPORT pid_t setsid(void)
{
	return simulated_pid(NEXT(setsid)());
}

/* The child joins the clock in a fork handler (scheduler.c). The seed decides which of the two goes on first. */
EXPORT pid_t fork(void)
{
	sigset_t before, trap;

	join_clock();
	catch_up();
	hold_signals(&before);
	sigemptyset(&trap); /* the program's fork handlers may read the cycle counter */
	sigaddset(&trap, SIGSEGV);
	NEXT(pthread_sigmask)(SIG_UNBLOCK, &trap, NULL);
	pid_t child = NEXT(fork)();
	NEXT(pthread_sigmask)(SIG_BLOCK, &trap, NULL);
	if (child > 0)
		child = (pid_t)exchange((struct request){.op = OP_CHILD, .id = child}, NULL).value;
	release_signals(&before);
	return child;
}

/* A child that shared our memory would share the scheduler too. */
EXPORT pid_t vfork(void)
{
	return fork();
}

EXPORT int daemon(int keep_directory, int keep_streams)
{
	pid_t child = fork();

	if (child > 0)
		_exit(0);
	if (child < 0 || setsid() < 0 || (!keep_directory && chdir("/") < 0))
		return -1;
	if (keep_streams)
		return 0;
	int null = open("/dev/null", O_RDWR);
	if (null < 0)
		return -1;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
	return 0;
}

/* Returns false, with errno set, if a signal ends the call. */
static bool await_child(void)
{
	if (await(&(struct wait){.on = &children, .deadline = NEVER, .cancellable = true}) != INTERRUPTED)
		return true;
	errno = EINTR;
	return false;
}

EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *used)
{
	pid_t wanted = real_pid(pid), found;

	/* As in Linux, a child that has ended comes before the signal that says so. */
	for (bool go_on = true; (found = NEXT(wait4)(wanted, status, options | WNOHANG, NULL)) == 0 && !(options & WNOHANG);) {
		if (!go_on)
			return fail(EINTR);
		go_on = await_child();
	}
	if (found == 0 && note_failed_try())
		await_step((struct wait){.on = &children});
	if (used && found > 0)
		*used = (struct rusage){0};
	return simulated_pid(found);
}

EXPORT pid_t wait3(int *status, int options, struct rusage *used)
{
	return wait4(-1, status, options, used);
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
	return wait4(pid, status, options, NULL);
}

EXPORT pid_t wait(int *status)
{
	return wait4(-1, status, 0, NULL);
}

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	siginfo_t found;

	if (type == P_PID || type == P_PGID)
		id = (id_t)real_pid((pid_t)id);
	for (bool go_on = true;; go_on = await_child()) {
		found.si_pid = 0;
		if (NEXT(waitid)(type, id, &found, options | WNOHANG) < 0)
			return -1;
		if (found.si_pid || options & WNOHANG)
			break;
		if (!go_on)
			return fail(EINTR);
	}
	found.si_pid = simulated_pid(found.si_pid);
	if (info)
		*info = found;
	return 0;
}
