/*
 * A program that uses the devices without libibumad, through the structures of Linux's own header.
 * Its first argument chooses what it does. It exits with 1 at the first thing that is not as on Linux.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/ib_user_mad.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d: not %s (errno %d)\n", __LINE__, #holds, errno), exit(1)))
#define FAILS(call, error) CHECK((call) == -1 && errno == error)

#define UMAD "/dev/infiniband/umad0"
#define ISSM "/dev/infiniband/issm0"

enum { HEADER = sizeof(struct ib_user_mad_hdr), MAD = 256, VENDOR_CLASS = 0x30, VENDOR_DATA = 40, GET = 1, SET = 2, DIRECTED = 0x81 };

struct packet {
	struct ib_user_mad_hdr header;
	uint8_t mad[MAD];
};

static int open_port(int flags)
{
	int fd = open(UMAD, O_RDWR | flags);
	CHECK(fd >= 0 && ioctl(fd, IB_USER_MAD_ENABLE_PKEY) == 0);
	return fd;
}

static uint32_t smp_agent(int fd)
{
	struct ib_user_mad_reg_req request = {.qpn = 0};
	CHECK(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &request) == 0);
	return request.id;
}

static int register_vendor(int fd, int serves)
{
	struct ib_user_mad_reg_req request = {
		.qpn = 1, .mgmt_class = VENDOR_CLASS, .mgmt_class_version = 1, .oui = {1, 2, 3}, .rmpp_version = 1,
		.method_mask = {serves << SET},
	};
	return ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &request) < 0 ? -1 : (int)request.id;
}

static void set_header(uint8_t *mad, uint8_t class, uint8_t method, uint32_t tid)
{
	memcpy(mad, (uint8_t[]){1, class, 1, method}, 4);
	memcpy(mad + 12, &(uint32_t){htonl(tid)}, 4);
}

static uint32_t tid_of(const uint8_t *mad) { return ntohl(*(const uint32_t *)(mad + 12)); }

/* node_info asks the neighbour, or with an exit the node beyond that port of the neighbour. */
static struct packet node_info(uint32_t agent, uint32_t tid, uint8_t exit)
{
	struct packet p = {.header = {.id = agent, .timeout_ms = 60000, .lid = 0xffff}};
	set_header(p.mad, DIRECTED, GET, tid);
	p.mad[7] = exit ? 2 : 1;
	p.mad[17] = 0x11;
	memset(p.mad + 32, 0xff, 4);
	p.mad[129] = 1;
	p.mad[130] = exit;
	return p;
}

enum { NOWHERE = 99 };

static int put(int fd, struct packet p) { return write(fd, &p, sizeof p); }

static void await(int fd) { CHECK(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) == 1); }

static void errors(void)
{
	FAILS(open("/dev/infiniband/umad1", O_RDWR), ENOENT);
	int fd = open_port(O_NONBLOCK);
	struct packet p;
	FAILS(read(fd, &p, sizeof p), EAGAIN);
	FAILS(put(fd, node_info(0, 1, 0)), EIO);
	FAILS(put(fd, node_info(32, 1, 0)), EINVAL);
	FAILS(ioctl(fd, IB_USER_MAD_UNREGISTER_AGENT, &(uint32_t){0}), EINVAL);
	FAILS(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &(struct ib_user_mad_reg_req){.qpn = 2}), EINVAL);
	FAILS(ioctl(fd, _IO(IB_IOCTL_MAGIC, 9)), ENOTTY);

	uint32_t agent = smp_agent(fd);
	FAILS(ioctl(fd, IB_USER_MAD_ENABLE_PKEY), EINVAL);
	p = node_info(agent, 1, 0);
	FAILS(write(fd, &p, HEADER + 35), EINVAL);
	CHECK(put(fd, p) == sizeof p);
	await(fd);
	FAILS(read(fd, &p, sizeof p - 1), EINVAL);
	CHECK(read(fd, &p, sizeof p) == sizeof p && p.header.status == 0 && p.header.length == sizeof p && p.header.id == agent);
	CHECK(p.mad[3] == 0x81 && tid_of(p.mad) == 1 && p.mad[64 + 2] == 2 /* a switch */);

	p = node_info(agent, 2, NOWHERE);
	p.header.timeout_ms = 5;
	p.header.retries = 2;
	CHECK(put(fd, p) == sizeof p);
	await(fd);
	CHECK(read(fd, &p, sizeof p) == HEADER + 24 && p.header.status == ETIMEDOUT && tid_of(p.mad) == 2);

	for (uint32_t id = 1; id < 32; id++)
		CHECK(smp_agent(fd) == id);
	FAILS(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &(struct ib_user_mad_reg_req){0}), ENOMEM);
}

