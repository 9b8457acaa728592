/*
 * Threads that look again and again instead of waiting: at the clock, at descriptors, or at a completion queue.
 * Computing takes no simulated time, so such a loop would hold time still. It is made to wait in steps, which grow
 * while nothing happens so that a long loop costs few turns. A write of the device ends a step at once.
 */
#include "clock.h"

#define LONGEST_STEP MILLISECOND

/* A thread takes a step after reading the clock this many times in a row. */
#define READINGS_PER_STEP 1000
/* A trap or a failed system call takes far more wall time than such a reading does, so it counts as many. */
#define READINGS_PER_TRAP 25
#define READINGS_PER_TRY 100

/* A step is this fraction of the time that the thread has idled, which bounds how far it overshoots a time-out. */
#define PRECISE_FRACTION 64
#define POLLING_FRACTION 8

/*
 * An ordinary program may be working between its looks, so its steps grow only after this long. One that uses the
 * verbs or the cycle counter, or keeps trying a call that fails, is taken to be waiting.
 */
#define GRACE (10 * MILLISECOND)

/*
 * A loop may poll many queues, so it counts as idle only once it has found the same one empty so many times. If it does
 * not read the clock it has no time-out to overshoot, and takes long steps. It is given many rounds to end by itself.
 */
#define TIMED_ROUNDS 4
#define UNTIMED_ROUNDS 100
#define FIRST_UNTIMED_STEP (32 * MICROSECOND)
#define UNTIMED_GROWTH 3
/* A queue that does not come up again in so many polls is no longer part of the loop. */
#define LONGEST_ROUND 4096

/* Polling is how a program of the verbs waits in earnest, perhaps for minutes. After a second its steps grow on, slowly. */
#define SLOW_FRACTION 1024
#define LONGEST_POLLING_STEP (100 * MILLISECOND)

static bool waits_busily;

static nanos clamp(nanos value, nanos least, nanos most)
{
	return value < least ? least : value > most ? most : value;
}

static nanos step_after(nanos idled, const struct wait *wait)
{
	if (wait->words) /* whoever changes them ends the wait, so the steps only show that the thread is busy */
		return LONGEST_STEP;
	if (idling.cq) {
		bool polls = wait->on == &other_threads;
		nanos longest = clamp(idled / SLOW_FRACTION, LONGEST_STEP, LONGEST_POLLING_STEP);
		return polls && !idling.reads_clock ? clamp(idled * UNTIMED_GROWTH, FIRST_UNTIMED_STEP, longest)
						    : clamp(idled / POLLING_FRACTION, BUSY_WAIT, longest);
	}
	return waits_busily || idled >= GRACE ? clamp(idled / PRECISE_FRACTION, BUSY_WAIT, LONGEST_STEP) : BUSY_WAIT;
}

enum outcome await_step(struct wait wait)
{
	join_clock();
	nanos start = thread_now();
	wait.idles = true;
	wait.repeats = idling.begun;
	if (!idling.begun)
		idling.since = start;
	idling.begun = true;
	wait.deadline = start + step_after(start - idling.since, &wait);
	return await(&wait);
}

static bool is_step_due(int readings)
{
	return (idling.readings += readings) >= READINGS_PER_STEP && is_scheduled();
}

static void note_readings(int count)
{
	idling.reads_clock = true;
	if (is_step_due(count))
		await_step((struct wait){0});
}

bool note_failed_try(void)
{
	bool due = is_step_due(READINGS_PER_TRY);

	waits_busily |= due;
	return due;
}

void note_clock_reading(void)
{
	note_readings(1);
}

void note_counter_reading(void)
{
	waits_busily = true;
	note_readings(READINGS_PER_TRAP);
}

/* The device library calls the rest around the verbs. See spend and catch_up for the first two. */

EXPORT int64_t ibfab_clock_spend(int64_t picoseconds)
{
	waits_busily = true;
	if (picoseconds > 0)
		idling = (struct idling){0};
	return spend(picoseconds);
}

EXPORT bool ibfab_clock_catch_up(void)
{
	waits_busily = true;
	return catch_up();
}

/* Follows a poll that has found nothing, and reports whether time may have passed, so that another could succeed. */
EXPORT bool ibfab_clock_empty_poll(const void *cq)
{
	if (ibfab_clock_catch_up())
		return true;
	if (!idling.cq || (cq != idling.cq && ++idling.other_polls > LONGEST_ROUND)) {
		idling.cq = cq;
		idling.reads_clock = false;
	}
	if (cq != idling.cq)
		return false;
	idling.other_polls = 0;
	if (++idling.rounds < (idling.reads_clock ? TIMED_ROUNDS : UNTIMED_ROUNDS))
		return false;
	idling.rounds = 0;
	await_step((struct wait){.on = &other_threads});
	return true;
}
