/* Connections to the simulator, and the exchange of one request for one reply. */
#include "bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* A thread's connection keeps clear of the numbers that shells and daemons assign by hand. */
#define LOWEST_CONNECTION 32

struct frame {
	uint32_t code; /* The operation of a request, or the errno of a reply. */
	uint32_t length;
};

static IBFAB_THREAD_LOCAL struct {
	int fd;
	uint64_t inode; /* 0 while there is none. The program may close fd, and get its number for another file. */
	long pid;       /* A forked child must not share its parent's. */
	bool busy;      /* A signal handler must not break into a call. */
} own;

static pthread_key_t thread_end;

int ibfab_fail(int error)
{
	errno = error;
	return -1;
}

void ibfab_explain(const void *text, size_t size)
{
	static bool explained;
	int saved = errno;
	if (size > 0 && !__atomic_test_and_set(&explained, __ATOMIC_RELAXED))
		syscall(SYS_write, STDERR_FILENO, text, size);
	errno = saved;
}

uint64_t ibfab_inode(int fd)
{
	struct statx status;
	bool known = syscall(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO, &status) == 0;
	return known && S_ISSOCK(status.stx_mode) ? status.stx_ino : 0;
}

/* connect_in names the socket through a descriptor of its folder if the whole path is too long for an address. */
static bool connect_in(int fd, const char *dir, const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int handle = -1;
	if (snprintf(address.sun_path, sizeof address.sun_path, "%s%s", dir, name) >= (int)sizeof address.sun_path) {
		handle = syscall(SYS_openat, AT_FDCWD, dir, O_PATH | O_CLOEXEC);
		snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s", handle, name);
	}
	long result;
	do
		result = syscall(SYS_connect, fd, &address, sizeof address);
	while (result < 0 && errno == EINTR);
	if (handle >= 0)
		syscall(SYS_close, handle);
	return result == 0;
}

int ibfab_connect(int type)
{
	const char *dir = ibfab_folder();
	if (!dir[0])
		return ibfab_fail(ENODEV);
	int fd = syscall(SYS_socket, AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect_in(fd, dir, type == SOCK_STREAM ? IBFAB_SOCKET : IBFAB_ATTRIBUTE_SOCKET))
		return fd;
	syscall(SYS_close, fd);
	return ibfab_fail(ENODEV);
}

/* may_retry waits for a socket on which a transfer has just failed, if that is worth it. */
static bool may_retry(int fd, short events)
{
	if (errno != EAGAIN)
		return errno == EINTR;
	struct pollfd wanted = {.fd = fd, .events = events};
	syscall(SYS_ppoll, &wanted, 1, NULL, NULL, 0);
	return true;
}

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof((struct ibfab_passed){0}).fds)];
};

static void attach(struct msghdr *message, union rights *rights, const struct ibfab_passed *passed)
{
	size_t size = passed->count * sizeof(int);
	memset(rights, 0, sizeof *rights);
	rights->header = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(&rights->header), passed->fds, size);
	message->msg_control = rights;
	message->msg_controllen = CMSG_SPACE(size);
}

/* transfer sends or receives at least `least` bytes of the parts, which it uses up. It returns how many, or -1. */
static ssize_t transfer(int fd, short direction, struct iovec *parts, int count, size_t least, const struct ibfab_passed *passed)
{
	size_t total = 0;
	while (total < least) {
		struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
		union rights rights;
		if (total == 0 && passed && passed->count > 0)
			attach(&message, &rights, passed);
		ssize_t moved = direction == POLLOUT ? syscall(SYS_sendmsg, fd, &message, MSG_NOSIGNAL)
						     : syscall(SYS_recvmsg, fd, &message, 0);
		if (moved < 0 && may_retry(fd, direction))
			continue;
		if (moved <= 0)
			return -1;
		total += moved;
		for (; count > 0 && (size_t)moved >= parts->iov_len; parts++, count--)
			moved -= parts->iov_len;
		if (count > 0)
			*parts = (struct iovec){(char *)parts->iov_base + moved, parts->iov_len - moved};
	}
	return total;
}

bool ibfab_receive(int fd, void *buffer, size_t size)
{
	if (buffer)
		return transfer(fd, POLLIN, &(struct iovec){buffer, size}, 1, size, NULL) >= 0;
	char skipped[256];
	for (; size > sizeof skipped; size -= sizeof skipped)
		if (!ibfab_receive(fd, skipped, sizeof skipped))
			return false;
	return ibfab_receive(fd, skipped, size);
}

