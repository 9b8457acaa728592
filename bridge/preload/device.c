/*
 * read, write and ioctl on a device.
 *
 * A device's descriptor is a socket to the simulator, which sends each arriving message down it. So poll, fcntl, dup,
 * fork, close and the death of the process need no help, and no table says which descriptors are devices.
 */
#include "net.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define IB_IOCTL_TYPE 0x1b
#define LOST_PAUSE_MS 100

struct message {
	uint32_t length;
	uint32_t start; /* How much of it a reader gets whose buffer is too short: the header and the first segment. */
	char bytes[IBFAB_ONE_MAD];
};

#define PREFIX offsetof(struct message, bytes)

/* Held while a message is taken from a socket, which may need several calls. Never held while waiting for one. */
static bool taking;

static bool on_simulated_time;

static void release(void)
{
	__atomic_clear(&taking, __ATOMIC_RELEASE);
}

__attribute__((constructor)) static void prepare_devices(void)
{
	pthread_atfork(NULL, NULL, release);
	on_simulated_time = getenv("IBFAB_CLOCK") != NULL;
}

static bool is_device(int fd)
{
	struct sockaddr_un peer = {0};
	socklen_t size = sizeof peer - 1;
	int saved = errno;
	bool connected = syscall(SYS_getpeername, fd, &peer, &size) == 0 && peer.sun_family == AF_UNIX;
	errno = saved;
	const char *name = connected ? strrchr(peer.sun_path, '/') : NULL;
	return name && strcmp(name, IBFAB_SOCKET) == 0;
}

/* peek looks at the start of the next message, and returns 0 or an errno. */
static int peek(int fd, struct message *next)
{
	for (;;) {
		ssize_t seen = syscall(SYS_recvfrom, fd, next, sizeof *next, MSG_PEEK | MSG_DONTWAIT, NULL, NULL);
		if (seen <= 0)
			return seen < 0 && errno == EAGAIN ? EAGAIN : EIO;
		if ((size_t)seen >= PREFIX && (size_t)seen >= PREFIX + next->start)
			return 0;
		/* The socket filled up in the middle of this message. The rest is on its way. */
		struct pollfd ended = {.fd = fd, .events = POLLRDHUP};
		if (syscall(SYS_ppoll, &ended, 1, &(struct timespec){.tv_nsec = 50000}, NULL, 0) > 0)
			return EIO;
	}
}

static ssize_t take(int fd, void *buffer, size_t room)
{
	struct message next;
	int error = peek(fd, &next);
	if (error)
		return ibfab_fail(error);
	if (room < next.start)
		return ibfab_fail(EINVAL);
	memcpy(buffer, next.bytes, next.start);
	if (room < next.length)
		return ibfab_fail(ENOSPC);
	if (!ibfab_receive(fd, &next, PREFIX + next.start) ||
	    !ibfab_receive(fd, (char *)buffer + next.start, next.length - next.start))
		return ibfab_fail(EIO);
	return next.length;
}

/* Without its fabric a daemon such as OpenSM would stay for ever, and fill its log with the errors of reading. */
ssize_t ibfab_lose_device(void)
{
	static const char notice[] = "ibfab: the fabric has stopped or disconnected this program\n";
	static bool lost;
	if (!__atomic_test_and_set(&lost, __ATOMIC_RELAXED)) {
		syscall(SYS_write, STDERR_FILENO, notice, sizeof notice - 1);
		syscall(SYS_kill, syscall(SYS_getpid), SIGTERM);
	}
	poll(NULL, 0, LOST_PAUSE_MS);
	return ibfab_fail(EIO);
}

static ssize_t read_device(int fd, void *buffer, size_t room)
{
	for (;;) {
		while (__atomic_test_and_set(&taking, __ATOMIC_ACQUIRE))
			syscall(SYS_sched_yield);
		ssize_t length = take(fd, buffer, room);
		release();
		if (length < 0 && errno == EIO)
			return ibfab_lose_device();
		/* The simulator refills the socket as it empties. Waiting for that makes the next poll's result repeatable. */
		if (length > 0 && on_simulated_time)
			ibfab_sync(fd);
		if (length >= 0 || errno != EAGAIN || syscall(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK)
			return length;
		if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) < 0)
			return -1;
	}
}

IBFAB_EXPORT ssize_t read(int fd, void *buffer, size_t room)
{
	return is_device(fd) ? read_device(fd, buffer, room) : net_read(fd, buffer, room);
}

IBFAB_EXPORT ssize_t __read_chk(int fd, void *buffer, size_t room, size_t buffer_size)
{
	if (room > buffer_size)
		return IBFAB_REAL(__read_chk)(fd, buffer, room, buffer_size); /* It reports the overflow and aborts. */
	return read(fd, buffer, room);
}

/* write_with_pipe repeats a command with a new pipe. The simulator keeps one end, and its reply gives the program the other. */
static int write_with_pipe(uint64_t inode, const void *buffer, size_t length)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return errno;
	struct iovec request[] = {{&inode, sizeof inode}, {&ends[0], sizeof ends[0]}, {(void *)buffer, length}};
	int fd = ibfab_connect(SOCK_STREAM);
	int error = fd < 0 ? errno : ibfab_call_on(fd, IBFAB_WRITE_WITH_PIPE, request, 3, &(struct ibfab_passed){1, {ends[1]}}, NULL, NULL);
	syscall(SYS_close, fd);
	syscall(SYS_close, ends[1]);
	if (error)
		syscall(SYS_close, ends[0]);
	return error;
}

IBFAB_EXPORT ssize_t write(int fd, const void *buffer, size_t length)
{
	fd = ibfab_socket_behind(fd);
	if (!is_device(fd))
		return net_write(fd, buffer, length);
	if (ibfab_clock_catch_up)
		ibfab_clock_catch_up();
	uint64_t inode = ibfab_inode(fd);
	if (ibfab_write_with_pass(fd, inode, buffer, length))
		return length;
	struct iovec request[] = {{&inode, sizeof inode}, {(void *)buffer, length}};
	int error;
	while ((error = ibfab_write_with_events(fd, request)) >= IBFAB_PAUSE)
		nanosleep(&(struct timespec){.tv_nsec = error - IBFAB_PAUSE}, NULL);
	if (error == IBFAB_NEEDS_PIPE)
		error = write_with_pipe(inode, buffer, length);
	return error ? ibfab_fail(error) : (ssize_t)length;
}

IBFAB_EXPORT int ioctl(int fd, unsigned long number, ...)
{
	va_list rest;
	va_start(rest, number);
	void *argument = va_arg(rest, void *);
	va_end(rest);
	if (_IOC_TYPE(number) != IB_IOCTL_TYPE || !is_device(fd))
		return net_ioctl(fd, number, argument);

	uint64_t inode = ibfab_inode(fd);
	uint32_t command = _IOC_NR(number);
	size_t size = _IOC_SIZE(number);
	if (size > 0 && !argument)
		return ibfab_fail(EFAULT);
	struct iovec request[] = {{&inode, sizeof inode}, {&command, sizeof command}, {argument, size}};
	int error = ibfab_call_device(IBFAB_IOCTL, request, 3, argument, &size);
	return error ? ibfab_fail(error) : 0;
}
