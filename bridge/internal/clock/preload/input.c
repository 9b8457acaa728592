/* Reads that would block until another simulated program has written. */
#include "clock.h"

#include <fcntl.h>

/* The device library turns __read_chk into this. */
EXPORT ssize_t read(int fd, void *buffer, size_t size)
{
	switch (size ? await_input(fd) : READY) {
	case SIGNALLED:
		return -1;
	case RANDOM:
		fill_random(buffer, size);
		return (ssize_t)size;
	default:
		return note_try(fd, POLLIN, read_rest_of_terminal(fd, buffer, size, NEXT(read)(fd, buffer, size)));
	}
}

EXPORT ssize_t readv(int fd, const struct iovec *parts, int count)
{
	return await_input(fd) == SIGNALLED ? -1 : note_try(fd, POLLIN, NEXT(readv)(fd, parts, count));
}

/* grep drains its input with this. */
EXPORT ssize_t splice(int in, off64_t *in_offset, int out, off64_t *out_offset, size_t size, unsigned flags)
{
	if (!(flags & SPLICE_F_NONBLOCK) && (await_input(in) == SIGNALLED || (may_fill_up(out) && !await_ready(out, POLLOUT))))
		return -1;
	return NEXT(splice)(in, in_offset, out, out_offset, size, flags);
}

/* Waits until a blocking socket that leads inside has input, or a connection to accept. */
static bool await_message(int fd, int flags)
{
	return flags & (MSG_DONTWAIT | MSG_OOB) || !blocks(fd) || is_ready(fd, POLLIN) || !is_inside(fd) || await_ready(fd, POLLIN);
}

/* The device library turns accept into this. */
EXPORT int accept4(int fd, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
	bool listens = socket_option(fd, SO_ACCEPTCONN);

	return !listens || await_message(fd, 0) ? (int)note_try(fd, POLLIN, NEXT(accept4)(fd, address, size, flags)) : -1;
}

/* Reports whether MSG_WAITALL could keep a call in the kernel until another simulated program has run. */
static bool waits_for_all(int fd, int flags)
{
	return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL && is_stream(fd) && blocks(fd) && is_inside(fd);
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	if (!await_message(fd, flags))
		return -1;
	if (!waits_for_all(fd, flags))
		return note_try(fd, POLLIN, NEXT(recvmsg)(fd, message, flags & MSG_PEEK ? flags & ~MSG_WAITALL : flags));
	ssize_t done = NEXT(recvmsg)(fd, message, flags & ~MSG_WAITALL), more = done;
	for (struct iovec rest; more > 0 && (rest = rest_of(message, (size_t)done)).iov_len > 0 && await_ready(fd, POLLIN);)
		if ((more = NEXT(recv)(fd, rest.iov_base, rest.iov_len, 0)) > 0)
			done += more;
	return done;
}

EXPORT ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *from_size)
{
	struct msghdr message = {.msg_iov = &(struct iovec){buffer, size}, .msg_iovlen = 1};
	bool names = from.__sockaddr__ && from_size;

	if (names) {
		message.msg_name = from.__sockaddr__;
		message.msg_namelen = *from_size;
	}
	ssize_t received = recvmsg(fd, &message, flags);
	if (names && received >= 0)
		*from_size = message.msg_namelen;
	return received;
}

EXPORT ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
	return recvfrom(fd, buffer, size, flags, NULL, NULL);
}

EXPORT ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags)
{
	if (size > room)
		abort();
	return recv(fd, buffer, size, flags);
}

EXPORT ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags, __SOCKADDR_ARG from, socklen_t *from_size)
{
	if (size > room)
		abort();
	return recvfrom(fd, buffer, size, flags, from, from_size);
}
