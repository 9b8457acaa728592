/*
 * Reads and writes that would block. The kernel still carries the data: a thread only waits, in simulated time,
 * until its descriptor is ready. One that leads outside the simulation blocks for real, while time stands still.
 */
#include "clock.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

static bool socket_is_inside(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof peer;

	/* Only a Unix socket has a peer process. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.pid <= 0)
		return false;
	return peer.pid == simulator || ask((struct request){.op = OP_SIMULATED_PID, .id = peer.pid}, NULL).value != peer.pid;
}

static bool leads_inside(int fd, const struct stat *status)
{
	join_clock();
	for (int i = 0; i < 3; i++)
		if (identity.outside[i] == status->st_ino)
			return false;
	switch (status->st_mode & S_IFMT) {
	case S_IFIFO:
		return status->st_dev == pipe_device; /* anybody can open one that has a name */
	case S_IFSOCK:
		return socket_is_inside(fd);
	default:
		return (status->st_mode & S_IFMT) == 0; /* eventfd, epoll, signalfd */
	}
}

/* Reports whether only the simulator and its programs can make a descriptor ready. */
bool is_inside(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && leads_inside(fd, &status);
}

static bool blocks(int fd)
{
	return !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

static bool is_ready(struct pollfd *watched)
{
	return KERNEL(SYS_ppoll, watched, 1, &(struct timespec){0}, NULL, 0) != 0;
}

/* Returns false, with errno set, if a signal ends the call. */
static bool await_ready(int fd, short events)
{
	struct pollfd watched = {fd, events, 0};

	while (!is_ready(&watched)) {
		pthread_testcancel();
		if (await(&(struct wait){.deadline = NEVER, .fds = &watched, .count = 1, .cancellable = true}) == INTERRUPTED) {
			errno = EINTR;
			return false;
		}
	}
	return true;
}

enum source await_input(int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || S_ISREG(status.st_mode))
		return READY;
	if (S_ISCHR(status.st_mode)) /* /dev/random and /dev/urandom */
		return status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9) ? RANDOM : READY;
	int flags = fcntl(fd, F_GETFL);
	if (flags & O_NONBLOCK || (flags & O_ACCMODE) == O_WRONLY || !leads_inside(fd, &status))
		return READY;
	return await_ready(fd, POLLIN) ? READY : SIGNALLED;
}

/* Reports whether a write could block on a pipe that another simulated program must empty. */
bool may_fill_up(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) && leads_inside(fd, &status) &&
	       (fcntl(fd, F_GETFL) & (O_NONBLOCK | O_ACCMODE)) == O_WRONLY;
}

/* After this a pipe takes PIPE_BUF bytes without blocking. */
bool await_room(int fd)
{
	return await_ready(fd, POLLOUT);
}

EXPORT ssize_t read(int fd, void *buffer, size_t size)
{
	switch (size ? await_input(fd) : READY) {
	case SIGNALLED:
		return -1;
	case RANDOM:
		fill_random(buffer, size);
		return (ssize_t)size;
	default:
		return NEXT(read)(fd, buffer, size);
	}
}

EXPORT ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
	if (size > room)
		abort();
	return read(fd, buffer, size);
}

EXPORT ssize_t readv(int fd, const struct iovec *parts, int count)
{
	return await_input(fd) == SIGNALLED ? -1 : NEXT(readv)(fd, parts, count);
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
	if (size == 0 || !may_fill_up(fd))
		return NEXT(write)(fd, data, size);
	size_t done = 0;
	while (done < size) {
		size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
		ssize_t written = await_room(fd) ? NEXT(write)(fd, (const char *)data + done, piece) : -1;
		if (written < 0)
			return done ? (ssize_t)done : -1;
		done += (size_t)written;
	}
	return (ssize_t)done;
}

EXPORT ssize_t writev(int fd, const struct iovec *parts, int count)
{
	if (!may_fill_up(fd))
		return NEXT(writev)(fd, parts, count);
	ssize_t done = 0;
	for (int i = 0; i < count; i++) {
		ssize_t written = write(fd, parts[i].iov_base, parts[i].iov_len);
		if (written < 0)
			return done ? done : -1;
		done += written;
		if ((size_t)written < parts[i].iov_len)
			break;
	}
	return done;
}

/* grep drains its input with this. */
EXPORT ssize_t splice(int in, off64_t *in_offset, int out, off64_t *out_offset, size_t size, unsigned flags)
{
	if (!(flags & SPLICE_F_NONBLOCK) && (await_input(in) == SIGNALLED || (may_fill_up(out) && !await_room(out))))
		return -1;
	return NEXT(splice)(in, in_offset, out, out_offset, size, flags);
}

static bool await_message(int fd, int flags)
{
	return flags & MSG_DONTWAIT || !blocks(fd) || !is_inside(fd) || await_ready(fd, POLLIN);
}

EXPORT ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
	return await_message(fd, flags) ? NEXT(recv)(fd, buffer, size, flags) : -1;
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	return await_message(fd, flags) ? NEXT(recvmsg)(fd, message, flags) : -1;
}
