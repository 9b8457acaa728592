/*
 * Locks and their kin. The C library keeps each lock's state, so recursive and error-checking ones behave as ever:
 * a thread only tries the lock, and waits in the scheduler for it to be released.
 */
#include "clock.h"

#include <semaphore.h>

/* With this time-out a lock that is taken fails at once, but unlike a trylock tells its owner of a deadlock. */
static const struct timespec long_ago;

/*
 * Another process cannot wake our threads. So a thread that waits for a lock in shared memory also waits for the lock's
 * first word to change, which the simulator watches for. These say whether a lock is shared, as the C library records it.
 */
#define SHARED_MUTEX(mutex) ((mutex)->__data.__kind & 128)
#define SHARED_RWLOCK(lock) ((lock)->__data.__shared)
#define SHARED_CONDITION(condition) ((condition)->__data.__wrefs & 1)
#define SHARED_SEMAPHORE(semaphore) (((const int *)(semaphore))[2])

static enum outcome await_lock(const void *lock, bool shared, struct wait wait)
{
	struct word word = {(volatile uint64_t *)((uintptr_t)lock & -sizeof(uint64_t)), 0};

	wait.on = lock;
	if (shared) {
		word.value = *word.address;
		wait.words = &word;
		wait.word_count = 1;
	}
	return await(&wait);
}

static int try_mutex(void *mutex)
{
	int error = NEXT(pthread_mutex_trylock)(mutex);

	return error == EBUSY ? NEXT(pthread_mutex_timedlock)(mutex, &long_ago) : error;
}

static int try_reading(void *lock)
{
	return NEXT(pthread_rwlock_timedrdlock)(lock, &long_ago);
}

static int try_writing(void *lock)
{
	return NEXT(pthread_rwlock_timedwrlock)(lock, &long_ago);
}

static int try_spin(void *lock)
{
	return NEXT(pthread_spin_trylock)(lock) ? ETIMEDOUT : 0;
}

static int acquire(void *lock, int (*try)(void *), const struct timespec *until)
{
	/* A spin lock does not record whether it is shared. */
	bool shared = try == try_spin || (try == try_mutex ? SHARED_MUTEX((pthread_mutex_t *)lock) : SHARED_RWLOCK((pthread_rwlock_t *)lock));
	int error;

	maybe_yield();
	while ((error = try(lock)) == ETIMEDOUT) {
		if (!valid_time(until))
			return EINVAL;
		if (await_lock(lock, shared, (struct wait){.deadline = deadline_at(until)}) == TIMED_OUT)
			return try(lock);
	}
	return error;
}

/* A thread that tries a lock again and again must let its owner run, and time pass. This returns the error of the try. */
static int note_lock_try(const void *lock, int error)
{
	if (error == EBUSY && note_failed_try())
		await_step((struct wait){.on = lock});
	return error;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	return acquire(mutex, try_mutex, NULL);
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	maybe_yield();
	return note_lock_try(mutex, NEXT(pthread_mutex_trylock)(mutex));
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *until)
{
	return acquire(mutex, try_mutex, until);
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until)
{
	(void)clock;
	return acquire(mutex, try_mutex, until);
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	wake_all(mutex);
	return NEXT(pthread_mutex_unlock)(mutex);
}

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	return acquire(lock, try_reading, NULL);
}

EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *until)
{
	return acquire(lock, try_reading, until);
}

EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *until)
{
	(void)clock;
	return acquire(lock, try_reading, until);
}

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return acquire(lock, try_writing, NULL);
}

EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *until)
{
	return acquire(lock, try_writing, until);
}

EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *until)
{
	(void)clock;
	return acquire(lock, try_writing, until);
}

EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return note_lock_try(lock, NEXT(pthread_rwlock_tryrdlock)(lock));
}

EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
	return note_lock_try(lock, NEXT(pthread_rwlock_trywrlock)(lock));
}

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	wake_all(lock);
	return NEXT(pthread_rwlock_unlock)(lock);
}

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
	return acquire((void *)lock, try_spin, NULL);
}

EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock)
{
	return note_lock_try((void *)lock, NEXT(pthread_spin_trylock)(lock));
}

EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock)
{
	wake_all((void *)lock);
	return NEXT(pthread_spin_unlock)(lock);
}

/* A condition variable is only an address to wait on. A shared one also counts its signals in its first word. */
static int await_condition(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until)
{
	if (!valid_time(until))
		return EINVAL;
	pthread_testcancel();
	int error = pthread_mutex_unlock(mutex);
	if (error)
		return error;
	struct wait wait = {.deadline = deadline_at(until), .cancellable = true};
	enum outcome outcome = await_lock(condition, SHARED_CONDITION(condition), wait);
	error = acquire(mutex, try_mutex, NULL);
	pthread_testcancel();
	return error ? error : outcome == TIMED_OUT ? ETIMEDOUT : 0;
}

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return await_condition(condition, mutex, NULL);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until)
{
	return await_condition(condition, mutex, until);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
				  const struct timespec *until)
{
	(void)clock;
	return await_condition(condition, mutex, until);
}

static void count_signal(pthread_cond_t *condition)
{
	if (SHARED_CONDITION(condition))
		condition->__align++;
}

EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
	count_signal(condition);
	wake_one(condition);
	return 0;
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *condition)
{
	count_signal(condition);
	wake_all(condition);
	return 0;
}

static int await_semaphore(sem_t *semaphore, const struct timespec *until)
{
	maybe_yield();
	for (enum outcome outcome = WOKEN;;) {
		pthread_testcancel();
		if (NEXT(sem_trywait)(semaphore) == 0)
			return 0;
		if (!valid_time(until))
			return fail(EINVAL);
		if (outcome == TIMED_OUT || outcome == INTERRUPTED)
			return fail(outcome == TIMED_OUT ? ETIMEDOUT : EINTR);
		struct wait wait = {.deadline = deadline_at(until), .cancellable = true};
		outcome = await_lock(semaphore, SHARED_SEMAPHORE(semaphore), wait);
	}
}

EXPORT int sem_wait(sem_t *semaphore)
{
	return await_semaphore(semaphore, NULL);
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *until)
{
	return await_semaphore(semaphore, until);
}

EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
	(void)clock;
	return await_semaphore(semaphore, until);
}

EXPORT int sem_trywait(sem_t *semaphore)
{
	int error = NEXT(sem_trywait)(semaphore) ? errno : 0;

	note_lock_try(semaphore, error == EAGAIN ? EBUSY : error);
	return error ? fail(error) : 0;
}

EXPORT int sem_post(sem_t *semaphore)
{
	wake_all(semaphore);
	return NEXT(sem_post)(semaphore);
}

/* A barrier cannot be tried, so its state is ours. */
struct __attribute__((may_alias)) barrier {
	unsigned round, needed, arrived; /* the first word changes only when a round ends */
};

EXPORT int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes, unsigned count)
{
	(void)attributes;
	*(struct barrier *)barrier = (struct barrier){.needed = count};
	return count ? 0 : EINVAL;
}

EXPORT int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
	return ((struct barrier *)barrier)->arrived ? EBUSY : 0;
}

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
	struct barrier *b = (struct barrier *)barrier;

	if (++b->arrived == b->needed) {
		b->arrived = 0;
		b->round++;
		wake_all(b);
		return PTHREAD_BARRIER_SERIAL_THREAD;
	}
	for (unsigned round = b->round; round == b->round;)
		await_lock(b, true, (struct wait){.deadline = NEVER});
	return 0;
}

enum { ONCE_NOT_YET, ONCE_RUNNING, ONCE_DONE }; /* the last is the C library's value too */

static void abandon_once(pthread_once_t **running)
{
	if (**running == ONCE_RUNNING)
		**running = ONCE_NOT_YET;
	wake_all(*running);
}

EXPORT int pthread_once(pthread_once_t *once, void (*initialize)(void))
{
	while (*once == ONCE_RUNNING)
		await(&(struct wait){.on = once, .deadline = NEVER});
	if (*once == ONCE_NOT_YET) {
		/* The clean-up also runs if initialize throws, or its thread is cancelled. */
		pthread_once_t *running __attribute__((cleanup(abandon_once))) = once;
		*running = ONCE_RUNNING;
		initialize();
		*running = ONCE_DONE;
	}
	return 0;
}
