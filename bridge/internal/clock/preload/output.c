/* Writes that would block until another simulated program has read. */
#include "clock.h"

#include <limits.h>
#include <sys/sendfile.h>

/* Sends what fits without blocking, and then waits in simulated time for room for the rest. */
EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	catch_up(); /* Otherwise the peer would get the data before the sender's own time. */
	if (flags & MSG_DONTWAIT || !is_stream(fd) || !blocks(fd))
		return note_try(fd, POLLOUT, NEXT(sendmsg)(fd, message, flags));
	for (ssize_t done = 0;;) {
		struct iovec rest = rest_of(message, (size_t)done);
		const struct msghdr *next = done ? &(struct msghdr){.msg_iov = &rest, .msg_iovlen = 1} : message;
		ssize_t sent = NEXT(sendmsg)(fd, next, flags | MSG_DONTWAIT);
		if (sent < 0 && errno == EAGAIN)
			sent = !is_inside(fd) ? NEXT(sendmsg)(fd, next, flags) : await_ready(fd, POLLOUT) ? 0 : -1;
		if (sent < 0)
			return done ? done : -1;
		if (rest_of(message, (size_t)(done += sent)).iov_len == 0)
			return done;
	}
}

static ssize_t send_parts(int fd, const struct iovec *parts, size_t count, int flags)
{
	return sendmsg(fd, &(struct msghdr){.msg_iov = (struct iovec *)parts, .msg_iovlen = count}, flags);
}

/* The device library turns send into this. */
EXPORT ssize_t sendto(int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t to_size)
{
	catch_up();
	if (!is_stream(fd))
		return NEXT(sendto)(fd, data, size, flags, to, to_size);
	return send_parts(fd, &(struct iovec){(void *)data, size}, 1, flags);
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
	catch_up();
	if (is_stream(fd))
		return send_parts(fd, &(struct iovec){(void *)data, size}, 1, 0);
	if (is_own_terminal(fd))
		return write_terminal(fd, data, size);
	if (size == 0 || !may_fill_up(fd))
		return note_try(fd, POLLOUT, NEXT(write)(fd, data, size));
	size_t done = 0;
	while (done < size) {
		size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
		ssize_t written = await_ready(fd, POLLOUT) ? NEXT(write)(fd, (const char *)data + done, piece) : -1;
		if (written < 0)
			return done ? (ssize_t)done : -1;
		done += (size_t)written;
	}
	return (ssize_t)done;
}

EXPORT ssize_t writev(int fd, const struct iovec *parts, int count)
{
	catch_up();
	if (count >= 0 && is_stream(fd))
		return send_parts(fd, parts, (size_t)count, 0);
	if (!may_fill_up(fd) && !is_own_terminal(fd))
		return note_try(fd, POLLOUT, NEXT(writev)(fd, parts, count));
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

/* sendfile may move less than it was asked to, so it moves only what is sure to fit. */
#define SEND_FILE(name)                                                      \
	if (!may_fill_up(out))                                               \
		return NEXT(name)(out, in, offset, size);                    \
	return await_ready(out, POLLOUT) ? NEXT(name)(out, in, offset, size < PIPE_BUF ? size : PIPE_BUF) : -1

EXPORT ssize_t sendfile(int out, int in, off_t *offset, size_t size) { SEND_FILE(sendfile); }
EXPORT ssize_t sendfile64(int out, int in, off64_t *offset, size_t size) { SEND_FILE(sendfile64); }
