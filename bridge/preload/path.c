/*
 * The calls that take a path, for /dev/infiniband and /sys/class/infiniband*. Those paths never reach the host's own
 * files, even if the simulator is gone.
 *
 * Folders are listed from a skeleton of empty files that the simulator keeps on disk. An opened file is a copy in
 * memory of what the simulator says that it holds at that moment. A file that is opened for writing is a socket.
 */
#include "net.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DEVICES "/dev/infiniband"
#define CLASSES "/sys/class/infiniband"
#define BOOT_ID "/proc/sys/kernel/random/boot_id"
#define SKELETON_FILE (S_IFREG | S_ISVTX | S_IRUSR)
#define LONGEST_FILE 1024
#define ISSM_RETRY_MS 10

/* starts_with takes several slashes in a row for one, as the kernel does. */
static bool starts_with(const char *path, const char *prefix)
{
	for (; *prefix; path++, prefix++) {
		if (*path != *prefix)
			return false;
		while (path[0] == '/' && path[1] == '/')
			path++;
	}
	return true;
}

static bool is_simulated(const char *path)
{
	return path && (starts_with(path, CLASSES) || starts_with(path, DEVICES) ||
			(strcmp(path, BOOT_ID) == 0 && net_is_simulated()));
}

/*
 * ask makes a call about a path: on a device's new socket, or on the thread's connection if that is -1.
 * An error that comes with a text is one that the program could not explain to its user, so the first is printed.
 */
static int ask(int device, const struct ibfab_passed *passed, enum ibfab_op op, const char *path, char *reply, size_t *size)
{
	const char *node = ibfab_node();
	uint64_t inode = device < 0 ? 0 : ibfab_inode(device);
	struct iovec request[] = {{&inode, sizeof inode}, {(void *)node, strlen(node) + 1}, {(void *)path, strlen(path)}};
	int error = device < 0 ? ibfab_call(op, request, 3, reply, size) : ibfab_call_on(device, op, request, 3, passed, reply, size);
	if (error)
		ibfab_explain(reply, *size);
	return error;
}

/* The clock's library, if it is loaded, replaces a path that would tell of the real machine's time or process ids. */
IBFAB_EXPORT const char *ibfab_clock_path(const char *path) __attribute__((weak));

static const char *on_clock(const char *path)
{
	return path && ibfab_clock_path ? ibfab_clock_path(path) : path;
}

/* locate points a simulated path at the skeleton, using place for the new one. If it fails it sets errno. */
static bool locate(const char **path, char place[PATH_MAX])
{
	if (!is_simulated(*path)) {
		*path = on_clock(*path);
		return true;
	}
	size_t size = PATH_MAX - 1;
	int error = ask(-1, NULL, IBFAB_LOCATE, *path, place, &size);
	if (error) {
		errno = error;
		return false;
	}
	place[size] = '\0';
	*path = place;
	return true;
}

static int open_to_read(const char *path, int flags)
{
	char text[LONGEST_FILE];
	size_t size = sizeof text;
	int error = ask(-1, NULL, IBFAB_READ_FILE, path, text, &size);
	if (error)
		return ibfab_fail(error);
	if (flags & O_DIRECTORY)
		return ibfab_fail(ENOTDIR);
	int fd = memfd_create("ibfab", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd >= 0 && pwrite(fd, text, size, 0) != (ssize_t)size) {
		syscall(SYS_close, fd);
		return ibfab_fail(ENOMEM);
	}
	return fd;
}

/* ask_to_open offers the process's memory, which a device that takes commands needs, and any pages for its registers. */
static int ask_to_open(int fd, const char *path, dev_t *number)
{
	int memory = syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDWR | O_CLOEXEC);
	struct ibfab_passed passed = {0};
	if (memory >= 0)
		passed = (struct ibfab_passed){ibfab_opening ? 2 : 1, {memory, ibfab_opening ? ibfab_opening->pages : -1}};
	char reply[LONGEST_FILE];
	size_t size = sizeof reply;
	int error = ask(fd, &passed, IBFAB_OPEN, path, reply, &size);
	if (memory >= 0)
		syscall(SYS_close, memory);
	if (!error && size == sizeof *number)
		memcpy(number, reply, size);
	return error;
}

/* open_socket opens a device or a file to write, whose descriptor is a connection of the given type. */
static int open_socket(int type, const char *path, int flags)
{
	for (;;) {
		int fd = ibfab_connect(type);
		if (fd < 0)
			return -1;
		dev_t number = 0;
		int error = ask_to_open(fd, path, &number);
		if (!error) {
			syscall(SYS_fcntl, fd, F_SETFD, flags & O_CLOEXEC ? FD_CLOEXEC : 0);
			syscall(SYS_fcntl, fd, F_SETFL, flags & O_NONBLOCK);
			return number ? ibfab_note_opened(fd, number) : fd;
		}
		syscall(SYS_close, fd);
		if (error != EAGAIN || flags & O_NONBLOCK)
			return ibfab_fail(error);
		if (poll(NULL, 0, ISSM_RETRY_MS) < 0) /* Another program is the port's SM. */
			return -1;
	}
}

