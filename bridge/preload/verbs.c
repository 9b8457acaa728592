/*
 * The data path of libibverbs, which makes no system call.
 *
 * The mlx4 provider writes WQEs into its rings, and then stores to the registers of its device. Here those are
 * ordinary pages. So we replace the context's table of operations, and after each call of the provider move what it
 * has stored into a log that the simulator shares. bridge/verbs/log.go has the same layout.
 *
 * A user need not have libibverbs' headers, so this file declares the few fields that it uses. Programs reach them by
 * inline functions, which is why they cannot move.
 */
#include "bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request {
	uint64_t id;
	struct request *next;
};

struct queue { /* The start of an SRQ and of a QP. */
	struct context *context;
	void *user, *pd;
};

struct srq {
	struct queue queue;
	uint32_t handle;
};

struct qp {
	struct queue queue;
	void *send_cq, *recv_cq, *srq;
	uint32_t handle;
};

struct cq {
	struct context *context;
	void *channel, *user;
	uint32_t handle;
	int entries;
	pthread_mutex_t mutex;
	pthread_cond_t condition;
	uint32_t events[2];
	/* Only an extended CQ has the rest. */
	uint32_t mask, status;
	uint64_t id;
	int (*start_poll)(struct cq *, void *attributes);
	int (*next_poll)(struct cq *);
};

typedef int post_function(struct queue *, struct request *first, struct request **refused);

struct operations {
	void *before_poll[11];
	int (*poll_cq)(struct cq *, int room, void *completions);
	int (*req_notify_cq)(struct cq *, int solicited_only);
	void *before_srq[7];
	post_function *post_srq_recv;
	void *before_post[4];
	post_function *post_send, *post_recv;
	void *rest[5];
};

struct context {
	void *device;
	struct operations operations;
	int fd;
};

/* The extended operations lie just before the context. */
struct extension {
	struct cq *(*create_cq_ex)(struct context *, void *attributes);
	void *others[12];
	uint64_t placeholder;
	size_t size;
};

/* The provider maps the first page as its UAR, and the second for BlueFlame. The log follows them. */
#define SEND_DOORBELL 0x14
#define CQ_DOORBELL 0x20
#define BLUEFLAME_BUFFER 256
#define BLUEFLAME_CHUNK 64
#define LOG_ENTRIES 256

/* On the real clock, a thread checks after this many empty polls that the fabric is still there. */
#define POLLS_BETWEEN_LOOKS 4096

enum kind { RUNG = 1, PUSHED, ARMED, RECEIVES, SRQ_RECEIVES };

struct entry {
	int64_t time; /* In picoseconds, when the call began. It is 0 on the real clock. */
	uint32_t kind;
	uint32_t count;  /* Of requests. */
	uint32_t handle; /* Of the queue. */
	uint32_t size;
	unsigned char stored[BLUEFLAME_BUFFER];
};

struct log {
	int64_t post_time, poll_time, blueflame_time; /* The host's costs, in picoseconds. */
	uint32_t written, taken;
	uint32_t announced; /* A byte is on its way to the simulator, which will then take all entries. */
	uint32_t padding;
	struct entry entries[LOG_ENTRIES];
};

struct extended_cq {
	struct extended_cq *next;
	struct cq *cq;
	int (*start_poll)(struct cq *, void *);
	int (*next_poll)(struct cq *);
};

/* An open device. Threads look through the list without a lock, so a closed one is used again rather than freed. */
struct adapter {
	struct adapter *next;
	bool used;
	struct context *context;
	struct operations provider;
	struct cq *(*create_cq_ex)(struct context *, void *);
	struct extended_cq *extended_cqs;
	pthread_mutex_t lock; /* Held from the provider's store until that is in the log. */
	unsigned char *uar, *blueflame;
	struct log *log;
};

static struct adapter *adapters;

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define PUSH(list, item)                                                                                            \
	for ((item)->next = LOAD(list);                                                                             \
	     !__atomic_compare_exchange_n(&(list), &(item)->next, item, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);)

static struct adapter *adapter_of(const struct context *context)
{
	struct adapter *a = LOAD(adapters);
	while (a && LOAD(a->context) != context)
		a = a->next;
	return a;
}

static int64_t spend(int64_t picoseconds)
{
	return ibfab_clock_spend ? ibfab_clock_spend(picoseconds) : 0;
}

/* begin_entry takes the lock, and returns the next entry of the log. */
static struct entry *begin_entry(struct adapter *a, enum kind kind)
{
	pthread_mutex_lock(&a->lock);
	if (a->log->written - LOAD(a->log->taken) == LOG_ENTRIES)
		ibfab_sync(a->context->fd);
	struct entry *e = &a->log->entries[a->log->written % LOG_ENTRIES];
	e->time = spend(0);
	e->kind = kind;
	e->count = e->handle = e->size = 0;
	return e;
}

