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
 *   floor 8: c11.c neighbours.c shell.c start.c
 *   floor 7: input.c locks.c output.c poll.c process.c signals.c stdio.c syscall.c
 *   floor 6: pthreads.c ready.c terminal.c time.c traps.c
 *   floor 5: descriptors.c exec.c handlers.c host.c idling.c inside.c
 *   floor 4: scheduler.c
 *   floor 3: threadsignals.c
 *   floor 2: interrupts.c threads.c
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
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

/* A thread's variable that can be reached without allocating, as a signal handler must. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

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

/* The same in the simulator's own unit. Only the costs of the verbs and the cycle counter are this fine. */
typedef int64_t picos;
#define PICOS_PER_NANO 1000

/* The device library, which is always loaded behind this one, tells which node the process is on. */
const char *ibfab_node(void);

/* nanos.c */

/* What the clocks show at power-on: 2025-01-01 00:00:00 UTC, and an uptime that no program takes for "unset". */
#define START_DATE (1735689600 * SECOND)
#define START_UPTIME (1000 * SECOND)

/* To these four, NULL is the time-out of a call that has none. It is valid, and stands for NEVER. */
bool valid_time(const struct timespec *);
nanos to_nanos(const struct timespec *);
nanos from_timeval(const struct timeval *);
nanos deadline_at(const struct timespec *absolute);

struct timespec to_timespec(nanos);
struct timeval to_timeval(nanos);

/* link.c. The layouts are repeated in protocol_linux.go. */

enum op { OP_HELLO, OP_IDLE, OP_CHILD, OP_KILL, OP_EXEC, OP_TIMER, OP_REAL_PID, OP_SIMULATED_PID, OP_SPIN, OP_WAKE_ALL };

#define LONGEST_TAIL 4096 /* of what follows a request */
#define KEEP_TIMER (-1) /* as a timer's time: only read it */

/* The bits of a request's flags. */
enum {
	NEW_IMAGE = 1, /* in OP_HELLO */
	BUSY = 1,      /* in OP_IDLE: a thread only burns time */
	IDLING = 2,    /* in OP_IDLE: a thread wants to hear of each message and completion that the device writes */
};

struct request {
	int32_t op;
	int32_t id;     /* a process or a timer */
	int32_t signal;
	int32_t flags;
	nanos time;
	union {
		nanos interval; /* of a timer */
		picos resume;   /* in OP_IDLE: when the simulator will have caught up with a thread that is ahead */
	};
};

struct reply {
	picos now;
	int64_t value;
	nanos interval;
	int32_t signalled; /* a signal may be pending, or a child may have ended */
	int32_t written;   /* the device has written what an IDLING thread wants to hear of */
};

struct identity {
	int64_t pid;
	uint64_t seed;
	uint64_t outside[3]; /* inodes of the standard streams that came from outside the simulation */
	char host[64];
};

/* The simulator's time. A thread may be ahead of it; see thread_now. */
extern nanos now;
extern picos now_exactly;
extern struct identity identity;
extern pid_t simulator; /* its real process id */
extern dev_t pipe_device;
extern bool is_ibfab; /* this program is ibfab itself */

/* Returns at the process's first turn, and reports whether a signal may be pending. */
bool connect_to_simulator(bool new_image);
/* The reply may come after other processes have had turns. Each of the two may be followed by a tail. */
struct reply round_trip(struct request, struct iovec tail, struct iovec reply_tail);
/* Makes a tail of a text, or an empty one of NULL. */
struct iovec text_tail(const char *);
/* Is a poll that does not wait, and takes no simulated time. */
int poll_now(struct pollfd *, nfds_t count);
/* Has the next OP_IDLE end once a descriptor is ready. False means that it is not open. */
bool watch(int fd, short events);
/* Returns the simulator's copy of /proc/cpuinfo for that path, and any other path as it is. */
const char *replace_cpuinfo(const char *path);
uint64_t draw(void);
_Noreturn void give_up(const char *reason);

/* These are about the descriptors that this library keeps open. */
bool is_own_descriptor(int fd);
int highest_own_descriptor(void);
/* Moves ours away, if one of them has that number. */
void vacate_descriptor(int fd);
void close_own_descriptors(void);

/* scheduler.c, threads.c and threadsignals.c */

/*
 * Some programs count on time passing while they look again and again: OpenSM re-arms a timer with no delay until the
 * clock is past its deadline. So a wait that is over before it begins takes this long.
 */
#define BUSY_WAIT MICROSECOND

/* An aligned word of memory, and what it held when a wait began. */
struct word {
	volatile uint64_t *address;
	uint64_t value;
};

