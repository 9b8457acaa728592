/* launch HOW CALL runs a shell that prints its node's description, by a call of the C library and without ibfab's variables. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#define SH "/bin/sh"
#define SCRIPT "/bin/cat /sys/class/infiniband/ibsim0/node_desc"

static char *shell[] = {"sh", "-c", SCRIPT, NULL};

static int status_of(pid_t pid)
{
	int status;
	return waitpid(pid, &status, 0) != pid || status != 0;
}

static void spoil_environment(const char *how)
{
	static char *other[] = {"LD_PRELOAD=libm.so.6", NULL};
	if (!strcmp(how, "clearenv"))
		clearenv();
	else if (!strcmp(how, "unsetenv"))
		unsetenv("LD_PRELOAD"), unsetenv("IBFAB_DIR"), unsetenv("IBFAB_CLOCK");
	else
		environ = other;
}

#define IS(name) (!strcmp(call, name))

static int launch(const char *call)
{
	char *none[] = {NULL}, line[100];
	pid_t pid;
	wordexp_t words;

	if (IS("execve")) return execve(SH, shell, none);
	if (IS("execv")) return execv(SH, shell);
	if (IS("execvp")) return execvp("sh", shell);
	if (IS("execvpe")) return execvpe("sh", shell, none);
	if (IS("execl")) return execl(SH, "sh", "-c", SCRIPT, NULL);
	if (IS("execlp")) return execlp("sh", "sh", "-c", SCRIPT, NULL);
	if (IS("execle")) return execle(SH, "sh", "-c", SCRIPT, NULL, none);
	if (IS("fexecve")) return fexecve(open(SH, O_RDONLY), shell, none);
	if (IS("execveat")) return execveat(open("/bin", O_PATH), "sh", shell, none, 0);
	if (IS("posix_spawn")) return posix_spawn(&pid, SH, NULL, NULL, shell, NULL) || status_of(pid);
	if (IS("posix_spawnp")) return posix_spawnp(&pid, "sh", NULL, NULL, shell, environ) || status_of(pid);
	if (IS("system")) return system(SCRIPT) != 0;
	if (IS("popen")) return !fgets(line, sizeof line, popen(SCRIPT, "r")) || fputs(line, stdout) < 0;
	if (IS("wordexp")) return wordexp("$(" SCRIPT ")", &words, 0) || words.we_wordc != 1 || puts(words.we_wordv[0]) < 0;
	if (IS("fopen")) return !fgets(line, sizeof line, fopen(strchr(SCRIPT, ' ') + 1, "r")) || fputs(line, stdout) < 0;
	if (IS("vfork") && (pid = vfork()) == 0)
		_exit(execve(SH, shell, none));
	return !IS("vfork") || status_of(pid);
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	spoil_environment(arguments[1]);
	return launch(arguments[2]);
}
