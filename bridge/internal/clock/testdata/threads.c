/* Cases for the tests of threads and locks. The argument names one. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int shared, ends[2];
static time_t began;

static void say(const char *what)
{
	printf("%lds %s\n", (long)(time(NULL) - began), what);
}

static pthread_t start(void *(*run)(void *), long argument)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, run, (void *)argument))
		abort();
	return thread;
}

static void run_four(void *(*run)(void *))
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		threads[i] = start(run, i);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static struct timespec in(clockid_t clock, int seconds)
{
	struct timespec t;
	clock_gettime(clock, &t);
	t.tv_sec += seconds;
	return t;
}

static void *race(void *id)
{
	for (int i = 0; i < 20; i++) {
		pthread_mutex_lock(&mutex);
		putchar('a' + (long)id);
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

static void *add_slowly(void *unused)
{
	pthread_mutex_lock(&mutex);
	int seen = shared;
	sleep(1);
	shared = seen + 1;
	pthread_mutex_unlock(&mutex);
	return unused;
}

static void *read_or_write(void *id)
{
	if (id) {
		pthread_rwlock_rdlock(&rwlock);
	} else {
		sleep(1);
		pthread_rwlock_wrlock(&rwlock);
	}
	say(id ? "read" : "write");
	sleep(5);
	pthread_rwlock_unlock(&rwlock);
	return NULL;
}

static void *meet(void *id)
{
	sleep((long)id);
	if (pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD)
		say("all here");
	return NULL;
}

static void initialize(void)
{
	sleep(2);
	shared++;
}

static void *once(void *unused)
{
	static pthread_once_t done = PTHREAD_ONCE_INIT;
	pthread_once(&done, initialize);
	say(shared == 1 ? "ready" : "too early");
	return unused;
}

static void *wake_later(void *unused)
{
	sleep(3);
	pthread_cond_signal(&condition);
	sleep(3);
	sem_post(&semaphore);
	sleep(3);
	shared = 1;
	syscall(SYS_futex, &shared, FUTEX_WAKE_PRIVATE, 1);
	return unused;
}

static void *sleep_long(void *unused)
{
	sleep(100);
	return unused;
}

static void waits(void)
{
	pthread_condattr_t attributes;
	pthread_cond_t monotonic;
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&monotonic, &attributes);
	sem_init(&semaphore, 0, 0);
	start(wake_later, 0);

	pthread_mutex_lock(&mutex);
	struct timespec until = in(CLOCK_MONOTONIC, 1);
	say(strerror(pthread_cond_timedwait(&monotonic, &mutex, &until)));
	until = in(CLOCK_REALTIME, 100);
	say(strerror(pthread_cond_timedwait(&condition, &mutex, &until)));
	until = in(CLOCK_REALTIME, 1);
	say(sem_timedwait(&semaphore, &until) ? strerror(errno) : "posted");
	say(sem_wait(&semaphore) ? strerror(errno) : "posted");
	say(syscall(SYS_futex, &shared, FUTEX_WAIT_PRIVATE, 0, NULL) ? strerror(errno) : "woken");
	until = in(CLOCK_REALTIME, 1);
	say(strerror(pthread_mutex_timedlock(&mutex, &until)));
	until = in(CLOCK_MONOTONIC, 1);
	say(strerror(pthread_clockjoin_np(start(sleep_long, 0), NULL, CLOCK_MONOTONIC, &until)));
}

static void kinds(void)
{
	pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_mutex_lock(&checking);
	say(strerror(pthread_mutex_lock(&checking)));
	pthread_mutex_lock(&recursive);
	say(strerror(pthread_mutex_lock(&recursive)));
}

static void clean_up(void *what)
{
	say(what);
	if (strcmp(what, "wait") == 0 && pthread_mutex_trylock(&mutex) != EBUSY)
		say("without the mutex");
}

static void *block(void *in_poll)
{
	pthread_cleanup_push(clean_up, in_poll ? "poll" : "wait");
	if (in_poll)
		poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1);
	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(&condition, &mutex);
	pthread_cleanup_pop(0);
	return NULL;
}

static void cancel(void)
{
	for (int in_poll = 0; in_poll < 2 && pipe(ends) == 0; in_poll++) {
		void *result;
		pthread_t thread = start(block, in_poll);
		sleep(1);
		pthread_cancel(thread);
		pthread_join(thread, &result);
		say(result == PTHREAD_CANCELED ? "cancelled" : "returned");
	}
}

static void *outlast(void *unused)
{
	sleep(7);
	say("last");
	return unused;
}

static void *take_signal(void *unused)
{
	sigset_t set;
	int taken;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	for (int i = 0; i < 2 && sigwait(&set, &taken) == 0; i++)
		say(strsignal(taken));
	return unused;
}

static void signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	pthread_t thread = start(take_signal, 0);
	sleep(1);
	kill(getpid(), SIGUSR1);
	sleep(1);
	pthread_kill(thread, SIGUSR1);
	pthread_join(thread, NULL);
}

static pthread_spinlock_t spin;
static pthread_rwlock_t read_lock = PTHREAD_RWLOCK_INITIALIZER;

static void *try_each(void *unused)
{
	while (pthread_mutex_trylock(&mutex))
		shared++;
	say("mutex");
	while (pthread_rwlock_tryrdlock(&rwlock))
		shared++;
	say("reading");
	while (pthread_rwlock_trywrlock(&read_lock))
		shared++;
	say("writing");
	while (pthread_spin_trylock(&spin))
		shared++;
	say("spin");
	while (sem_trywait(&semaphore))
		shared += errno == EAGAIN;
	say("semaphore");
	return NULL;
}

/* One lock of each kind is given up every second, while another thread does nothing but try it. */
static void try_loops(void)
{
	pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
	sem_init(&semaphore, 0, 0);
	pthread_mutex_lock(&mutex);
	pthread_rwlock_wrlock(&rwlock);
	pthread_rwlock_rdlock(&read_lock);
	pthread_spin_lock(&spin);
	pthread_t thread = start(try_each, 0);
	sleep(1);
	pthread_mutex_unlock(&mutex);
	sleep(1);
	pthread_rwlock_unlock(&rwlock);
	sleep(1);
	pthread_rwlock_unlock(&read_lock);
	sleep(1);
	pthread_spin_unlock(&spin);
	sleep(1);
	sem_post(&semaphore);
	pthread_join(thread, NULL);
}

