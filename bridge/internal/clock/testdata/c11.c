/* Cases for the tests of C11's threads and locks. The argument names one. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

static mtx_t mutex;
static cnd_t condition;
static tss_t key;
static int shared;
static struct timespec began;

static struct timespec in(int seconds)
{
	struct timespec t;
	timespec_get(&t, TIME_UTC);
	t.tv_sec += seconds;
	return t;
}

static long microseconds(void)
{
	struct timespec t = in(0);
	return (t.tv_sec - began.tv_sec) * 1000000 + (t.tv_nsec - began.tv_nsec) / 1000;
}

static void say(const char *what)
{
	printf("%lds %s\n", microseconds() / 1000000, what);
}

static void say_status(int status)
{
	static const char *names[] = {
		[thrd_success] = "success", [thrd_busy] = "busy", [thrd_error] = "error", [thrd_nomem] = "no memory", [thrd_timedout] = "timed out",
	};
	say(names[status]);
}

static void rest(long seconds)
{
	if (thrd_sleep(&(struct timespec){.tv_sec = seconds}, NULL))
		abort();
}

static thrd_t start(thrd_start_t run, long argument)
{
	thrd_t thread;
	if (thrd_create(&thread, run, (void *)argument) != thrd_success)
		abort();
	return thread;
}

static void run_four(thrd_start_t run)
{
	thrd_t threads[4];
	for (int i = 0; i < 4; i++)
		threads[i] = start(run, i);
	for (int i = 0; i < 4; i++)
		thrd_join(threads[i], NULL);
}

static int race(void *id)
{
	for (int i = 0; i < 20; i++) {
		mtx_lock(&mutex);
		putchar('a' + (long)id);
		mtx_unlock(&mutex);
	}
	return 0;
}

static int add_slowly(void *unused)
{
	mtx_lock(&mutex);
	int seen = shared;
	rest(1);
	shared = seen + 1;
	mtx_unlock(&mutex);
	return 0;
}

static void initialize(void)
{
	rest(2);
	shared++;
}

static int once(void *unused)
{
	static once_flag done = ONCE_FLAG_INIT;
	call_once(&done, initialize);
	say(shared == 1 ? "ready" : "too early");
	return 0;
}

static void destroy_slowly(void *what)
{
	rest(1);
	say(what);
}

static int end(void *by_exit)
{
	tss_set(key, "destroyed");
	rest(1);
	if (by_exit)
		thrd_exit(42);
	return -7;
}

static void results(void)
{
	tss_create(&key, destroy_slowly);
	for (int by_exit = 0; by_exit < 2; by_exit++) {
		int result = 0;
		say_status(thrd_join(start(end, by_exit), &result));
		printf("%d\n", result);
	}
	say_status(thrd_join(thrd_current(), NULL));
}

static int hold(void *seconds)
{
	mtx_lock(&mutex);
	rest((long)seconds);
	return mtx_unlock(&mutex);
}

static void tries(void)
{
	thrd_detach(start(hold, 3));
	rest(1);
	say_status(mtx_trylock(&mutex));
	struct timespec until = in(1);
	say_status(mtx_timedlock(&mutex, &until));
	until = in(100);
	say_status(mtx_timedlock(&mutex, &until));

	mtx_t recursive;
	mtx_init(&recursive, mtx_plain | mtx_recursive);
	say_status(mtx_unlock(&recursive));
	mtx_lock(&recursive);
	say_status(mtx_trylock(&recursive));
}

/* The first thread signals once and then broadcasts, and the other three wait. */
static int wake_or_wait(void *id)
{
	if (!id) {
		rest(1);
		cnd_signal(&condition);
		rest(1);
		return cnd_broadcast(&condition);
	}
	mtx_lock(&mutex);
	say_status(cnd_wait(&condition, &mutex));
	return mtx_unlock(&mutex);
}

static void conditions(void)
{
	run_four(wake_or_wait);
	mtx_lock(&mutex);
	struct timespec until = in(1);
	say_status(cnd_timedwait(&condition, &mutex, &until));
	say_status(mtx_trylock(&mutex));
	cnd_destroy(&condition);
}

static void ignore(int signal)
{
}

static void sleeps(void)
{
	struct timespec left = {0};
	signal(SIGALRM, ignore);
	alarm(2);
	int status = thrd_sleep(&(struct timespec){.tv_sec = 5, .tv_nsec = 500000000}, &left);
	printf("%d with %lds left\n", status, (long)left.tv_sec);
	say(thrd_sleep(&(struct timespec){.tv_nsec = -1}, NULL) < -1 ? "refused" : "taken");
}

static int outlast(void *unused)
{
	rest(3);
	say("last");
	return 0;
}

static void yields(void)
{
	for (int i = 0; i < 25; i++)
		thrd_yield();
}

int main(int count, char **words)
{
#define CASE(name) if (count == 2 && strcmp(words[1], name) == 0)
	began = in(0);
	mtx_init(&mutex, mtx_timed);
	cnd_init(&condition);
	CASE("race") run_four(race);
	CASE("mutex") run_four(add_slowly), printf("%d\n", shared);
	CASE("once") run_four(once);
	CASE("results") results();
	CASE("tries") tries();
	CASE("conditions") conditions();
	CASE("sleeps") sleeps();
	CASE("yields") yields();
	CASE("main-exits") start(outlast, 0), thrd_exit(0);
	return 0;
}
