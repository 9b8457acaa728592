/* Conversions between the C library's times and simulated time. */
#include "clock.h"

bool valid_time(const struct timespec *t)
{
	return !t || (t->tv_nsec >= 0 && t->tv_nsec < SECOND);
}

nanos to_nanos(const struct timespec *t)
{
	if (!t || t->tv_sec >= NEVER / SECOND)
		return NEVER;
	return t->tv_sec < 0 ? 0 : t->tv_sec * SECOND + t->tv_nsec;
}

nanos from_timeval(const struct timeval *t)
{
	return t ? to_nanos(&(struct timespec){t->tv_sec, t->tv_usec * MICROSECOND}) : NEVER;
}

struct timespec to_timespec(nanos t)
{
	return (struct timespec){t / SECOND, t % SECOND};
}

struct timeval to_timeval(nanos t)
{
	return (struct timeval){t / SECOND, t % SECOND / MICROSECOND};
}

/*
 * A condition variable does not reveal which clock its deadline refers to. But the date and the uptime are decades
 * apart, so the size of a time shows which of them it was read from.
 */
nanos deadline_at(const struct timespec *absolute)
{
	nanos t = to_nanos(absolute);

	return t == NEVER ? NEVER : t - (t >= START_DATE / 2 ? START_DATE : START_UPTIME);
}