/* Errors must still show in a long run of writes that succeed. */
static void sweep(void)
{
	int fd = open_port(0);
	uint32_t agent = smp_agent(fd), tid = 1000;
	for (int round = 0; round < 6; round++) {
		for (int i = 0; i < 130; i++)
			CHECK(put(fd, node_info(agent, ++tid, NOWHERE)) == sizeof(struct packet));
		struct packet p = node_info(agent, tid + 1, NOWHERE);
		switch (round) {
		case 0:
			FAILS(put(fd, node_info(agent, tid, NOWHERE)), EINVAL);
			break;
		case 1:
			FAILS(put(fd, node_info(agent + 1, tid + 1, NOWHERE)), EIO);
			break;
		case 2:
			p.mad[129] = 2; /* Not this port. */
			FAILS(put(fd, p), EINVAL);
			break;
		case 3:
			p.mad[7] = 64; /* Too many hops. */
			FAILS(put(fd, p), EINVAL);
			break;
		case 4:
			CHECK(put(fd, node_info(agent, 5, NOWHERE)) == sizeof p);
			FAILS(put(fd, node_info(agent, tid - 1, NOWHERE)), EINVAL);
			break;
		case 5:
			CHECK(ioctl(fd, IB_USER_MAD_UNREGISTER_AGENT, &agent) == 0);
			FAILS(put(fd, p), EIO);
		}
	}
}

static void header_sizes(void)
{
	enum { OLD = sizeof(struct ib_user_mad_hdr_old) };
	int fd = open(UMAD, O_RDWR);
	struct packet p = node_info(smp_agent(fd), 7, 0);
	uint8_t old[OLD + MAD];
	memcpy(old, &p.header, OLD);
	memcpy(old + OLD, p.mad, MAD);
	CHECK(write(fd, old, sizeof old) == sizeof old && read(fd, old, sizeof old) == sizeof old && tid_of(old + OLD) == 7);

	fd = open(UMAD, O_RDWR);
	struct ib_user_mad_reg_req2 request = {.flags = 2};
	FAILS(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request), EINVAL);
	CHECK(request.flags == IB_USER_MAD_REG_FLAGS_CAP);
	request = (struct ib_user_mad_reg_req2){.qpn = 1, .mgmt_class = VENDOR_CLASS, .mgmt_class_version = 1, .oui = 0x010203, .method_mask = {1 << SET}};
	CHECK(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request) == 0);
	FAILS(register_vendor(fd, 1), EINVAL); /* Both forms name the same service. */
	CHECK(put(fd, node_info(smp_agent(fd), 8, 0)) == sizeof p && read(fd, &p, sizeof p) == sizeof p && tid_of(p.mad) == 8);
}

enum { THREADS = 4, EACH = 300 };
static int shared_fd;
static uint32_t shared_agent, next_tid, answered[THREADS * EACH + 1];

static void *ask_and_read(void *unused)
{
	for (int i = 0; i < EACH; i++) {
		struct packet p = node_info(shared_agent, __atomic_add_fetch(&next_tid, 1, __ATOMIC_RELAXED), 0);
		CHECK(put(shared_fd, p) == sizeof p && read(shared_fd, &p, sizeof p) == sizeof p && p.header.status == 0);
		answered[tid_of(p.mad)]++;
	}
	return unused;
}

