/* The calls that start, join, cancel, signal and name threads. */
#include "thread.h"
#include "traps.h"

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
	static int created;
	sigset_t before;
	struct thread *t = calloc(1, sizeof *t), **link = &threads;

	if (!t)
		return EAGAIN;
	join_clock();
	hold_signals(&before);
	*t = (struct thread){.number = ++created, .start = start, .argument = argument, .mask = before, .time = thread_time()};
	int error = WITHOUT_TRAP(NEXT(pthread_create)(handle, attributes, begin_thread, t)); /* it starts with signals blocked */
	if (error) {
		free(t);
	} else {
		t->handle = *handle;
		while (*link)
			link = &(*link)->next;
		*link = t;
	}
	release_signals(&before);
	maybe_yield();
	return error;
}

static struct thread *find(pthread_t handle)
{
	EACH_THREAD(t)
		if (pthread_equal(t->handle, handle))
			return t;
	return NULL;
}

static int join(pthread_t handle, void **result, nanos deadline)
{
	for (struct thread *t; (t = find(handle)) && t != self;) {
		if (deadline <= now)
			return ETIMEDOUT;
		pthread_testcancel();
		await(&(struct wait){.on = t, .deadline = deadline, .cancellable = true});
	}
	return NEXT(pthread_join)(handle, result);
}

EXPORT int pthread_join(pthread_t handle, void **result)
{
	return join(handle, result, NEVER);
}

/* A thread that tries again and again is made to take a step, which the end of the other thread cuts short. */
EXPORT int pthread_tryjoin_np(pthread_t handle, void **result)
{
	struct thread *t = find(handle);

	if (!t) /* it has ended in simulated time, so we wait for the kernel to agree, however long that takes */
		return NEXT(pthread_join)(handle, result);
	if (note_failed_try())
		await_step((struct wait){.on = t});
	return EBUSY;
}

EXPORT int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *until)
{
	return join(handle, result, deadline_at(until));
}

EXPORT int pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock, const struct timespec *until)
{
	(void)clock;
	return join(handle, result, deadline_at(until));
}

/* The C library only marks the thread, which unwinds at the pthread_testcancel that precedes its next wait. */
EXPORT int pthread_cancel(pthread_t handle)
{
	struct thread *t = find(handle);

	if (t && t->wait && t->wait->cancellable)
		t->wait = NULL;
	return NEXT(pthread_cancel)(handle);
}

EXPORT int pthread_kill(pthread_t handle, int signal)
{
	struct thread *t = find(handle);
	int error = NEXT(pthread_kill)(handle, signal);

	if (!error && signal && t && takes(t, signal))
		interrupt(t);
	return error;
}

/*
 * A thread's id is the same on every run, since UCX makes its identifiers from it. The main thread has the process's
 * id, as in Linux. The others lie above all of those, in a block for each process.
 */
static pid_t id_of(const struct thread *t)
{
	const int first_id = 10000000, blocks = 1000, block_size = 1000000;

	return t->number ? first_id + (int)(identity.pid % blocks) * block_size + t->number % block_size : (pid_t)identity.pid;
}

EXPORT pid_t gettid(void)
{
	join_clock();
	return self ? id_of(self) : (pid_t)KERNEL(SYS_gettid);
}

EXPORT int tgkill(pid_t process, pid_t thread, int signal)
{
	EACH_THREAD(t) {
		if (id_of(t) == thread) {
			int error = pthread_kill(t->handle, signal);
			return error ? fail(error) : 0;
		}
	}
	return (int)KERNEL(SYS_tgkill, process, thread, signal);
}
