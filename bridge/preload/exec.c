/* Starting another program, which must stay inside the simulation whatever environment it is given. */
#include "bridge.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wordexp.h>

IBFAB_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	char **complete = IBFAB_COMPLETE(environment);
	return ibfab_may_exec(path, false) ? IBFAB_REAL(execve)(path, arguments, complete) : -1;
}

IBFAB_EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	char **complete = IBFAB_COMPLETE(environment);
	return ibfab_may_exec(name, true) ? IBFAB_REAL(execvpe)(name, arguments, complete) : -1;
}

IBFAB_EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	char **complete = IBFAB_COMPLETE(environment);
	const char *file = ibfab_path_at(fd, "", (char[PATH_MAX]){0});
	return ibfab_may_exec(file, false) ? IBFAB_REAL(fexecve)(fd, arguments, complete) : -1;
}

#if __GLIBC_PREREQ(2, 34)
IBFAB_EXPORT int execveat(int dir, const char *path, char *const arguments[], char *const environment[], int flags)
{
	char **complete = IBFAB_COMPLETE(environment);
	const char *file = ibfab_path_at(dir, path, (char[PATH_MAX]){0});
	return ibfab_may_exec(file, false) ? IBFAB_REAL(execveat)(dir, path, arguments, complete, flags) : -1;
}
#endif

IBFAB_EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			     const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
	char **complete = IBFAB_COMPLETE(environment);
	return ibfab_may_spawn(path, false) ? IBFAB_REAL(posix_spawn)(pid, path, actions, attributes, arguments, complete) : errno;
}

IBFAB_EXPORT int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			      const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
	char **complete = IBFAB_COMPLETE(environment);
	return ibfab_may_spawn(name, true) ? IBFAB_REAL(posix_spawnp)(pid, name, actions, attributes, arguments, complete) : errno;
}

/* The last three start a shell from inside the C library, with the process's own environment. */

IBFAB_EXPORT int system(const char *command)
{
	return ibfab_restore_environment() ? IBFAB_REAL(system)(command) : -1;
}

IBFAB_EXPORT FILE *popen(const char *command, const char *mode)
{
	return ibfab_restore_environment() ? IBFAB_REAL(popen)(command, mode) : NULL;
}

IBFAB_EXPORT int wordexp(const char *words, wordexp_t *result, int flags)
{
	return ibfab_restore_environment() ? IBFAB_REAL(wordexp)(words, result, flags) : WRDE_NOSPACE;
}
