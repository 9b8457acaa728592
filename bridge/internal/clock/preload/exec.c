/* Starting another program, which must load this library too, whatever environment it is given. */
#include "clock.h"

#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#define PRELOAD "LD_PRELOAD="
#define MAX_KEPT 16

/* What this process was started with: LD_PRELOAD's entry, and ibfab's own. */
static char *preload, *kept[MAX_KEPT + 1];

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

void remember_environment(void)
{
	size_t count = 0;

	for (char **entry = environ; entry && *entry; entry++) {
		if (starts_with(*entry, PRELOAD))
			preload = strdup(*entry);
		else if (starts_with(*entry, "IBFAB_") && count < MAX_KEPT)
			kept[count++] = strdup(*entry);
	}
}

static const char *find_entry(char *const *entries, const char *like)
{
	size_t name = strcspn(like, "=") + 1;

	for (; entries && *entries; entries++)
		if (strncmp(*entries, like, name) == 0)
			return *entries;
	return NULL;
}

static bool is_program(const char *path)
{
	struct stat status;

	return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Finds the file that the C library will run. */
static bool locate(const char *name, bool search, char found[PATH_MAX])
{
	if (!search || strchr(name, '/'))
		return is_program(name) && realpath(name, found);
	const char *folder = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
	for (int length;; folder += length + 1) {
		char path[PATH_MAX];
		length = (int)strcspn(folder, ":");
		if (snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", name) < PATH_MAX && is_program(path))
			return realpath(path, found);
		if (!folder[length])
			return false;
	}
}

/*
 * Has the simulator look at a program, and returns the environment to run it with, in one block to free.
 * If the program cannot be simulated, there is no return. ibfab itself runs without our libraries.
 */
static char **prepare(const char *name, bool search, char *const *wanted)
{
	char path[PATH_MAX];
	size_t count = 0;

	join_clock();
	bool native = locate(name, search, path) && ask((struct request){.op = OP_EXEC}, path).value;
	const char *theirs = find_entry(wanted, PRELOAD);
	while (wanted && wanted[count])
		count++;
	size_t slots = count + MAX_KEPT + 2;
	char **entries = malloc(slots * sizeof *entries + strlen(preload) + (theirs ? strlen(theirs) : 0) + 2), **end = entries;
	if (!entries)
		give_up("is out of memory");
	for (size_t i = 0; i < count; i++)
		if (!starts_with(wanted[i], PRELOAD))
			*end++ = wanted[i];
	if (!find_entry(wanted, "IBFAB_CLOCK=")) /* as after "env -i" */
		for (char **entry = kept; *entry; entry++)
			if (!find_entry(wanted, *entry))
				*end++ = *entry;
	if (!native) {
		char *joined = *end++ = strcpy((char *)(entries + slots), preload);
		if (theirs && strstr(theirs, preload + strlen(PRELOAD)))
			strcpy(joined, theirs);
		else if (theirs)
			strcat(strcat(joined, ":"), theirs + strlen(PRELOAD));
	}
	*end = NULL;
	return entries;
}

static int replace_image(const char *name, bool search, char *const *arguments, char *const *environment)
{
	char **entries = prepare(name, search, environment);

	(search ? NEXT(execvpe) : NEXT(execve))(name, arguments, entries);
	int error = errno;
	free(entries);
	return fail(error);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	return replace_image(path, false, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
	return replace_image(path, false, arguments, environ);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	return replace_image(name, true, arguments, environment);
}

EXPORT int execvp(const char *name, char *const arguments[])
{
	return replace_image(name, true, arguments, environ);
}

static int replace_image_from_list(const char *name, bool search, bool with_environment, const char *first, va_list list)
{
	size_t count = 1;
	va_list counting;

	va_copy(counting, list);
	while (va_arg(counting, char *))
		count++;
	va_end(counting);
	char *arguments[count + 1];
	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(list, char *);
	return replace_image(name, search, arguments, with_environment ? va_arg(list, char **) : environ);
}

#define EXEC_FROM_LIST(function, search, with_environment)                                 \
	EXPORT int function(const char *name, const char *first, ...)                      \
	{                                                                                  \
		va_list list;                                                              \
		va_start(list, first);                                                     \
		int result = replace_image_from_list(name, search, with_environment, first, list); \
		va_end(list);                                                              \
		return result;                                                             \
	}

EXEC_FROM_LIST(execl, false, false)
EXEC_FROM_LIST(execlp, true, false)
EXEC_FROM_LIST(execle, false, true)

static int spawn(pid_t *pid, const char *name, bool search, const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
	char **entries = prepare(name, search, environment);
	posix_spawnattr_t masked;
	sigset_t before;
	short flags;
	pid_t child;

	/* Our signals are held from before the child can end, so its mask must be spelled out. */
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
	int error = (search ? NEXT(posix_spawnp) : NEXT(posix_spawn))(&child, name, actions, &masked, arguments, entries);
	if (!error) {
		child = (pid_t)exchange((struct request){.op = OP_CHILD, .id = child}, NULL).value;
		if (pid)
			*pid = child;
	}
	free(entries);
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
