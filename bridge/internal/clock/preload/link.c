/* A process's connection to the simulator, which gives it turns and tells it the time. */
#include "traps.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/un.h>

nanos now;
picos now_exactly;
struct identity identity;
pid_t simulator;
dev_t pipe_device;
bool is_ibfab;

/*
 * This library's descriptors. The simulator holds the other ends of the connection and the kill pipe, and a copy of
 * the watchlist. That is an epoll set, through which it sees the program's descriptors become ready without keeping
 * them open.
 */
enum { CONNECTION, KILL_PIPE, WATCHLIST, OWN_COUNT };
static int own[OWN_COUNT] = {-1, -1, -1};

/* These are kept because a program may clear its environment. The simulator writes the second file beside its socket. */
#define CPUINFO_SUFFIX ".cpuinfo"
static char socket_path[PATH_MAX], cpuinfo_path[PATH_MAX + sizeof CPUINFO_SUFFIX];

static bool has_passed_memory;

static int *watched;
static size_t watched_count, watched_room;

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
static int move_high(int fd)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)(limit.rlim_cur < 1024 ? limit.rlim_cur : 1024) * 7 / 8);
	if (moved < 0)
		give_up("has no descriptor left for the simulated clock");
	KERNEL(SYS_close, fd);
	return moved;
}

struct iovec text_tail(const char *text)
{
	return (struct iovec){(void *)text, text ? strnlen(text, LONGEST_TAIL) : 0};
}

static void send_request(struct request request, struct iovec tail, const int *passed, size_t count)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(2 * sizeof(int))];
	} control = {.room = {0}};
	struct iovec parts[] = {{&request, sizeof request}, tail};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};

	if (count > 0) {
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		memcpy(CMSG_DATA(&control.header), passed, count * sizeof(int));
	}
	if (KERNEL(SYS_sendmsg, own[CONNECTION], &message, MSG_NOSIGNAL) < 0)
		give_up("has lost the simulator");
}

static struct reply receive_reply(struct iovec tail)
{
	struct reply reply;
	struct iovec parts[] = {{&reply, sizeof reply}, tail};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
	long size;

	do
		size = KERNEL(SYS_recvmsg, own[CONNECTION], &message, 0);
	while (size < 0 && errno == EINTR);
	if (size < (long)sizeof reply)
		give_up("has lost the simulator");
	now_exactly = reply.now;
	now = now_exactly / PICOS_PER_NANO;
	return reply;
}

int poll_now(struct pollfd *fds, nfds_t count)
{
	long ready;

	do /* even a poll that does not wait fails if a check for spins comes just then */
		ready = KERNEL(SYS_ppoll, fds, count, &(struct timespec){0}, NULL, 0);
	while (ready < 0 && errno == EINTR);
	return (int)ready;
}

bool watch(int fd, short events)
{
	if (fd < 0)
		return true;
	if (epoll_ctl(own[WATCHLIST], EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = (unsigned short)events}) < 0) {
		if (errno == ENOMEM || errno == ENOSPC)
			give_up("waits on more descriptors than the kernel will watch");
		return errno != EBADF; /* otherwise it is watched already, or is a file, whose state never changes */
	}
	if (watched_count == watched_room && !(watched = realloc(watched, (watched_room += 64) * sizeof *watched)))
		give_up("is out of memory");
	watched[watched_count++] = fd;
	return true;
}

struct reply round_trip(struct request request, struct iovec tail, struct iovec reply_tail)
{
	/* The simulator may not be allowed to open our memory itself, so the first request that needs it passes it. */
	bool passes = !has_passed_memory && (request.op == OP_SPIN || (request.op == OP_IDLE && tail.iov_len > 0));
	int memory = passes ? (int)KERNEL(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC) : -1;

	send_request(request, tail, &memory, memory >= 0);
	if (memory >= 0) {
		KERNEL(SYS_close, memory);
		has_passed_memory = true;
	}
	struct reply reply = receive_reply(reply_tail);
	while (watched_count > 0)
		epoll_ctl(own[WATCHLIST], EPOLL_CTL_DEL, watched[--watched_count], NULL);
	return reply;
}

static void dial(void)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct ucred peer;
	socklen_t size = sizeof peer;

	if (!socket_path[0] && getenv("IBFAB_CLOCK")) {
		snprintf(socket_path, sizeof socket_path, "%s", getenv("IBFAB_CLOCK"));
		strcpy(stpcpy(cpuinfo_path, socket_path), CPUINFO_SUFFIX);
	}
	/* The socket's own path may be too long for an address. */
	int handle = (int)KERNEL(SYS_openat, AT_FDCWD, socket_path, O_PATH | O_CLOEXEC);
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", handle);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (handle < 0 || fd < 0 || KERNEL(SYS_connect, fd, &address, sizeof address) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		give_up("cannot reach the simulated clock");
	KERNEL(SYS_close, handle);
	simulator = peer.pid;
	own[CONNECTION] = move_high(fd);
}

const char *replace_cpuinfo(const char *path)
{
	return HAS_TRAPS && cpuinfo_path[0] && strcmp(path, "/proc/cpuinfo") == 0 ? cpuinfo_path : path;
}

/*
 * Returns the far end of a pipe whose closing makes the kernel kill this process. The simulator keeps that end, so
 * however the simulator ends, no program outlives it.
 */
static int open_kill_pipe(void)
{
	int ends[2];
	struct stat status;

	if (pipe2(ends, O_CLOEXEC) < 0 || fstat(ends[0], &status) < 0)
		give_up("has no descriptor left for the simulated clock");
	pipe_device = status.st_dev;
	int fd = own[KILL_PIPE] = move_high(ends[0]);
	fcntl(fd, F_SETOWN, (int)KERNEL(SYS_getpid));
	fcntl(fd, F_SETSIG, SIGKILL);
	fcntl(fd, F_SETFL, O_ASYNC);
	return ends[1];
}

bool connect_to_simulator(bool new_image)
{
	dial();
	has_passed_memory = false;
	int far_end = open_kill_pipe();
	own[WATCHLIST] = move_high(epoll_create1(EPOLL_CLOEXEC));
	send_request((struct request){.op = OP_HELLO, .flags = new_image ? NEW_IMAGE : 0}, text_tail(ibfab_node()),
		     (int[]){far_end, own[WATCHLIST]}, 2);
	KERNEL(SYS_close, far_end);
	struct reply reply = receive_reply((struct iovec){&identity, sizeof identity});
	is_ibfab = reply.value;
	return reply.signalled;
}

void close_own_descriptors(void)
{
	for (int i = 0; i < OWN_COUNT; i++)
		KERNEL(SYS_close, own[i]);
}

static int *find_own(int fd)
{
	for (int i = 0; i < OWN_COUNT; i++)
		if (fd >= 0 && own[i] == fd)
			return &own[i];
	return NULL;
}

bool is_own_descriptor(int fd)
{
	return find_own(fd) != NULL;
}

int highest_own_descriptor(void)
{
	int highest = -1;

	for (int i = 0; i < OWN_COUNT; i++)
		if (own[i] > highest)
			highest = own[i];
	return highest;
}

void vacate_descriptor(int fd)
{
	int *ours = find_own(fd);

	if (ours)
		*ours = move_high(fd);
}
