/* system and popen, which in the C library start and await their child without passing our wrappers. */
#include "traps.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <wordexp.h>

static struct command {
	struct command *next;
	FILE *stream;
	pid_t pid;
} *commands;

static int start_shell(pid_t *pid, const char *text, const posix_spawn_file_actions_t *actions)
{
	return posix_spawn(pid, "/bin/sh", actions, NULL, (char *[]){"sh", "-c", (char *)text, NULL}, environ);
}

static int await_status(pid_t pid)
{
	int status;

	while (waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			return -1;
	return status;
}

EXPORT int system(const char *text)
{
	sigset_t child_ended, before;
	pid_t pid;

	if (!text)
		return 1;
	int error = start_shell(&pid, text, NULL);
	if (error)
		return fail(error);
	sigemptyset(&child_ended); /* or the program's handler might reap the shell */
	sigaddset(&child_ended, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_ended, &before);
	int status = await_status(pid);
	release_signals(&before);
	return status;
}

/* This one is left to the C library, whose shell must not inherit the trap. */
EXPORT int wordexp(const char *words, wordexp_t *result, int flags)
{
	return WITHOUT_TRAP(NEXT(wordexp)(words, result, flags));
}

EXPORT FILE *popen(const char *text, const char *mode)
{
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (mode[0] != 'r' && mode[0] != 'w') {
		errno = EINVAL;
		return NULL;
	}
	struct command *command = malloc(sizeof *command);
	if (!command || pipe2(ends, O_CLOEXEC) < 0) {
		free(command);
		return NULL;
	}
	int theirs = mode[0] == 'r' ? STDOUT_FILENO : STDIN_FILENO; /* and the index of their end */
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[theirs], theirs);
	int error = start_shell(&command->pid, text, &actions);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[theirs]);
	if (error || !(command->stream = fdopen(ends[!theirs], mode[0] == 'r' ? "r" : "w"))) {
		close(ends[!theirs]);
		free(command);
		errno = error ? error : ENOMEM;
		return NULL;
	}
	command->next = commands;
	commands = command;
	return command->stream;
}

EXPORT int pclose(FILE *stream)
{
	struct command **link = &commands;

	while (*link && (*link)->stream != stream)
		link = &(*link)->next;
	if (!*link)
		return fail(ECHILD);
	struct command *command = *link;
	pid_t pid = command->pid;
	*link = command->next;
	free(command);
	fclose(stream);
	return await_status(pid);
}
