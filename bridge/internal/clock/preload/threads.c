/* The list of a process's threads, the time of each, and how one ends the waits of others. */
#include "thread.h"

const char children, other_threads;
struct thread *threads;
THREAD_LOCAL struct thread *self;

bool is_scheduled(void)
{
	return self != NULL;
}

picos thread_time(void)
{
	return self && is_ahead(self) ? self->time : now_exactly;
}

nanos thread_now(void)
{
	return thread_time() / PICOS_PER_NANO;
}

nanos left_until(nanos deadline)
{
	return deadline > thread_now() ? deadline - thread_now() : 0;
}

/* The woken thread goes on no earlier than the time of the one that wakes it. */
static void wake(struct thread *t)
{
	t->wait = NULL;
	if (t->time < thread_time())
		t->time = thread_time();
}

bool wake_one(const void *on)
{
	struct thread *longest = NULL;

	EACH_THREAD(t)
		if (t->wait && t->wait->on == on && (!longest || t->ticket < longest->ticket))
			longest = t;
	if (longest)
		wake(longest);
	return longest != NULL;
}

void wake_all(const void *on)
{
	EACH_THREAD(t)
		if (t->wait && t->wait->on == on)
			wake(t);
}
