/* What the ranks of one host use to reach each other's memory. They name each other by their simulated process ids. */
#include "clock.h"

#include <stdio.h>

EXPORT ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count, const struct iovec *remote,
				unsigned long remote_count, unsigned long flags)
{
	return NEXT(process_vm_readv)(real_pid(pid), local, local_count, remote, remote_count, flags);
}

EXPORT ssize_t process_vm_writev(pid_t pid, const struct iovec *local, unsigned long local_count, const struct iovec *remote,
				 unsigned long remote_count, unsigned long flags)
{
	return NEXT(process_vm_writev)(real_pid(pid), local, local_count, remote, remote_count, flags);
}

/*
 * The device library calls this with each path that a program uses, and uses the one that is returned.
 * UCX maps a neighbour's memory from /proc/PID/fd/N, and looks at /proc/PID to see that it is alive.
 */
EXPORT const char *ibfab_clock_path(const char *path)
{
	static THREAD_LOCAL char translated[64];
	int pid, length = 0;

	if (strncmp(path, "/proc/", strlen("/proc/")) != 0 || sscanf(path, "/proc/%9d%n", &pid, &length) != 1)
		return replace_cpuinfo(path);
	return snprintf(translated, sizeof translated, "/proc/%d%s", real_pid(pid), path + length) < (int)sizeof translated ? translated : path;
}
