/*
 * The shorthands of the exec family. The C library's own go to the kernel without passing execve. These call it
 * through the dynamic loader, so that the clock's library, if it is loaded, sees the call first.
 */
#include "bridge.h"

#include <stdarg.h>
#include <unistd.h>

IBFAB_EXPORT int execv(const char *path, char *const arguments[]) { return execve(path, arguments, environ); }
IBFAB_EXPORT int execvp(const char *name, char *const arguments[]) { return execvpe(name, arguments, environ); }

static int exec_list(__typeof__(&execve) exec, const char *name, const char *first, va_list list, bool has_environment)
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
	return exec(name, arguments, has_environment ? va_arg(list, char **) : environ);
}

#define EXEC_LIST(exec, has_environment)                                  \
	va_list list;                                                     \
	va_start(list, first);                                            \
	int result = exec_list(exec, name, first, list, has_environment); \
	va_end(list);                                                     \
	return result

IBFAB_EXPORT int execl(const char *name, const char *first, ...) { EXEC_LIST(execve, false); }
IBFAB_EXPORT int execlp(const char *name, const char *first, ...) { EXEC_LIST(execvpe, false); }
IBFAB_EXPORT int execle(const char *name, const char *first, ...) { EXEC_LIST(execve, true); }