static void *return_later(void *seconds)
{
	sleep((long)seconds);
	return "returned";
}

/* The first thread is tried before and after its end, and the second in a loop that nothing but its end can stop. */
static void try_joins(void)
{
	void *result = "nothing";
	pthread_t thread = start(return_later, 1);
	say(strerror(pthread_tryjoin_np(thread, &result)));
	sleep(2);
	say(strerror(pthread_tryjoin_np(thread, &result)));
	say(result);

	thread = start(return_later, 1);
	while (pthread_tryjoin_np(thread, NULL) == EBUSY)
		shared++; /* a loop that counts its rounds is not recognised as a spin */
	say("joined");
}

int main(int count, char **words)
{
#define CASE(name) if (count == 2 && strcmp(words[1], name) == 0)
	began = time(NULL);
	CASE("race") run_four(race);
	CASE("mutex") run_four(add_slowly), printf("%d\n", shared);
	CASE("rwlock") run_four(read_or_write);
	CASE("barrier") pthread_barrier_init(&barrier, NULL, 4), run_four(meet);
	CASE("once") run_four(once);
	CASE("waits") waits();
	CASE("kinds") kinds();
	CASE("cancel") cancel();
	CASE("signals") signals();
	CASE("try-loops") try_loops();
	CASE("try-joins") try_joins();
	CASE("main-exits") start(outlast, 0), pthread_exit(NULL);
	return 0;
}
