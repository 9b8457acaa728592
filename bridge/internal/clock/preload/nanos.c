/* Conversions between the C library's times and simulated time. */
#include "clock.h"

bool valid_time(const struct timespec *t)
{
	return t->tv_nsec >= 0 && t->tv_nsec < SECOND;
}

nanos to_nanos(const struct timespec *t)
{
	if (t->tv_sec < 0)
		return 0;
	return t->tv_sec >= NEVER / SECOND ? NEVER : t->tv_sec * SECOND + t->tv_nsec;
}

struct timespec to_timespec(nanos t)
{
	return (struct timespec){t / SECOND, t % SECOND};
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
