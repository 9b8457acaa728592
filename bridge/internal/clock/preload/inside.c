/*
 * What a descriptor leads to. One leads inside if only the simulator and its programs can make it ready. A call on
 * any other blocks for real, while simulated time stands still.
 */
#include "clock.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/sysmacros.h>

/* The device library's fstat shows some sockets as devices, so this asks the kernel. */
bool status_of(int fd, struct stat *status)
{
	return KERNEL(SYS_fstat, fd, status) == 0;
}

int socket_option(int fd, int option)
{
	int value = 0, error = errno;

	KERNEL(SYS_getsockopt, fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
	errno = error;
	return value;
}

/* Only a Unix socket has a peer process. That of a listener is the one that made it listen. */
static pid_t peer_of(int fd)
{
	struct ucred peer = {0};

	KERNEL(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
	return peer.pid;
}

bool is_stream(int fd)
{
	return socket_option(fd, SO_TYPE) == SOCK_STREAM && peer_of(fd) > 0 && peer_of(fd) != simulator;
}

static bool socket_is_inside(int fd)
{
	pid_t peer = peer_of(fd);
	int family = 0;

	if (peer > 0)
		return peer == simulator || ask((struct request){.op = OP_SIMULATED_PID, .id = peer}, NULL).value != peer;
	/* The device library shows another family than the kernel's for a socket of the simulated network. */
	NEXT(getsockopt)(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
	return family != socket_option(fd, SO_DOMAIN);
}

bool is_master(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == makedev(TTYAUX_MAJOR, 2); /* /dev/ptmx */
}

bool is_terminal(const struct stat *status)
{
	return is_master(status) || (S_ISCHR(status->st_mode) && major(status->st_rdev) == UNIX98_PTY_SLAVE_MAJOR);
}

bool leads_inside(int fd, const struct stat *status)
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
	case S_IFCHR:
		return is_terminal(status);
	default:
		return (status->st_mode & S_IFMT) == 0; /* eventfd, epoll, signalfd */
	}
}

bool is_inside(int fd)
{
	struct stat status;

	return status_of(fd, &status) && leads_inside(fd, &status);
}

bool blocks(int fd)
{
	return !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

bool is_ready(int fd, short events)
{
	return poll_now(&(struct pollfd){fd, events, 0}, 1) != 0;
}

bool may_fill_up(int fd)
{
	struct stat status;

	if (!status_of(fd, &status))
		return false;
	bool is_pipe = S_ISFIFO(status.st_mode) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
	return (is_pipe || (S_ISSOCK(status.st_mode) && is_stream(fd))) && blocks(fd) && leads_inside(fd, &status);
}

bool is_own_terminal(int fd)
{
	struct stat status;

	return status_of(fd, &status) && is_terminal(&status) && leads_inside(fd, &status);
}
