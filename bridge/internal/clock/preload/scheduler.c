/*
 * Runs the threads of a process one at a time, in an order drawn from the seed. When all of them wait, it tells the
 * simulator for what and until when, and the process sleeps until its next turn.
 */
#include "thread.h"
#include "traps.h"

#include <limits.h>
#include <linux/futex.h>

/* At a lock or a new thread, a thread that could go on gives way to another with a chance of one in this many. */
#define YIELD_ODDS 16

THREAD_LOCAL struct idling idling;

static struct thread first;
static pthread_key_t ending;
static uint64_t tickets;
static long departing; /* the kernel's id of a thread that has handed over the turn and is yet to vanish */

#define EACH_AWAITED(t, p) for (struct pollfd *p = t->wait ? t->wait->fds : NULL; p && p < t->wait->fds + t->wait->count; p++)

static struct reply exchange_with(struct request request, struct iovec tail)
{
	int error = errno;
	struct reply reply = round_trip(request, tail, (struct iovec){0});

	if (reply.signalled)
		route_signals();
	errno = error;
	return reply;
}

struct reply exchange(struct request request, const char *text)
{
	return exchange_with(request, text_tail(text));
}

struct reply ask(struct request request, const char *text)
{
	sigset_t before;

	join_clock();
	catch_up();
	hold_signals(&before);
	struct reply reply = exchange(request, text);
	release_signals(&before);
	return reply;
}

/* What any thread awaits of a descriptor. */
static short events_awaited(int fd)
{
	short events = 0;

	EACH_THREAD(t)
		EACH_AWAITED(t, awaited)
			events |= awaited->fd == fd ? awaited->events : 0;
	return events;
}

static bool can_run(const struct thread *t)
{
	return !t->wait && !is_ahead(t);
}

/* Gives up the process's turn until a wait may be over. The request's tail lists the words that threads spin on. */
static struct reply report_waits(void)
{
	static volatile uint64_t *addresses[LONGEST_TAIL / sizeof(void *)];
	struct request request = {.op = OP_IDLE, .time = NEVER, .resume = NEVER};
	size_t count = 0;

	EACH_THREAD(t) {
		const struct wait *w = t->wait;
		if (!w) {
			request.resume = t->time < request.resume ? t->time : request.resume;
			continue;
		}
		if (t->deadline < request.time)
			request.time = t->deadline;
		request.flags |= (t->busy ? BUSY : 0) | (w->idles && !w->words ? IDLING : 0);
		for (size_t i = 0; i < w->word_count && count < COUNT(addresses); i++)
			addresses[count++] = w->words[i].address;
		EACH_AWAITED(t, awaited)
			if (!watch(awaited->fd, events_awaited(awaited->fd)))
				request.time = now; /* another thread has closed it */
	}
	return exchange_with(request, (struct iovec){addresses, count * sizeof *addresses});
}

/* Waits for the process's next turn, and marks the threads whose waits are then over. */
static void idle(void)
{
	struct reply reply = report_waits();

	EACH_THREAD(t) {
		const struct wait *w = t->wait;
		if (!w)
			continue;
		t->timed_out = t->deadline <= now;
		t->written = reply.written && w->idles && !w->words;
		if (t->timed_out || t->written || (w->count > 0 && poll_now(w->fds, w->count) != 0))
			t->wait = NULL;
	}
}

bool words_have_changed(const struct wait *wait)
{
	for (size_t i = 0; i < wait->word_count; i++)
		if (*wait->words[i].address != wait->words[i].value)
			return true;
	return false;
}

static struct thread *choose(void)
{
	for (;; idle()) {
		uint64_t ready = 0;

		EACH_THREAD(t) {
			if (t->signalled && can_run(t)) /* before another thread can take its signal */
				return t;
			if (t->wait && words_have_changed(t->wait))
				t->wait = NULL;
			ready += can_run(t);
		}
		if (ready == 0)
			continue;
		uint64_t chosen = ready == 1 ? 0 : draw() % ready;
		EACH_THREAD(t)
			if (can_run(t) && chosen-- == 0)
				return t;
	}
}