/* exchange returns the reply's errno, or -1 if the connection is of no more use. */
static int exchange(int fd, uint32_t op, const struct iovec *request, int count, const struct ibfab_passed *passed, void *reply,
		    size_t *reply_size)
{
	struct frame frame = {.code = op};
	struct iovec parts[1 + IBFAB_MAX_PARTS] = {{&frame, sizeof frame}};
	size_t room = reply_size ? *reply_size : 0;
	if (reply_size)
		*reply_size = 0;
	for (int i = 0; i < count; i++) {
		if (request[i].iov_len > IBFAB_MAX_REQUEST - frame.length)
			return ENOMEM;
		frame.length += request[i].iov_len;
		parts[1 + i] = request[i];
	}
	if (transfer(fd, POLLOUT, parts, 1 + count, sizeof frame + frame.length, passed) < 0)
		return -1;

	/* The body is asked for with the header, since a SOCK_SEQPACKET would drop the part of a reply that is left unread. */
	ssize_t received = transfer(fd, POLLIN, (struct iovec[]){{&frame, sizeof frame}, {reply, room}}, 2, sizeof frame, NULL);
	size_t kept = frame.length < room ? frame.length : room, stored = received - sizeof frame;
	if (received < 0 || stored > kept || (stored < kept && !ibfab_receive(fd, (char *)reply + stored, kept - stored)) ||
	    !ibfab_receive(fd, NULL, frame.length - kept))
		return -1;
	if (reply_size)
		*reply_size = kept;
	return frame.code;
}

int ibfab_call_on(int fd, uint32_t op, const struct iovec *request, int parts, const struct ibfab_passed *passed, void *reply,
		  size_t *reply_size)
{
	int saved = errno, result = exchange(fd, op, request, parts, passed, reply, reply_size);
	errno = saved;
	return result < 0 ? EIO : result;
}

static void close_own(void *unused)
{
	(void)unused;
	if (own.inode && ibfab_inode(own.fd) == own.inode)
		syscall(SYS_close, own.fd);
	own.inode = 0;
}

/* The simulator may know why a program that has used it fails. */
static void explain_failure(int status, void *unused)
{
	(void)unused;
	char text[512];
	size_t size = sizeof text;
	if (status != 0 && own.inode && ibfab_call(IBFAB_FAILING, NULL, 0, text, &size) == 0)
		ibfab_explain(text, size);
}

__attribute__((constructor(101))) static void prepare_calls(void)
{
	pthread_key_create(&thread_end, close_own);
	on_exit(explain_failure, NULL);
}

static int own_connection(void)
{
	long pid = syscall(SYS_getpid);
	if (own.inode && own.pid == pid && ibfab_inode(own.fd) == own.inode)
		return own.fd;
	close_own(NULL);
	int fd = ibfab_connect(SOCK_STREAM);
	if (fd < 0)
		return -1;
	int moved = syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, LOWEST_CONNECTION);
	if (moved >= 0) {
		syscall(SYS_close, fd);
		fd = moved;
	}
	own.fd = fd;
	own.inode = ibfab_inode(fd);
	own.pid = pid;
	if (syscall(SYS_gettid) != getpid()) /* Under the virtual clock both are simulated. */
		pthread_setspecific(thread_end, &own);
	return fd;
}

int ibfab_call(uint32_t op, const struct iovec *request, int parts, void *reply, size_t *reply_size)
{
	int saved = errno, result;
	bool nested = own.busy;
	own.busy = true;
	int fd = nested ? ibfab_connect(SOCK_STREAM) : own_connection();
	if (fd < 0) {
		result = errno;
		if (reply_size)
			*reply_size = 0;
	} else {
		result = exchange(fd, op, request, parts, NULL, reply, reply_size);
		if (nested)
			syscall(SYS_close, fd);
		else if (result < 0)
			close_own(NULL);
	}
	own.busy = nested;
	errno = saved;
	return result < 0 ? EIO : result;
}

void ibfab_sync(int fd)
{
	uint64_t inode = ibfab_inode(fd);
	ibfab_call(IBFAB_SYNC, &(struct iovec){&inode, sizeof inode}, 1, NULL, NULL);
}
