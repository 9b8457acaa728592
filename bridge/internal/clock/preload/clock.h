/*
 * The library that puts a program on simulated time.
 *
 * One thread of one process has the turn, and every other is parked with all its signals blocked. So nothing here
 * needs a lock, and no signal handler runs out of turn. The simulator passes the turn between processes (link.c),
 * the scheduler passes it between the threads of one (scheduler.c), and the other files turn each call of the C
 * library that would block into a wait of the scheduler.
 *
 * A file calls only those on lower floors, even where it calls a function of the C library that we replace. A test
 * holds the compiled files to this table:
 *
 *   floor 6: shell.c start.c
 *   floor 5: locks.c poll.c signals.c stdio.c process.c
 *   floor 4: input.c time.c
 *   floor 3: descriptors.c exec.c host.c
 *   floor 2: scheduler.c
 *   floor 1: link.c nanos.c
 */
#ifndef IBFAB_CLOCK_H
#define IBFAB_CLOCK_H

/* Both would rename the functions that this library defines. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

/* NEXT(f) is the f that this library hides: the device library's, or the C library's. */
#define NEXT(name)                                                  \
	({                                                          \
		static void *next_;                                 \
		if (!next_)                                         \
			next_ = dlsym(RTLD_NEXT, #name);            \
		(__typeof__(&name))next_;                           \
	})

/* A system call that is neither simulated nor a cancellation point. */
#define KERNEL(...) NEXT(syscall)(__VA_ARGS__)

static inline int fail(int error)
{
	errno = error;
	return -1;
}

/* Simulated time, in nanoseconds since the fabric's power-on. */
typedef int64_t nanos;
#define NEVER INT64_MAX
#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* The device library, which is always loaded behind this one, tells which node the process is on. */
const char *ibfab_node(void);

/* nanos.c */

/* What the clocks show at power-on: 2025-01-01 00:00:00 UTC, and an uptime that no program takes for "unset". */
#define START_DATE (1735689600 * SECOND)
#define START_UPTIME (1000 * SECOND)

bool valid_time(const struct timespec *);
nanos to_nanos(const struct timespec *);
struct timespec to_timespec(nanos);
nanos deadline_at(const struct timespec *absolute);

/* link.c. The layouts are repeated in protocol_linux.go. */

enum op { OP_HELLO, OP_IDLE, OP_CHILD, OP_KILL, OP_EXEC, OP_TIMER, OP_REAL_PID, OP_SIMULATED_PID };

#define KEEP_TIMER (-1) /* as a timer's time: only read it */

struct request {
	int32_t op;
	int32_t id;     /* a process or a timer */
	int32_t signal;
	int32_t flag;   /* in OP_HELLO: the process has a new image; in OP_IDLE: a thread waits busily */
	nanos time;
	nanos interval;
};

struct reply {
	nanos now;
	int64_t value;
	nanos interval;
	int64_t signalled; /* a signal may be pending, or a child may have ended */
};

struct identity {
	int64_t pid;
	uint64_t seed;
	uint64_t outside[3]; /* inodes of the standard streams that came from outside the simulation */
	char host[64];
};

extern nanos now;
extern struct identity identity;
extern pid_t simulator; /* its real process id */
extern dev_t pipe_device;
extern bool is_ibfab; /* this program is ibfab itself */

/* Returns at the process's first turn, and reports whether a signal may be pending. */
bool connect_to_simulator(bool new_image);
/* The reply may come after other processes have had turns. */
struct reply round_trip(struct request, const char *text);
/* Has the next OP_IDLE end once a descriptor is ready. False means that it is not open. */
bool watch(int fd, short events);
uint64_t draw(void);
_Noreturn void give_up(const char *reason);

/* These are about the descriptors that this library keeps open. */
bool is_own_descriptor(int fd);
int highest_own_descriptor(void);
/* Moves ours away, if one of them has that number. */
void vacate_descriptor(int fd);
void close_own_descriptors(void);

/* scheduler.c */

struct wait {
	const void *on;          /* what wake_one and wake_all are called with */
	nanos deadline;
	struct pollfd *fds;      /* ends when any is ready */
	nfds_t count;
	const sigset_t *mask;    /* in place of the thread's own, meanwhile */
	const sigset_t *accepts; /* blocked signals that end the wait */
	bool cancellable;
};

enum outcome {
	WOKEN, /* perhaps for nothing: look again */
	TIMED_OUT,
	INTERRUPTED, /* a handler has run */
	RESTARTED,   /* one with SA_RESTART has */
};

extern const char children; /* what a thread waits on for a child to end */

/* Every wrapper that needs the time or the identity calls this, since another library's constructor may run before ours. */
void join_clock(void);
/* Makes a round trip, and wakes the threads for which signals have come meanwhile. The caller must have blocked signals. */
struct reply exchange(struct request, const char *text);
/* Is exchange for a caller that has not blocked signals. */
struct reply ask(struct request, const char *text);
enum outcome await(const struct wait *);
int wake_one(const void *on);
int wake_all(const void *on);
void maybe_yield(void);
void note_reading(void);
void hold_signals(sigset_t *before);
void release_signals(const sigset_t *before);

/* host.c */

void fill_random(void *buffer, size_t size);

/* time.c */

nanos after(nanos delay);

/* input.c */

bool is_inside(int fd);
enum source { READY, RANDOM, SIGNALLED };
enum source await_input(int fd);
bool may_fill_up(int fd);
bool await_room(int fd);

/* stdio.c */

void hook_stdio(void);

#endif