static int open_file(const char *path, int flags)
{
	if ((flags & O_ACCMODE) == O_RDONLY)
		return open_to_read(path, flags);
	int fd = open_socket(SOCK_SEQPACKET, path, flags);
	if (fd >= 0)
		syscall(SYS_shutdown, fd, SHUT_RD); /* Otherwise a read would wait for ever. */
	return fd;
}

static int open_simulated(const char *path, int flags)
{
	int fd = starts_with(path, DEVICES) ? open_socket(SOCK_STREAM, path, flags) : open_file(path, flags);
	char place[PATH_MAX];
	if (fd >= 0 || errno != EISDIR || !locate(&path, place))
		return fd;
	return syscall(SYS_openat, AT_FDCWD, path, flags & ~O_CREAT);
}

/* replace_descriptor puts another open file at the number fd, and closes the number that it had. */
static bool replace_descriptor(int fd, int other)
{
	if (other < 0)
		return false;
	syscall(SYS_dup3, other, fd, syscall(SYS_fcntl, fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
	syscall(SYS_close, other);
	return true;
}

/*
 * A relative path leads to an empty file of the skeleton after chdir, or from an open folder. make_live replaces such
 * a descriptor by the simulated file. If that cannot be opened, it fails and sets errno.
 */
static bool make_live(int fd, const char *path)
{
	struct stat status;
	if (fd < 0 || !path || path[0] == '/' || fstat(fd, &status) < 0 || (status.st_mode & ~S_IWUSR) != SKELETON_FILE)
		return true;
	char link[32], target[PATH_MAX] = "";
	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	const char *simulated = readlink(link, target, sizeof target - 1) < 0 ? NULL : strstr(target, CLASSES);
	return !simulated || replace_descriptor(fd, open_file(simulated, (syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) | O_CLOEXEC));
}

static int close_failed(int fd)
{
	int error = errno;
	syscall(SYS_close, fd);
	return ibfab_fail(error);
}

static mode_t mode_argument(int flags, va_list rest)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

/* The bodies of the functions that open a descriptor. The arguments are those to pass on to libc. */
#define OPEN_OR(name, ...)                        \
	if (is_simulated(path))                   \
		return open_simulated(path, flags); \
	path = on_clock(path);                    \
	int fd = IBFAB_REAL(name)(__VA_ARGS__);   \
	return make_live(fd, path) ? fd : close_failed(fd)

#define OPEN_WITH_MODE_OR(name, ...)               \
	va_list rest;                              \
	va_start(rest, flags);                     \
	mode_t mode = mode_argument(flags, rest);  \
	va_end(rest);                              \
	OPEN_OR(name, __VA_ARGS__, mode)

IBFAB_EXPORT int open(const char *path, int flags, ...) { OPEN_WITH_MODE_OR(open, path, flags); }
IBFAB_EXPORT int open64(const char *path, int flags, ...) { OPEN_WITH_MODE_OR(open64, path, flags); }
IBFAB_EXPORT int openat(int dir, const char *path, int flags, ...) { OPEN_WITH_MODE_OR(openat, dir, path, flags); }
IBFAB_EXPORT int openat64(int dir, const char *path, int flags, ...) { OPEN_WITH_MODE_OR(openat64, dir, path, flags); }
IBFAB_EXPORT int __open_2(const char *path, int flags) { OPEN_OR(__open_2, path, flags); }
IBFAB_EXPORT int __open64_2(const char *path, int flags) { OPEN_OR(__open64_2, path, flags); }
IBFAB_EXPORT int __openat_2(int dir, const char *path, int flags) { OPEN_OR(__openat_2, dir, path, flags); }
IBFAB_EXPORT int __openat64_2(int dir, const char *path, int flags) { OPEN_OR(__openat64_2, dir, path, flags); }
IBFAB_EXPORT int creat(const char *path, mode_t mode) { return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }
IBFAB_EXPORT int creat64(const char *path, mode_t mode) { return open64(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

/* The C library opens a stream without passing the functions above. So it opens this, and we replace the descriptor. */
static const char *stand_in(const char *path)
{
	return is_simulated(path) ? "/dev/null" : on_clock(path);
}

static FILE *make_stream_live(FILE *stream, const char *path)
{
	if (!stream)
		return NULL;
	int fd = fileno(stream);
	if (is_simulated(path) ? replace_descriptor(fd, open_simulated(path, (syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) | O_CLOEXEC))
			       : make_live(fd, path))
		return stream;
	int error = errno;
	fclose(stream);
	errno = error;
	return NULL;
}

#define OPEN_STREAM(name, ...) return make_stream_live(IBFAB_REAL(name)(stand_in(path), __VA_ARGS__), path)

IBFAB_EXPORT FILE *fopen(const char *path, const char *mode) { OPEN_STREAM(fopen, mode); }
IBFAB_EXPORT FILE *fopen64(const char *path, const char *mode) { OPEN_STREAM(fopen64, mode); }
IBFAB_EXPORT FILE *freopen(const char *path, const char *mode, FILE *stream) { OPEN_STREAM(freopen, mode, stream); }
IBFAB_EXPORT FILE *freopen64(const char *path, const char *mode, FILE *stream) { OPEN_STREAM(freopen64, mode, stream); }

/* The body of a function that works as well on the skeleton. */
#define IN_SKELETON(name, failure, ...) \
	char place[PATH_MAX];           \
	return locate(&path, place) ? IBFAB_REAL(name)(__VA_ARGS__) : failure

/* The body of a function that gives a file's mode. UCX uses only an adapter whose file is a character device. */
#define STATUS_IN_SKELETON(name, mode, ...)                                        \
	char place[PATH_MAX];                                                      \
	bool is_device = path && starts_with(path, DEVICES);                       \
	int result = locate(&path, place) ? IBFAB_REAL(name)(__VA_ARGS__) : -1;    \
	if (result == 0 && is_device && S_ISREG(status->mode))                     \
		status->mode = S_IFCHR | 0666;                                     \
	return result

IBFAB_EXPORT DIR *opendir(const char *path) { IN_SKELETON(opendir, NULL, path); }
IBFAB_EXPORT int chdir(const char *path) { IN_SKELETON(chdir, -1, path); }
IBFAB_EXPORT int access(const char *path, int mode) { IN_SKELETON(access, -1, path, mode); }
IBFAB_EXPORT int eaccess(const char *path, int mode) { IN_SKELETON(eaccess, -1, path, mode); }
IBFAB_EXPORT int stat(const char *path, struct stat *status) { STATUS_IN_SKELETON(stat, st_mode, path, status); }
IBFAB_EXPORT int stat64(const char *path, struct stat64 *status) { STATUS_IN_SKELETON(stat64, st_mode, path, status); }
IBFAB_EXPORT int lstat(const char *path, struct stat *status) { STATUS_IN_SKELETON(lstat, st_mode, path, status); }
IBFAB_EXPORT int lstat64(const char *path, struct stat64 *status) { STATUS_IN_SKELETON(lstat64, st_mode, path, status); }

IBFAB_EXPORT int faccessat(int dir, const char *path, int mode, int flags)
{
	IN_SKELETON(faccessat, -1, dir, path, mode, flags);
}

IBFAB_EXPORT int fstatat(int dir, const char *path, struct stat *status, int flags)
{
	STATUS_IN_SKELETON(fstatat, st_mode, dir, path, status, flags);
}

IBFAB_EXPORT int fstatat64(int dir, const char *path, struct stat64 *status, int flags)
{
	STATUS_IN_SKELETON(fstatat64, st_mode, dir, path, status, flags);
}

IBFAB_EXPORT int statx(int dir, const char *path, int flags, unsigned mask, struct statx *status)
{
	STATUS_IN_SKELETON(statx, stx_mode, dir, path, flags, mask, status);
}

/* "ls -l" asks for these. */
IBFAB_EXPORT ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
	IN_SKELETON(getxattr, -1, path, name, value, size);
}

IBFAB_EXPORT ssize_t lgetxattr(const char *path, const char *name, void *value, size_t size)
{
	IN_SKELETON(lgetxattr, -1, path, name, value, size);
}

IBFAB_EXPORT ssize_t listxattr(const char *path, char *list, size_t size) { IN_SKELETON(listxattr, -1, path, list, size); }
IBFAB_EXPORT ssize_t llistxattr(const char *path, char *list, size_t size) { IN_SKELETON(llistxattr, -1, path, list, size); }

/* glibc's scandir does not call the opendir above. */
IBFAB_EXPORT int scandir(const char *path, struct dirent ***list, int (*select)(const struct dirent *),
			 int (*compare)(const struct dirent **, const struct dirent **))
{
	IN_SKELETON(scandir, -1, path, list, select, compare);
}

IBFAB_EXPORT int scandir64(const char *path, struct dirent64 ***list, int (*select)(const struct dirent64 *),
			   int (*compare)(const struct dirent64 **, const struct dirent64 **))
{
	IN_SKELETON(scandir64, -1, path, list, select, compare);
}