/* end_entry publishes the entry, unless nothing has happened. The virtual clock reads the log after each turn unasked. */
static void end_entry(struct adapter *a, const struct entry *e)
{
	if (e->count > 0 || e->size > 0) {
		STORE(a->log->written, a->log->written + 1);
		if (!ibfab_clock_spend && !__atomic_exchange_n(&a->log->announced, 1, __ATOMIC_SEQ_CST))
			syscall(SYS_sendto, a->context->fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT, NULL, 0);
	}
	pthread_mutex_unlock(&a->lock);
}

/* take_store moves into an entry what a register holds, if anything. No store that means something is all zeros. */
static bool take_store(struct entry *e, unsigned char *stored, size_t size)
{
	static const unsigned char zeros[BLUEFLAME_BUFFER];
	if (memcmp(stored, zeros, size) == 0)
		return false;
	memcpy(e->stored, stored, e->size = size);
	memset(stored, 0, size);
	return true;
}

/* take_push is take_store for a BlueFlame buffer. The eighth byte of a WQE gives its size, in units of 16 bytes. */
static bool take_push(struct entry *e, unsigned char *buffer)
{
	size_t size = ((buffer[7] & 0x3f) * 16 + BLUEFLAME_CHUNK - 1) / BLUEFLAME_CHUNK * BLUEFLAME_CHUNK;
	return take_store(e, buffer, size < BLUEFLAME_BUFFER ? size : BLUEFLAME_BUFFER);
}

static uint32_t count_posted(const struct request *first, int error, struct request *const *refused)
{
	uint32_t count = 0;
	for (; first && !(error && first == *refused); first = first->next)
		count++;
	return count;
}

static int post_send(struct queue *qp, struct request *first, struct request **refused)
{
	struct adapter *a = adapter_of(qp->context);
	struct entry *e = begin_entry(a, RUNG);
	int error = a->provider.post_send(qp, first, refused);
	e->count = count_posted(first, error, refused);
	e->handle = ((struct qp *)qp)->handle;
	int64_t cost = e->count * a->log->post_time;
	if (take_push(e, a->blueflame) || take_push(e, a->blueflame + BLUEFLAME_BUFFER)) {
		e->kind = PUSHED;
		cost += e->size / BLUEFLAME_CHUNK * a->log->blueflame_time;
	} else {
		take_store(e, a->uar + SEND_DOORBELL, 4);
	}
	spend(cost);
	end_entry(a, e);
	return error;
}

static int post_receives(struct adapter *a, enum kind kind, uint32_t handle, struct queue *queue, struct request *first,
			 struct request **refused)
{
	struct entry *e = begin_entry(a, kind);
	int error = (kind == RECEIVES ? a->provider.post_recv : a->provider.post_srq_recv)(queue, first, refused);
	e->count = count_posted(first, error, refused);
	e->handle = handle;
	end_entry(a, e);
	return error;
}

static int post_recv(struct queue *qp, struct request *first, struct request **refused)
{
	return post_receives(adapter_of(qp->context), RECEIVES, ((struct qp *)qp)->handle, qp, first, refused);
}

static int post_srq_recv(struct queue *srq, struct request *first, struct request **refused)
{
	return post_receives(adapter_of(srq->context), SRQ_RECEIVES, ((struct srq *)srq)->handle, srq, first, refused);
}

static int req_notify_cq(struct cq *cq, int solicited_only)
{
	struct adapter *a = adapter_of(cq->context);
	struct entry *e = begin_entry(a, ARMED);
	int error = a->provider.req_notify_cq(cq, solicited_only);
	take_store(e, a->uar + CQ_DOORBELL, 8);
	end_entry(a, e);
	return error;
}

/* note_empty lets time pass, or on the real clock lets the simulator have the processor. It reports whether to poll again. */
static bool note_empty(const struct cq *cq)
{
	static IBFAB_THREAD_LOCAL unsigned polls;
	if (ibfab_clock_empty_poll)
		return ibfab_clock_empty_poll(cq);
	int saved = errno;
	struct pollfd ended = {.fd = cq->context->fd, .events = POLLRDHUP};
	if (++polls % POLLS_BETWEEN_LOOKS == 0 && syscall(SYS_ppoll, &ended, 1, &(struct timespec){0}, NULL, 0) > 0)
		ibfab_lose_device();
	syscall(SYS_sched_yield);
	errno = saved;
	return false;
}

static int poll_cq(struct cq *cq, int room, void *completions)
{
	struct adapter *a = adapter_of(cq->context);
	int count = a->provider.poll_cq(cq, room, completions);
	if (count == 0 && note_empty(cq))
		count = a->provider.poll_cq(cq, room, completions);
	if (count > 0)
		spend(count * a->log->poll_time);
	return count;
}

static struct extended_cq *extended_cq_of(struct adapter *a, const struct cq *cq)
{
	struct extended_cq *known = LOAD(a->extended_cqs);
	while (known && known->cq != cq)
		known = known->next;
	return known;
}