struct wait {
	const void *on;          /* what wake_one and wake_all are called with */
	nanos deadline;
	struct pollfd *fds;      /* ends when any is ready */
	nfds_t count;
	const sigset_t *mask;    /* in place of the thread's own, meanwhile */
	const sigset_t *accepts; /* blocked signals that end the wait */
	const struct word *words; /* ends when any has changed */
	size_t word_count;
	bool cancellable;
	bool idles;   /* it is a step of a thread that idles; unless it has words, any message from the device ends it */
	bool repeats; /* the thread has done nothing but look since its last such step */
};

/* What a thread has looked at in vain. It is cleared when the thread waits in earnest, or gets something to do. */
extern THREAD_LOCAL struct idling {
	bool begun, reads_clock;
	nanos since;
	int readings;   /* of the clock, since the last step */
	const void *cq; /* the first completion queue that it found empty */
	int rounds;     /* how often it has found that one empty since the last step */
	int other_polls;
} idling;

enum outcome {
	WOKEN, /* perhaps for nothing: look again */
	TIMED_OUT,
	INTERRUPTED, /* a handler has run */
	RESTARTED,   /* one with SA_RESTART has */
};

extern const char children; /* what a thread waits on for a child to end */
extern const char other_threads; /* and for any other thread to have done some work */

/* Every wrapper that needs the time or the identity calls this, since another library's constructor may run before ours. */
void join_clock(void);
/* Makes a round trip, and wakes the threads for which signals have come meanwhile. The caller must have blocked signals. */
struct reply exchange(struct request, const char *text);
/* Is exchange for a caller that has not blocked signals. */
struct reply ask(struct request, const char *text);
enum outcome await(const struct wait *);
/* Reports whether the calling thread is one that takes turns. */
bool is_scheduled(void);

/*
 * A thread that spends time runs ahead of the simulator, without giving up its turn. Its clocks show its own time, and
 * none of its waits ends before that. spend returns it, and catch_up reports whether it had to wait for the simulator.
 */
picos spend(picos);
nanos thread_now(void);
bool catch_up(void);
/* These turn a delay into a deadline and back, on the thread's own time. */
nanos after(nanos delay);
nanos left_until(nanos deadline);

bool wake_one(const void *on);
void wake_all(const void *on);
void maybe_yield(void);
void hold_signals(sigset_t *before);
void release_signals(const sigset_t *before);

/* host.c */

void fill_random(void *buffer, size_t size);

/* idling.c */

/* Waits for the next step of a thread that looks again and again. It sets the deadline itself. */
enum outcome await_step(struct wait);
void note_clock_reading(void);
void note_counter_reading(void);
/* Follows a system call that has declined to wait, and reports whether the thread should now take a step. */
bool note_failed_try(void);

/* inside.c */

bool status_of(int fd, struct stat *);
/* Returns an option of the level SOL_SOCKET, or 0 for a descriptor that is no socket. */
int socket_option(int fd, int option);
bool leads_inside(int fd, const struct stat *);
/* Is leads_inside for a caller that lacks the status. */
bool is_inside(int fd);
/* Reports whether a descriptor is a stream socket to another program, as those of simulated TCP are. */
bool is_stream(int fd);
/* These report whether a file is either end of a pseudo-terminal, and whether it is the master end. */
bool is_terminal(const struct stat *);
bool is_master(const struct stat *);
/* Reports whether a descriptor is a pseudo-terminal between simulated programs. */
bool is_own_terminal(int fd);
bool blocks(int fd);
bool is_ready(int fd, short events);
/* Reports whether a write could block on a pipe or a socket that another simulated program must empty. */
bool may_fill_up(int fd);

/* ready.c */

/*
 * Returns false, with errno set, if a signal or the socket's time-out ends the call. After a wait for POLLOUT, a pipe
 * or a socket takes PIPE_BUF bytes without blocking.
 */
bool await_ready(int fd, short events);
/* Waits until a read would not block. RANDOM means that the descriptor is /dev/random, and SIGNALLED that errno is set. */
enum source { READY, RANDOM, SIGNALLED };
enum source await_input(int fd);
/* Passes on the result of a call on a descriptor. A thread that keeps getting EAGAIN is made to take a step. */
ssize_t note_try(int fd, short events, ssize_t result);
/* Returns what is left of the first part of a message that is not yet done, which is empty at the message's end. */
struct iovec rest_of(const struct msghdr *, size_t done);

/* terminal.c */

ssize_t write_terminal(int fd, const char *data, size_t size);
/* Adds to a read from a terminal's master what was still on its way. It passes on the result of any other read. */
ssize_t read_rest_of_terminal(int fd, char *buffer, size_t size, ssize_t done);

/* process.c */

pid_t real_pid(pid_t simulated);

/* stdio.c */

void hook_stdio(void);

#endif
