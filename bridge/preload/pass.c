/*
 * Writes that need not wait for their result.
 *
 * A write is a call, so that it can return its error, and a sweep would spend most of its time in those round trips.
 * So the reply to a write may hold a pass: a description of further writes that are sure to succeed. Those go down the
 * descriptor's own socket, and get no reply. Any other call on a device cancels the pass.
 */
#include "bridge.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct pass {
	uint32_t writes;    /* How many it is still good for. */
	uint32_t serial_at; /* Each must have at this offset a big-endian number above the last. */
	uint32_t serial;
	unsigned char least[IBFAB_ONE_MAD], most[IBFAB_ONE_MAD]; /* The bounds of each byte. */
};

/* Whoever finds the lock taken does without the pass, so nobody waits for it. */
static bool locked;
static struct pass held;
static uint64_t held_inode, held_since;

static uint64_t calls_begun, calls_ended;

/* Processes that share a descriptor cannot cancel each other's passes. */
static bool shared;

static void note_fork(void)
{
	if (__atomic_load_n(&calls_begun, __ATOMIC_SEQ_CST) > 0)
		__atomic_store_n(&shared, true, __ATOMIC_SEQ_CST);
}

__attribute__((constructor)) static void prepare_passes(void)
{
	pthread_atfork(note_fork, NULL, NULL);
}

/* use_pass reports whether the pass covers a write, and if so counts that against it. */
static bool use_pass(uint64_t inode, const unsigned char *data)
{
	if (held.writes == 0 || held_inode != inode || held_since != __atomic_load_n(&calls_begun, __ATOMIC_SEQ_CST) ||
	    __atomic_load_n(&shared, __ATOMIC_SEQ_CST))
		return false;
	for (size_t i = 0; i < IBFAB_ONE_MAD; i++)
		if (data[i] < held.least[i] || data[i] > held.most[i])
			return false;
	uint32_t serial;
	memcpy(&serial, data + held.serial_at, sizeof serial);
	if (ntohl(serial) <= held.serial)
		return false;
	held.serial = ntohl(serial);
	held.writes--;
	return true;
}

bool ibfab_write_with_pass(int fd, uint64_t inode, const void *data, size_t length)
{
	if (length != IBFAB_ONE_MAD || __atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
		return false;
	int saved = errno;
	/* So few bytes are sent whole or not at all. */
	bool sent = use_pass(inode, data) && syscall(SYS_sendto, fd, data, length, MSG_NOSIGNAL | MSG_DONTWAIT, NULL, 0) > 0;
	errno = saved;
	__atomic_clear(&locked, __ATOMIC_RELEASE);
	return sent;
}

int ibfab_call_device(enum ibfab_op op, const struct iovec *request, int parts, void *reply, size_t *reply_size)
{
	uint64_t ended = __atomic_load_n(&calls_ended, __ATOMIC_SEQ_CST);
	uint64_t begun = __atomic_add_fetch(&calls_begun, 1, __ATOMIC_SEQ_CST);
	struct pass offered;
	size_t size = sizeof offered;
	int error = op == IBFAB_WRITE ? ibfab_call(op, request, parts, &offered, &size)
				      : ibfab_call(op, request, parts, reply, reply_size);

	if (op == IBFAB_WRITE && size < sizeof offered)
		ibfab_explain(&offered, size);

	/* Another thread's call may have changed the device since the simulator wrote the pass, so then we do not keep it. */
	bool alone = begun == ended + 1;
	if (op == IBFAB_WRITE && !error && size == sizeof offered && alone && !__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE)) {
		held = offered;
		held_since = begun;
		memcpy(&held_inode, request[0].iov_base, sizeof held_inode);
		__atomic_clear(&locked, __ATOMIC_RELEASE);
	}
	__atomic_add_fetch(&calls_ended, 1, __ATOMIC_SEQ_CST);
	return error;
}