static void unpark(struct thread *t)
{
	__atomic_store_n(&t->turn, 1, __ATOMIC_RELEASE);
	KERNEL(SYS_futex, &t->turn, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void park(void)
{
	while (!__atomic_exchange_n(&self->turn, 0, __ATOMIC_ACQUIRE))
		KERNEL(SYS_futex, &self->turn, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
	/* An ending thread still frees memory, which would move this one's allocations if the two overlapped. */
	while (departing && KERNEL(SYS_tgkill, KERNEL(SYS_getpid), departing, 0) == 0)
		KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = 20 * MICROSECOND}, NULL);
	departing = 0;
}

/*
 * A thread that polls a CQ may also be watching what other threads do, so it is woken after they have run. Unlike
 * wake_all, this does not advance its time to the caller's, since it may not depend on the caller at all.
 */
static void wake_pollers(void)
{
	EACH_THREAD(t)
		if (t->wait && t->wait->on == &other_threads)
			t->wait = NULL;
}

static void begin_wait(const struct wait *wait)
{
	nanos start = thread_now();

	if (!wait->repeats)
		wake_pollers();
	if (!wait->idles)
		idling = (struct idling){0};
	self->wait = wait;
	self->busy = wait->idles || wait->deadline <= start;
	self->deadline = wait->deadline <= start ? start + BUSY_WAIT : wait->deadline;
	if (wait->mask) {
		self->mask = *wait->mask;
		route_signals();
	}
}

/* Lets other threads and processes run until the wait is over. Without one, the caller stays among those that can run. */
enum outcome await(const struct wait *wait)
{
	int error = errno;
	sigset_t before;

	join_clock();
	if (!self)
		give_up("waits in a thread that pthread_create did not start, which the simulated clock cannot schedule");
	hold_signals(&before);
	pause_quick_checks();
	self->ticket = ++tickets;
	self->timed_out = self->written = false;
	idling.readings = 0;
	if (wait)
		begin_wait(wait);
	struct thread *next = choose();
	if (next != self) {
		unpark(next);
		park();
	}
	if (self->written)
		idling = (struct idling){0};
	enum outcome outcome = self->timed_out ? TIMED_OUT : WOKEN;
	if (self->signalled) {
		self->signalled = false;
		outcome = effect_of_signals();
		if (wait && wait->mask) {
			sigset_t meanwhile = without_own_signals(wait->mask);
			release_signals(&meanwhile);
		}
	}
	resume_quick_checks();
	release_signals(&before);
	errno = error;
	return outcome;
}

picos spend(picos cost)
{
	join_clock();
	if (self && cost > 0)
		self->time = thread_time() + cost;
	return thread_time();
}

nanos after(nanos delay)
{
	join_clock();
	return delay >= NEVER - thread_now() ? NEVER : thread_now() + delay;
}

bool catch_up(void)
{
	if (!self || !is_ahead(self))
		return false;
	await(NULL);
	return true;
}

void maybe_yield(void)
{
	if (!self)
		return;
	EACH_THREAD(t) {
		if (t != self && can_run(t)) {
			if (draw() % YIELD_ODDS == 0)
				await(NULL);
			return;
		}
	}
}

/* A thread keeps the turn through its clean-up handlers and, by asking for further rounds, through all destructors. */
static void end_thread(void *unused)
{
	sigset_t before;
	struct thread *ended = self, **link = &threads;

	(void)unused;
	if (++ended->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
		pthread_setspecific(ending, ended);
		return;
	}
	if (threads == ended && !ended->next)
		return; /* the last goes on to exit() */
	hold_signals(&before);
	end_thread_interrupts();
	while (*link != ended)
		link = &(*link)->next;
	*link = ended->next;
	wake_all(ended);
	wake_pollers();
	self = NULL;
	if (ended != &first)
		free(ended);
	struct thread *next = choose();
	long id = KERNEL(SYS_gettid);
	departing = id == KERNEL(SYS_getpid) ? 0 : id; /* the main thread lingers until the process ends */
	unpark(next);
}

static void await_first_turn(bool new_image)
{
	int error = errno;
	sigset_t before;

	hold_signals(&before);
	if (connect_to_simulator(new_image))
		route_signals();
	release_signals(&before);
	errno = error;
}

/* A forked child has only the thread that forked, and needs a connection of its own. */
static void join_as_child(void)
{
	close_own_descriptors();
	threads = self;
	self->next = NULL;
	self->number = 0;
	await_first_turn(false);
}

void join_clock(void)
{
	static bool joined;

	if (joined)
		return;
	joined = true;
	self = threads = &first;
	first.handle = pthread_self();
	pthread_key_create(&ending, end_thread);
	pthread_setspecific(ending, self);
	pthread_atfork(NULL, NULL, join_as_child);
	await_first_turn(true);
}

void *begin_thread(void *thread)
{
	self = thread;
	park();
	pthread_setspecific(ending, self);
	begin_thread_interrupts();
	release_signals(&self->mask);
	return self->start(self->argument);
}
