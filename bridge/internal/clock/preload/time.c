/* Clocks, sleeps and timers. Time stands still while a program computes. */
#include "clock.h"

#include <sched.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>

#define MAX_TIMERS 32

static nanos reading(clockid_t clock)
{
	join_clock();
	note_clock_reading();
	switch (clock) {
	case CLOCK_REALTIME:
	case CLOCK_REALTIME_COARSE:
	case CLOCK_REALTIME_ALARM:
	case CLOCK_TAI:
		return START_DATE + thread_now();
	case CLOCK_MONOTONIC:
	case CLOCK_MONOTONIC_COARSE:
	case CLOCK_MONOTONIC_RAW:
	case CLOCK_BOOTTIME:
	case CLOCK_BOOTTIME_ALARM:
		return START_UPTIME + thread_now();
	default: /* processor time */
		return 0;
	}
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *t)
{
	*t = to_timespec(reading(clock));
	return 0;
}

EXPORT int timespec_get(struct timespec *t, int base)
{
	*t = to_timespec(reading(CLOCK_REALTIME));
	return base == TIME_UTC ? base : 0;
}

EXPORT int gettimeofday(struct timeval *t, void *zone)
{
	struct timeval *volatile wanted = t; /* Linux allows NULL, although the header does not */

	if (wanted)
		*wanted = to_timeval(reading(CLOCK_REALTIME));
	if (zone)
		memset(zone, 0, sizeof(struct timezone));
	return 0;
}

EXPORT time_t time(time_t *t)
{
	time_t seconds = reading(CLOCK_REALTIME) / SECOND;

	return t ? (*t = seconds) : seconds;
}

EXPORT clock_t clock(void)
{
	return 0;
}

EXPORT clock_t times(struct tms *used)
{
	if (used)
		*used = (struct tms){0};
	return reading(CLOCK_MONOTONIC) / (SECOND / sysconf(_SC_CLK_TCK));
}

/* Returns false if a signal's handler cuts the sleep short. */
static bool sleep_until(nanos deadline)
{
	enum outcome outcome;

	do {
		pthread_testcancel();
		outcome = await(&(struct wait){.deadline = deadline, .cancellable = true});
	} while (outcome == WOKEN);
	return outcome == TIMED_OUT;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
	(void)clock;
	if (!time)
		return EFAULT;
	if (!valid_time(time) || time->tv_sec < 0)
		return EINVAL;
	nanos deadline = flags & TIMER_ABSTIME ? deadline_at(time) : after(to_nanos(time));
	if (sleep_until(deadline))
		return 0;
	if (left && !(flags & TIMER_ABSTIME))
		*left = to_timespec(left_until(deadline));
	return EINTR;
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *left)
{
	int error = clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);

	return error ? fail(error) : 0;
}

EXPORT int usleep(useconds_t time)
{
	return sleep_until(after(time * MICROSECOND)) ? 0 : fail(EINTR);
}

EXPORT unsigned sleep(unsigned time)
{
	nanos deadline = after(time * SECOND);

	sleep_until(deadline);
	return (unsigned)(left_until(deadline) / SECOND);
}

EXPORT int sched_yield(void)
{
	await_step((struct wait){0});
	return 0;
}

/* The simulator keeps the timers, since an alarm outlasts exec. Number 0 is the alarm; a time of 0 stops a timer. */
static struct reply set_timer(int id, int signal, nanos delay, nanos interval)
{
	return ask((struct request){.op = OP_TIMER, .id = id, .signal = signal, .time = delay, .interval = interval}, NULL);
}

EXPORT unsigned alarm(unsigned seconds)
{
	return (unsigned)((set_timer(0, SIGALRM, seconds * SECOND, 0).value + SECOND - 1) / SECOND);
}

EXPORT int setitimer(__itimer_which_t which, const struct itimerval *wanted, struct itimerval *old)
{
	struct itimerval set = wanted ? *wanted : (struct itimerval){0};
	struct reply was = {0};

	if (which == ITIMER_REAL) /* the others count processor time, which does not pass */
		was = set_timer(0, SIGALRM, from_timeval(&set.it_value), from_timeval(&set.it_interval));
	if (old)
		*old = (struct itimerval){to_timeval(was.interval), to_timeval(was.value)};
	return 0;
}

EXPORT int getitimer(__itimer_which_t which, struct itimerval *state)
{
	struct reply is = which == ITIMER_REAL ? set_timer(0, 0, KEEP_TIMER, 0) : (struct reply){0};

	*state = (struct itimerval){to_timeval(is.interval), to_timeval(is.value)};
	return 0;
}

static struct timer {
	bool used;
	int signal;
} timers[MAX_TIMERS];

static int timer_number(timer_t timer)
{
	return 1 + (int)((struct timer *)timer - timers);
}

EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
	(void)clock;
	if (event && event->sigev_notify != SIGEV_SIGNAL && event->sigev_notify != SIGEV_NONE)
		return fail(ENOTSUP);
	for (struct timer *t = timers; t < timers + MAX_TIMERS; t++) {
		if (!t->used) {
			*t = (struct timer){true, !event ? SIGALRM : event->sigev_notify == SIGEV_SIGNAL ? event->sigev_signo : 0};
			*timer = t;
			return 0;
		}
	}
	return fail(EAGAIN);
}

EXPORT int timer_settime(timer_t timer, int flags, const struct itimerspec *wanted, struct itimerspec *old)
{
	if (!valid_time(&wanted->it_value) || !valid_time(&wanted->it_interval))
		return fail(EINVAL);
	nanos delay = to_nanos(&wanted->it_value);
	if (delay && flags & TIMER_ABSTIME) {
		delay = left_until(deadline_at(&wanted->it_value));
		delay += delay == 0;
	}
	struct reply was = set_timer(timer_number(timer), ((struct timer *)timer)->signal, delay, to_nanos(&wanted->it_interval));
	if (old)
		*old = (struct itimerspec){to_timespec(was.interval), to_timespec(was.value)};
	return 0;
}

EXPORT int timer_gettime(timer_t timer, struct itimerspec *state)
{
	struct reply is = set_timer(timer_number(timer), 0, KEEP_TIMER, 0);

	*state = (struct itimerspec){to_timespec(is.interval), to_timespec(is.value)};
	return 0;
}

EXPORT int timer_getoverrun(timer_t timer)
{
	(void)timer;
	return 0;
}

EXPORT int timer_delete(timer_t timer)
{
	set_timer(timer_number(timer), 0, 0, 0);
	((struct timer *)timer)->used = false;
	return 0;
}

/* Such a timer would tick on the wall clock. Failing is better than a run that quietly does not repeat. */
EXPORT int timerfd_create(int clock, int flags)
{
	(void)clock, (void)flags;
	return fail(ENOSYS);
}
