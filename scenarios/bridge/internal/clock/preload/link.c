/* A process's connection to the simulator, which gives it turns and tells it the time. */
#include "clock.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

nanos now;
struct identity identity;
pid_t simulator;
dev_t pipe_device;

static int line = -1;
static int lifeline = -1; /* a pipe whose other end the simulator holds */

void give_up(const char *reason)
{
	char text[512];
	int size = snprintf(text, sizeof text, "ibfab: %.200s %s\n", program_invocation_short_name, reason);

	KERNEL(SYS_write, STDERR_FILENO, text, (size_t)size);
	KERNEL(SYS_kill, KERNEL(SYS_getpid), SIGKILL);
	abort();
}

/* SplitMix64. The scheduler and the program's sources of randomness share the stream. */
uint64_t draw(void)
{
	uint64_t z = identity.seed += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

/* Moves a descriptor to a number that programs are unlikely to use. */
static int tuck_away(int fd)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)(limit.rlim_cur < 1024 ? limit.rlim_cur : 1024) * 7 / 8);
	if (moved < 0)
		give_up("has no descriptor left for the simulated clock");
	KERNEL(SYS_close, fd);
	return moved;
}

static bool send_request(struct request request, const void *tail, size_t size, const int *fds, size_t count)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(MAX_WATCHED * sizeof(int))];
	} control;
	struct iovec parts[] = {{&request, sizeof request}, {(void *)tail, size}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};

	if (count > 0) {
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
		memset(&control, 0, message.msg_controllen);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
	}
	return KERNEL(SYS_sendmsg, line, &message, MSG_NOSIGNAL) >= 0;
}

static struct reply receive_reply(void)
{
	struct reply reply;
	struct iovec parts[] = {{&reply, sizeof reply}, {&identity, sizeof identity}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
	long size;

	do
		size = KERNEL(SYS_recvmsg, line, &message, 0);
	while (size < 0 && errno == EINTR);
	if (size < (long)sizeof reply)
		give_up("has lost the simulator");
	now = reply.now;
	if (reply.signalled)
		route_signals();
	return reply;
}

struct reply exchange(struct request request, const void *tail, size_t size, const int *fds, size_t count)
{
	int error = errno;
	struct reply reply = {.now = now};

	if (send_request(request, tail, size, fds, count))
		reply = receive_reply();
	else if (errno != EBADF || fcntl(line, F_GETFD) < 0) /* else a thread polls what another has closed */
		give_up("has lost the simulator");
	errno = error;
	return reply;
}

struct reply ask(struct request request, const char *text)
{
	sigset_t before;

	join_clock();
	hold_signals(&before);
	struct reply reply = exchange(request, text, text ? strlen(text) : 0, NULL, 0);
	release_signals(&before);
	return reply;
}

static void dial(void)
{
	static char path[PATH_MAX]; /* for forks after the program has cleared its environment */
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct ucred peer;
	socklen_t size = sizeof peer;

	if (!path[0] && getenv("IBFAB_CLOCK"))
		snprintf(path, sizeof path, "%s", getenv("IBFAB_CLOCK"));
	/* The socket's own path may be too long for an address. */
	int handle = (int)KERNEL(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", handle);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (handle < 0 || fd < 0 || KERNEL(SYS_connect, fd, &address, sizeof address) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		give_up("cannot reach the simulated clock");
	KERNEL(SYS_close, handle);
	simulator = peer.pid;
	line = tuck_away(fd);
}

/* Has the kernel kill this process once the returned descriptor is closed, as it is however the simulator ends. */
static int tie_lifeline(void)
{
	int ends[2];
	struct stat status;

	if (pipe2(ends, O_CLOEXEC) < 0 || fstat(ends[0], &status) < 0)
		give_up("has no descriptor left for the simulated clock");
	pipe_device = status.st_dev;
	lifeline = tuck_away(ends[0]);
	fcntl(lifeline, F_SETOWN, (int)KERNEL(SYS_getpid));
	fcntl(lifeline, F_SETSIG, SIGKILL);
	fcntl(lifeline, F_SETFL, O_ASYNC);
	return ends[1];
}

static const char *node_selector(void)
{
	static const char *const variables[] = {"IBFAB_NODE", "SIM_HOST", "IBFAB_DEFAULT_NODE"};

	for (int i = 0; i < 3; i++) {
		const char *value = getenv(variables[i]);
		if (value && value[0])
			return value;
	}
	return "";
}

/* Returns at the process's first turn. */
static void introduce(bool fresh)
{
	int error = errno;
	const char *node = node_selector();
	sigset_t before;

	hold_signals(&before);
	dial();
	int far_end = tie_lifeline();
	struct request hello = {.op = OP_HELLO, .id = (int32_t)KERNEL(SYS_getppid), .flag = fresh};
	if (!send_request(hello, node, strnlen(node, PATH_MAX), &far_end, 1))
		give_up("cannot reach the simulated clock");
	KERNEL(SYS_close, far_end);
	receive_reply();
	release_signals(&before);
	errno = error;
}

static void introduce_child(void)
{
	KERNEL(SYS_close, line);
	KERNEL(SYS_close, lifeline);
	forget_other_threads();
	introduce(false);
}

__attribute__((constructor)) void join_clock(void)
{
	static bool joined;

	if (joined)
		return;
	joined = true;
	remember_environment();
	start_scheduler();
	hook_stdio();
	pthread_atfork(NULL, NULL, introduce_child);
	introduce(true);
	choose_buffering();
}

/* Daemons and process launchers close or reuse descriptors that they did not open. Ours must outlast that. */

EXPORT int close(int fd)
{
	return fd == line || fd == lifeline ? fail(EBADF) : NEXT(close)(fd);
}

static void vacate(int fd)
{
	if (fd < 0)
		return;
	if (fd == line)
		line = tuck_away(line);
	else if (fd == lifeline)
		lifeline = tuck_away(lifeline);
}

EXPORT int dup2(int from, int to)
{
	vacate(to);
	return NEXT(dup2)(from, to);
}

EXPORT int dup3(int from, int to, int flags)
{
	vacate(to);
	return NEXT(dup3)(from, to, flags);
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	join_clock();
	const int ours[] = {line < lifeline ? line : lifeline, line < lifeline ? lifeline : line};

	if (first > last)
		return fail(EINVAL);
	for (int i = 0; i < 2; i++) {
		unsigned kept = (unsigned)ours[i];
		if (kept < first || kept > last)
			continue;
		if (kept > first && NEXT(close_range)(first, kept - 1, flags) < 0)
			return -1;
		first = kept + 1;
	}
	return first > last ? 0 : NEXT(close_range)(first, last, flags);
}

EXPORT void closefrom(int first)
{
	join_clock();
	for (; first <= line || first <= lifeline; first++)
		close(first);
	NEXT(closefrom)(first);
}
#endif
