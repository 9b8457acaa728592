/* Finding the file that a call of the exec family will run. */
#include "bridge.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_program(const char *path)
{
	struct statx status;
	return syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0 && syscall(SYS_statx, AT_FDCWD, path, 0, STATX_TYPE, &status) == 0 &&
	       S_ISREG(status.stx_mode);
}

IBFAB_EXPORT bool ibfab_find_program(const char *name, bool search, char *found)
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

IBFAB_EXPORT const char *ibfab_path_at(int dir, const char *name, char *room)
{
	snprintf(room, PATH_MAX, "/proc/self/fd/%d%s%s", dir, name[0] ? "/" : "", name);
	return name[0] == '/' || dir == AT_FDCWD ? name : room;
}