static void sharing(void)
{
	int fd = open_port(0), status;
	shared_agent = smp_agent(fd);
	shared_fd = dup(fd);
	close(fd);
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, ask_and_read, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int tid = 1; tid <= THREADS * EACH; tid++)
		CHECK(answered[tid] == 1);

	/* A daemon closes what it does not know, and uses the numbers again. */
	for (int other = 3; other < 100; other++)
		if (other != shared_fd)
			dup2(STDIN_FILENO, other);
	struct packet p = node_info(shared_agent, 5000, 0);
	CHECK(put(shared_fd, p) == sizeof p && read(shared_fd, &p, sizeof p) == sizeof p);
	if (fork() == 0) {
		CHECK(put(shared_fd, node_info(shared_agent, 5001, 0)) == sizeof p);
		CHECK(ioctl(shared_fd, IB_USER_MAD_UNREGISTER_AGENT, &(uint32_t){smp_agent(shared_fd)}) == 0);
		exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0 && read(shared_fd, &p, sizeof p) == sizeof p && tid_of(p.mad) == 5001);
}

static void issm(void)
{
	for (int i = 0; i < 50; i++) {
		int fd = open(ISSM, O_RDONLY | O_NONBLOCK);
		CHECK(fd >= 0);
		FAILS(open(ISSM, O_RDONLY | O_NONBLOCK), EAGAIN);
		close(fd);
	}
}

static void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static uint8_t pattern(size_t offset, uint32_t tid) { return offset % 251 + tid; }

static int send_message(int fd, int agent, int lid, size_t size, uint32_t tid)
{
	size_t length = HEADER + VENDOR_DATA + size;
	struct ib_user_mad *message = calloc(1, length);
	message->hdr = (struct ib_user_mad_hdr){.id = agent, .qpn = htonl(1), .qkey = htonl(0x80010000), .lid = htons(lid), .retries = 3};
	uint8_t *mad = (uint8_t *)message->data;
	set_header(mad, VENDOR_CLASS, SET, tid);
	mad[26] = 1; /* RMPP is active. */
	memcpy(mad + 37, (uint8_t[]){1, 2, 3}, 3);
	for (size_t i = 0; i < size; i++)
		mad[VENDOR_DATA + i] = pattern(i, tid);
	int result = write(fd, message, length) == (ssize_t)length ? 0 : -1;
	free(message);
	return result;
}

/* It stays, because closing the descriptor would cancel what is under way. */
static void send_messages(int lid, size_t size, int count)
{
	int fd = open_port(0), agent = register_vendor(fd, 0), sent = 0;
	while (sent < count && send_message(fd, agent, lid, size, sent + 1) == 0)
		sent++;
	CHECK(sent == count || errno == ENOMEM);
	printf("sent %d\n", sent);
	say("done");
	pause();
}

static void serve(int count)
{
	int fd = open_port(0);
	CHECK(register_vendor(fd, 1) >= 0 && open(ISSM, O_RDONLY) >= 0);
	say("serving");
	if (count == 0)
		pause();
	while (count-- > 0) {
		struct packet first;
		FAILS(read(fd, &first, sizeof first), ENOSPC);
		struct ib_user_mad *message = malloc(first.header.length);
		FAILS(read(fd, message, first.header.length - 1), ENOSPC);
		CHECK(read(fd, message, first.header.length) == (ssize_t)first.header.length && memcmp(message, &first, sizeof first) == 0);
		size_t size = first.header.length - HEADER - VENDOR_DATA;
		for (size_t i = 0; i < size; i++)
			CHECK(((uint8_t *)message->data)[VENDOR_DATA + i] == pattern(i, tid_of(first.mad)));
		printf("%zu bytes from LID %d QP %d\n", size, ntohs(first.header.lid), ntohl(first.header.qpn));
		free(message);
	}
}

static void scribble(void)
{
	int fd = open_port(0);
	struct packet p;
	CHECK(writev(fd, &(struct iovec){"nonsense", 8}, 1) == 8); /* The library does not see this. */
	CHECK(read(fd, &p, sizeof p) < 0);
}

int main(int count, char **args)
{
	const struct {
		const char *name;
		void (*run)(void);
	} checks[] = {{"errors", errors}, {"sweep", sweep}, {"headers", header_sizes}, {"sharing", sharing}, {"issm", issm}, {"scribble", scribble}};
	for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
		if (count == 2 && strcmp(args[1], checks[i].name) == 0)
			return checks[i].run(), 0;
	if (count == 5 && strcmp(args[1], "send") == 0)
		return send_messages(atoi(args[2]), atol(args[3]), atoi(args[4])), 0;
	CHECK(count == 3 && strcmp(args[1], "serve") == 0);
	serve(atoi(args[2]));
}
