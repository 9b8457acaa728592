/*
 * C11's threads and locks. The C library builds them on its POSIX ones, but by internal calls that no preloaded library
 * can replace. So those that start, wait for or wake a thread are defined again here, on top of our own POSIX calls.
 * That works because each C11 type has the layout of its POSIX counterpart.
 *
 * The others need no replacement. mtx_init, cnd_init, tss_set and their like never wait, and the scheduler learns of
 * thrd_exit as it does of pthread_exit, from a thread-specific destructor.
 */
#include "clock.h"

#if __GLIBC_PREREQ(2, 28) /* Before that it had no C11 threads. */

#include <sched.h>
#include <threads.h>

_Static_assert(sizeof(mtx_t) == sizeof(pthread_mutex_t) && sizeof(cnd_t) == sizeof(pthread_cond_t) &&
		       sizeof(once_flag) == sizeof(pthread_once_t),
	       "C11's locks must have the layout of the POSIX ones");

/* Turns the error number of a POSIX call into the result of a C11 one. */
static int to_result(int error)
{
	switch (error) {
	case 0:
		return thrd_success;
	case EBUSY:
		return thrd_busy;
	case ETIMEDOUT:
		return thrd_timedout;
	case ENOMEM:
		return thrd_nomem;
	default:
		return thrd_error;
	}
}

/* The function that a new thread is to run. The creator allocates this, and the new thread frees it. */
struct call {
	thrd_start_t function;
	void *argument;
};

/* A C11 thread returns an int. It travels to thrd_join in a POSIX thread's pointer, where thrd_exit also puts it. */
static void *run_call(void *allocated)
{
	struct call call = *(struct call *)allocated;

	free(allocated);
	return (void *)(intptr_t)call.function(call.argument);
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
	struct call *call = malloc(sizeof *call);

	if (!call)
		return thrd_nomem;
	*call = (struct call){function, argument};
	int error = pthread_create(thread, NULL, run_call, call);
	if (error)
		free(call);
	return to_result(error);
}

EXPORT int thrd_join(thrd_t thread, int *result)
{
	void *returned;
	int error = pthread_join(thread, &returned);

	if (!error && result)
		*result = (int)(intptr_t)returned;
	return to_result(error);
}

/* C11 asks for -1 if a signal cuts the sleep short, and for another negative number after any other failure. */
EXPORT int thrd_sleep(const struct timespec *time, struct timespec *left)
{
	int error = clock_nanosleep(CLOCK_REALTIME, 0, time, left);

	if (error)
		return error == EINTR ? -1 : -2;
	return 0;
}

EXPORT void thrd_yield(void)
{
	sched_yield();
}

EXPORT int mtx_lock(mtx_t *mutex)
{
	return to_result(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

EXPORT int mtx_trylock(mtx_t *mutex)
{
	return to_result(pthread_mutex_trylock((pthread_mutex_t *)mutex));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *until)
{
	return to_result(pthread_mutex_timedlock((pthread_mutex_t *)mutex, until));
}

EXPORT int mtx_unlock(mtx_t *mutex)
{
	return to_result(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
	return to_result(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *until)
{
	return to_result(pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, until));
}

EXPORT int cnd_signal(cnd_t *condition)
{
	return to_result(pthread_cond_signal((pthread_cond_t *)condition));
}

EXPORT int cnd_broadcast(cnd_t *condition)
{
	return to_result(pthread_cond_broadcast((pthread_cond_t *)condition));
}

EXPORT void call_once(once_flag *once, void (*initialize)(void))
{
	pthread_once((pthread_once_t *)once, initialize);
}

#endif
