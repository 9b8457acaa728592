/* poll, select and epoll, with their time-outs in simulated time. */
#include "traps.h"

#include <sys/epoll.h>
#include <sys/select.h>

static bool all_outside(const struct pollfd *fds, nfds_t count)
{
	bool any = false;

	for (nfds_t i = 0; i < count; i++) {
		if (fds[i].fd >= 0 && is_inside(fds[i].fd))
			return false;
		any |= fds[i].fd >= 0;
	}
	return any;
}

static int poll_until(struct pollfd *fds, nfds_t count, nanos deadline, const sigset_t *mask)
{
	for (bool waited = false;; waited = true) {
		pthread_testcancel();
		int ready = poll_now(fds, count);
		if (ready > 0)
			idling = (struct idling){0};
		if (ready != 0 || (waited && deadline <= now))
			return ready;
		if (deadline == NEVER && all_outside(fds, count)) {
			pause_quick_checks();
			return NEXT(ppoll)(fds, count, NULL, mask);
		}
		struct wait wait = {.deadline = deadline, .fds = fds, .count = count, .mask = mask, .cancellable = true};
		enum outcome outcome = deadline <= thread_now() ? await_step(wait) : await(&wait);
		if (outcome == INTERRUPTED || outcome == RESTARTED)
			return fail(EINTR);
	}
}

static nanos after_milliseconds(int timeout)
{
	return timeout < 0 ? NEVER : after(timeout * MILLISECOND);
}

/* The header calls fds write-only, and the compiler then takes our reading it for a mistake. */
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	return poll_until(fds, count, after_milliseconds(timeout), NULL);
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	if (!valid_time(timeout))
		return fail(EINVAL);
	return poll_until(fds, count, after(to_nanos(timeout)), mask);
}

#pragma GCC diagnostic pop

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t room)
{
	if (room / sizeof *fds < count)
		abort();
	return poll(fds, count, timeout);
}

EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask, size_t room)
{
	if (room / sizeof *fds < count)
		abort();
	return ppoll(fds, count, timeout, mask);
}

static int select_until(int limit, fd_set *sets[3], nanos deadline, const sigset_t *mask)
{
	static const short asked[] = {POLLIN, POLLOUT, POLLPRI};
	static const short answers[] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
	struct pollfd fds[FD_SETSIZE];
	nfds_t count = 0;
	int ready = 0;

	if (limit < 0)
		return fail(EINVAL);
	for (int fd = 0; fd < limit && fd < FD_SETSIZE; fd++) {
		fds[count] = (struct pollfd){.fd = fd};
		for (int s = 0; s < 3; s++)
			if (sets[s] && FD_ISSET(fd, sets[s]))
				fds[count].events |= asked[s];
		count += fds[count].events != 0;
	}
	if (poll_until(fds, count, deadline, mask) < 0)
		return -1;
	for (nfds_t i = 0; i < count; i++)
		if (fds[i].revents & POLLNVAL)
			return fail(EBADF);
	for (nfds_t i = 0; i < count; i++) {
		for (int s = 0; s < 3; s++) {
			if (!(fds[i].events & asked[s]))
				continue;
			if (fds[i].revents & answers[s])
				ready++;
			else
				FD_CLR(fds[i].fd, sets[s]);
		}
	}
	return ready;
}

EXPORT int select(int limit, fd_set *in, fd_set *out, fd_set *urgent, struct timeval *timeout)
{
	if (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0))
		return fail(EINVAL);
	nanos deadline = after(from_timeval(timeout));
	int ready = select_until(limit, (fd_set *[]){in, out, urgent}, deadline, NULL);
	if (timeout)
		*timeout = to_timeval(left_until(deadline));
	return ready;
}

EXPORT int pselect(int limit, fd_set *in, fd_set *out, fd_set *urgent, const struct timespec *timeout, const sigset_t *mask)
{
	if (!valid_time(timeout))
		return fail(EINVAL);
	return select_until(limit, (fd_set *[]){in, out, urgent}, after(to_nanos(timeout)), mask);
}

static int epoll_until(int fd, struct epoll_event *events, int room, nanos deadline, const sigset_t *mask)
{
	int ready;

	while ((ready = NEXT(epoll_wait)(fd, events, room, 0)) == 0) {
		ready = poll_until(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, deadline, mask);
		if (ready <= 0)
			break;
	}
	return ready;
}

EXPORT int epoll_wait(int fd, struct epoll_event *events, int room, int timeout)
{
	return epoll_until(fd, events, room, after_milliseconds(timeout), NULL);
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int room, int timeout, const sigset_t *mask)
{
	return epoll_until(fd, events, room, after_milliseconds(timeout), mask);
}

EXPORT int epoll_pwait2(int fd, struct epoll_event *events, int room, const struct timespec *timeout, const sigset_t *mask)
{
	return valid_time(timeout) ? epoll_until(fd, events, room, after(to_nanos(timeout)), mask) : fail(EINVAL);
}