static int start_poll(struct cq *cq, void *attributes)
{
	struct adapter *a = adapter_of(cq->context);
	struct extended_cq *provider = extended_cq_of(a, cq);
	int error = provider->start_poll(cq, attributes);
	if (error == ENOENT && note_empty(cq))
		error = provider->start_poll(cq, attributes);
	if (!error)
		spend(a->log->poll_time);
	return error;
}

/* The provider holds the CQ's lock from start_poll on, so this must not wait. */
static int next_poll(struct cq *cq)
{
	struct adapter *a = adapter_of(cq->context);
	int error = extended_cq_of(a, cq)->next_poll(cq);
	if (!error)
		spend(a->log->poll_time);
	return error;
}

static struct cq *create_cq_ex(struct context *context, void *attributes)
{
	struct adapter *a = adapter_of(context);
	struct extended_cq *fresh = calloc(1, sizeof *fresh);
	struct cq *cq = fresh ? a->create_cq_ex(context, attributes) : NULL;
	struct extended_cq *known = cq ? extended_cq_of(a, cq) : NULL; /* A destroyed CQ may have had the same address. */
	if (cq && !known) {
		known = fresh;
		known->cq = cq;
		PUSH(a->extended_cqs, known);
	} else {
		free(fresh);
	}
	if (cq) {
		known->start_poll = cq->start_poll;
		known->next_poll = cq->next_poll;
		cq->start_poll = start_poll;
		cq->next_poll = next_poll;
	}
	return cq;
}

static size_t registers_size(void)
{
	return 2 * (size_t)getpagesize();
}

static struct adapter *claim_adapter(void)
{
	struct adapter *a = LOAD(adapters);
	while (a && __atomic_test_and_set(&a->used, __ATOMIC_SEQ_CST))
		a = a->next;
	if (!a && (a = calloc(1, sizeof *a))) {
		a->used = true;
		pthread_mutex_init(&a->lock, NULL);
		PUSH(adapters, a);
	}
	return a;
}

/* map_pages returns the memfd of an adapter's registers and log, or -1. */
static int map_pages(struct adapter *a)
{
	size_t size = registers_size() + sizeof *a->log;
	int fd = memfd_create("ibfab-uar", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	bool made = fd >= 0 && ftruncate(fd, size) == 0 && syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0;
	void *pages = made ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
	if (pages == MAP_FAILED) {
		if (fd >= 0)
			syscall(SYS_close, fd);
		return -1;
	}
	a->uar = pages;
	a->blueflame = a->uar + getpagesize();
	a->log = (struct log *)(a->uar + registers_size());
	return fd;
}

static void release_adapter(struct adapter *a)
{
	int saved = errno;
	if (a->uar)
		munmap(a->uar, registers_size() + sizeof *a->log);
	a->uar = NULL;
	for (struct extended_cq *known; (known = a->extended_cqs); free(known))
		a->extended_cqs = known->next;
	STORE(a->context, NULL);
	__atomic_clear(&a->used, __ATOMIC_SEQ_CST);
	errno = saved;
}

/* intercept puts our functions in the context's table, and keeps the provider's for them to call. */
static void intercept(struct adapter *a, struct context *context)
{
	struct operations *table = &context->operations;
	struct extension *extension = (struct extension *)context - 1;
	a->provider = *table;
	a->create_cq_ex = extension->create_cq_ex;
	table->post_send = post_send;
	table->post_recv = post_recv;
	table->post_srq_recv = post_srq_recv;
	table->poll_cq = poll_cq;
	table->req_notify_cq = req_notify_cq;
	if (a->create_cq_ex)
		extension->create_cq_ex = create_cq_ex;
	STORE(a->context, context);
}

/* A plug-in may have loaded libibverbs for itself alone, where RTLD_NEXT would not find it. */
static void *of_libibverbs(const char *name)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *function = library ? dlsym(library, name) : NULL;
	if (library)
		dlclose(library);
	if (!function)
		errno = ENOSYS;
	return function;
}

IBFAB_EXPORT struct context *ibv_open_device(void *device)
{
	struct context *(*open_device)(void *) = of_libibverbs("ibv_open_device");
	struct adapter *a = open_device ? claim_adapter() : NULL;
	if (!a)
		return NULL;
	struct ibfab_opening opening = {.pages = map_pages(a), .fd = -1, .socket = -1};
	ibfab_opening = &opening;
	struct context *context = opening.pages < 0 ? NULL : open_device(device);
	ibfab_opening = NULL;

	int saved = errno;
	if (context) {
		syscall(SYS_dup3, opening.socket, opening.fd, O_CLOEXEC);
		intercept(a, context);
	} else {
		release_adapter(a);
	}
	syscall(SYS_close, opening.socket);
	syscall(SYS_close, opening.pages);
	errno = saved;
	return context;
}

IBFAB_EXPORT int ibv_close_device(struct context *context)
{
	int (*close_device)(struct context *) = of_libibverbs("ibv_close_device");
	struct adapter *a = context ? adapter_of(context) : NULL;
	if (ibfab_clock_catch_up)
		ibfab_clock_catch_up();
	if (a)
		release_adapter(a);
	return close_device ? close_device(context) : -1;
}
