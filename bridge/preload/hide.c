/*
 * A static program loads no library, and a Go program bypasses the C library, so neither can be given the simulated
 * adapter. They must not reach the machine's own adapters either. On a machine that has some, such a program gets a
 * mount namespace in which the adapters' folders are empty. If the system allows none, it does not run.
 */
#include "bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const folders[] = {
	"/dev/infiniband", "/sys/class/infiniband", "/sys/class/infiniband_mad", "/sys/class/infiniband_verbs", NULL,
};

/* This uses system calls alone, because our own functions would show the simulated folder. */
static bool has_entries(const char *folder)
{
	const long two_dots = 48; /* The size of the entries "." and "..". */
	char entries[512];
	int fd = syscall(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return false;
	long size = syscall(SYS_getdents64, fd, entries, sizeof entries);
	syscall(SYS_close, fd);
	return size > two_dots;
}

static bool sees_real_adapters(void)
{
	int saved = errno;
	bool sees = has_entries(folders[0]) || has_entries(folders[1]);
	errno = saved;
	return sees;
}

/* These are the replies to IBFAB_INSPECT. */
enum kind { ORDINARY, LOADS_NO_LIBRARY, BYPASSES_LIBRARY };

/* The call has a connection of its own, since a child of vfork would share its parent's. */
static enum kind kind_of(const char *name, bool search)
{
	char path[PATH_MAX], kind = ORDINARY;
	int fd = sees_real_adapters() && ibfab_find_program(name, search, path) ? ibfab_connect(SOCK_STREAM) : -1;
	if (fd >= 0) {
		ibfab_call_on(fd, IBFAB_INSPECT, &(struct iovec){path, strlen(path)}, 1, NULL, &kind, &(size_t){sizeof kind});
		syscall(SYS_close, fd);
	}
	return kind;
}

static bool write_file(const char *path, const char *text)
{
	int fd = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && syscall(SYS_write, fd, text, strlen(text)) > 0;
	syscall(SYS_close, fd);
	return written;
}

/* A user who is not root needs a user namespace too, in which it keeps its own ids. */
static bool enter_namespace(void)
{
	char user[32], group[32];
	snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
	snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
	return unshare(CLONE_NEWNS) == 0 ||
	       (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_file("/proc/self/setgroups", "deny") &&
		write_file("/proc/self/uid_map", user) && write_file("/proc/self/gid_map", group));
}

static bool hide_adapters(void)
{
	if (!enter_namespace() || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0) /* Our mounts must not spread to the machine. */
		return false;
	for (const char *const *folder = folders; *folder; folder++)
		if (has_entries(*folder) && mount("ibfab", *folder, "tmpfs", MS_RDONLY, NULL) < 0)
			return false;
	return true;
}

static bool refuse(const char *name, const char *remedy)
{
	char text[512];
	int size = snprintf(text, sizeof text, "ibfab: %.200s is a static or Go program, and would reach this machine's own adapters; %s\n",
			    name, remedy);
	syscall(SYS_write, STDERR_FILENO, text, size);
	errno = EPERM;
	return false;
}

#define NO_NAMESPACE "allow user namespaces, so that they can be hidden, or run it outside ibfab"

bool ibfab_may_exec(const char *name, bool search)
{
	return kind_of(name, search) != LOADS_NO_LIBRARY || hide_adapters() || refuse(name, NO_NAMESPACE);
}

bool ibfab_may_spawn(const char *name, bool search)
{
	return kind_of(name, search) != LOADS_NO_LIBRARY || refuse(name, "start it through env or a shell, so that they can be hidden");
}

/* A Go program that does load this library has only one thread so far, as a new namespace requires. */
__attribute__((constructor)) static void hide_from_go(int count, char **arguments)
{
	if (kind_of("/proc/self/exe", false) == BYPASSES_LIBRARY && !hide_adapters()) {
		refuse(count > 0 ? arguments[0] : "this", NO_NAMESPACE);
		_exit(126);
	}
}
