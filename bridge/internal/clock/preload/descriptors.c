/* Daemons and process launchers close or reuse descriptors that they did not open. This library's must survive that. */
#include "clock.h"

#include <limits.h>

EXPORT int close(int fd)
{
	return is_own_descriptor(fd) ? fail(EBADF) : NEXT(close)(fd);
}

EXPORT int dup2(int from, int to)
{
	vacate_descriptor(to);
	return NEXT(dup2)(from, to);
}

EXPORT int dup3(int from, int to, int flags)
{
	vacate_descriptor(to);
	return NEXT(dup3)(from, to, flags);
}

#if __GLIBC_PREREQ(2, 34)
/* Closes a range one descriptor at a time until it is past all of ours, and returns the first that it has not reached. */
static unsigned close_among_own(unsigned first, unsigned last)
{
	join_clock();
	for (unsigned highest = (unsigned)highest_own_descriptor(); first <= last && first <= highest; first++)
		close((int)first);
	return first;
}

EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	if (flags == 0 && first <= last && (first = close_among_own(first, last)) > last)
		return 0;
	return NEXT(close_range)(first, last, flags);
}

EXPORT void closefrom(int first)
{
	NEXT(closefrom)((int)close_among_own(first < 0 ? 0 : (unsigned)first, INT_MAX));
}
#endif
