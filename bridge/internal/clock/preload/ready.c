/* Waiting, in simulated time, until a descriptor can be read or written. The kernel still carries the data. */
#include "clock.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

/* A socket may have a time-out for each direction. */
static nanos deadline_of(int fd, short events)
{
	struct timeval limit = {0};
	int error = errno;

	KERNEL(SYS_getsockopt, fd, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, &(socklen_t){sizeof limit});
	errno = error;
	nanos delay = from_timeval(&limit);
	return delay == 0 ? NEVER : after(delay);
}

bool await_ready(int fd, short events)
{
	if (is_ready(fd, events))
		return true;
	struct wait wait = {.deadline = deadline_of(fd, events), .fds = &(struct pollfd){fd, events, 0}, .count = 1, .cancellable = true};
	for (;;) {
		pthread_testcancel();
		enum outcome outcome = await(&wait);
		/* Linux restarts no call on a socket that has a time-out. */
		if (outcome == INTERRUPTED || (outcome == RESTARTED && wait.deadline != NEVER)) {
			errno = EINTR;
			return false;
		}
		if (is_ready(fd, events))
			return true;
		if (outcome == TIMED_OUT) {
			errno = EAGAIN;
			return false;
		}
	}
}

enum source await_input(int fd)
{
	struct stat status;

	if (!status_of(fd, &status) || S_ISREG(status.st_mode))
		return READY;
	if (S_ISCHR(status.st_mode) && !is_terminal(&status)) /* /dev/random and /dev/urandom */
		return status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9) ? RANDOM : READY;
	int flags = fcntl(fd, F_GETFL);
	if (flags & O_NONBLOCK || (flags & O_ACCMODE) == O_WRONLY || !leads_inside(fd, &status))
		return READY;
	return await_ready(fd, POLLIN) ? READY : SIGNALLED;
}

ssize_t note_try(int fd, short events, ssize_t result)
{
	if (result >= 0 || errno != EAGAIN)
		return result;
	if (note_failed_try()) {
		idling.readings = 0;
		/* A device may refuse a command although it can be written to. Waiting for that would take no time. */
		struct wait step = {.fds = &(struct pollfd){fd, events, 0}, .count = !is_ready(fd, events)};
		if (is_inside(fd) && await_step(step) == WOKEN)
			idling = (struct idling){0};
	}
	return fail(EAGAIN);
}

struct iovec rest_of(const struct msghdr *message, size_t done)
{
	for (size_t i = 0; i < message->msg_iovlen; done -= message->msg_iov[i++].iov_len)
		if (done < message->msg_iov[i].iov_len)
			return (struct iovec){(char *)message->msg_iov[i].iov_base + done, message->msg_iov[i].iov_len - done};
	return (struct iovec){0};
}
