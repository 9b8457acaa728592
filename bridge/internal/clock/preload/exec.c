/*
 * Starting another program, which the simulator must first approve. The device library turns the rest of the exec
 * family into these calls, and sees to it that the new program loads both libraries.
 */
#include "traps.h"

#include <limits.h>
#include <spawn.h>

/* The device library has these, and its bridge.h describes them. */
bool ibfab_find_program(const char *name, bool search, char *found);
const char *ibfab_path_at(int dir, const char *name, char *room);

/* If the program cannot run on simulated time, the simulator kills this process, and the call does not return. */
static void check_program(const char *name, bool search)
{
	char path[PATH_MAX];

	join_clock();
	if (ibfab_find_program(name, search, path))
		ask((struct request){.op = OP_EXEC}, path);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	check_program(path, false);
	return WITHOUT_TRAP(NEXT(execve)(path, arguments, environment));
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	check_program(name, true);
	return WITHOUT_TRAP(NEXT(execvpe)(name, arguments, environment));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	check_program(ibfab_path_at(fd, "", (char[PATH_MAX]){0}), false);
	return WITHOUT_TRAP(NEXT(fexecve)(fd, arguments, environment));
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int execveat(int dir, const char *path, char *const arguments[], char *const environment[], int flags)
{
	check_program(ibfab_path_at(dir, path, (char[PATH_MAX]){0}), false);
	return WITHOUT_TRAP(NEXT(execveat)(dir, path, arguments, environment, flags));
}
#endif

static int spawn(pid_t *pid, const char *name, bool search, const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
	posix_spawnattr_t masked;
	sigset_t before;
	short flags;
	pid_t child;

	check_program(name, search);
	/* Signals are blocked until the simulator knows the child, which must not inherit that mask. */
	if (attributes)
		masked = *attributes;
	else
		posix_spawnattr_init(&masked);
	hold_signals(&before);
	posix_spawnattr_getflags(&masked, &flags);
	if (!(flags & POSIX_SPAWN_SETSIGMASK)) {
		posix_spawnattr_setsigmask(&masked, &before);
		posix_spawnattr_setflags(&masked, flags | POSIX_SPAWN_SETSIGMASK);
	}
	__typeof__(&posix_spawn) start = search ? NEXT(posix_spawnp) : NEXT(posix_spawn);
	int error = WITHOUT_TRAP(start(&child, name, actions, &masked, arguments, environment));
	if (!error) {
		child = (pid_t)exchange((struct request){.op = OP_CHILD, .id = child}, NULL).value;
		if (pid)
			*pid = child;
	}
	release_signals(&before);
	return error;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		       const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
	return spawn(pid, path, false, actions, attributes, arguments, environment);
}

EXPORT int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
	return spawn(pid, name, true, actions, attributes, arguments, environment);
}
