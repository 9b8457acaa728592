/*
 * The preload library gives a program the devices and the sysfs tree of a simulated node. It only carries calls to
 * the simulator; what they mean is decided there. protocol_linux.go describes the messages.
 *
 * A file calls only those on lower floors. A test holds the compiled files to this table:
 *
 *   floor 7: verbs.c
 *   floor 6: device.c path.c
 *   floor 5: execl.c ucma.c
 *   floor 4: exec.c netdata.c netlinks.c netnames.c netshm.c netsocket.c
 *   floor 3: hide.c netcall.c opening.c pass.c
 *   floor 2: call.c
 *   floor 1: environment.c find.c
 *
 * Include this file first: it decides which variants of libc's functions the headers declare.
 */
#ifndef IBFAB_BRIDGE_H
#define IBFAB_BRIDGE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <alloca.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#define IBFAB_EXPORT __attribute__((visibility("default")))

/* A thread's variable that can be reached without allocating, as a signal handler or an allocator must. */
#define IBFAB_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The function of that name which this library hides. Constructors of other libraries may call before ours has run. */
#define IBFAB_REAL(name)                                                    \
	({                                                                  \
		static void *ibfab_next;                                    \
		void *ibfab_found = __atomic_load_n(&ibfab_next, __ATOMIC_RELAXED); \
		if (!ibfab_found) {                                         \
			ibfab_found = dlsym(RTLD_NEXT, #name);              \
			__atomic_store_n(&ibfab_next, ibfab_found, __ATOMIC_RELAXED); \
		}                                                           \
		(__typeof__(&name))ibfab_found;                             \
	})

#define IBFAB_SOCKET "/ibfab.sock"
#define IBFAB_ATTRIBUTE_SOCKET "/sysfs.sock"
#define IBFAB_MAX_REQUEST (256u << 20)
#define IBFAB_MAX_PARTS 7
#define IBFAB_ONE_MAD (64 + 256) /* With its header. */

enum ibfab_op {
	IBFAB_LOCATE = 1,
	IBFAB_READ_FILE,
	IBFAB_OPEN,
	IBFAB_WRITE,
	IBFAB_IOCTL,
	IBFAB_SYNC,
	IBFAB_FAILING,
	IBFAB_WRITE_WITH_PIPE,
	IBFAB_NETWORK,
	IBFAB_INSPECT,
};

/* In place of an errno: the write is a command that makes a descriptor for events, and must come with a pipe. */
#define IBFAB_NEEDS_PIPE 4096

/* In place of an errno, plus some nanoseconds: the write is to be repeated after so long. */
#define IBFAB_PAUSE (1 << 30)

/* Descriptors that go to the simulator with a request. */
struct ibfab_passed {
	int count;
	int fds[2];
};

/* The clock's library has these. On the real clock they are NULL. */
#define IBFAB_OF_CLOCK __attribute__((weak, visibility("default")))
IBFAB_OF_CLOCK int64_t ibfab_clock_spend(int64_t picoseconds);
IBFAB_OF_CLOCK bool ibfab_clock_catch_up(void);
IBFAB_OF_CLOCK bool ibfab_clock_empty_poll(const void *cq);

/*
 * environment.c
 */

/* ibfab_folder returns the path of the simulator's folder, or "". */
const char *ibfab_folder(void);

/* ibfab_node returns the selector of the process's node, or "" for the default one. The clock's library calls it too. */
const char *ibfab_node(void);

/*
 * IBFAB_COMPLETE copies an environment and adds what a program needs to stay in the simulation. The copy is on the
 * caller's stack, because a child of vfork must not allocate.
 */
#define IBFAB_COMPLETE(wanted) ibfab_complete_environment(wanted, alloca(ibfab_environment_slots(wanted) * sizeof(char *)))
size_t ibfab_environment_slots(char *const *wanted);
char **ibfab_complete_environment(char *const *wanted, char **slots);

/* ibfab_restore_environment completes the process's own environment. It fails if memory is short. */
bool ibfab_restore_environment(void);

/*
 * call.c. These use system calls alone: they take no lock, are not cancellation points, and wait in real time.
 */

/*
 * ibfab_connect returns a new connection that is closed on exec, or -1. Its type is SOCK_SEQPACKET if it is to become
 * a file of sysfs that is open for writing, and otherwise SOCK_STREAM.
 */
int ibfab_connect(int type);

/*
 * ibfab_call_on sends a request in up to IBFAB_MAX_PARTS parts, and returns 0 or the errno of its failure.
 * reply_size, unless NULL, goes in as the room in reply and comes out as what was stored. passed may be NULL.
 */
int ibfab_call_on(int fd, uint32_t op, const struct iovec *request, int parts, const struct ibfab_passed *passed, void *reply,
		  size_t *reply_size);

/* ibfab_call is ibfab_call_on with the calling thread's own connection. */
int ibfab_call(uint32_t op, const struct iovec *request, int parts, void *reply, size_t *reply_size);

/* ibfab_sync returns once the simulator has done all that is pending on a device. */
void ibfab_sync(int fd);

/* ibfab_receive reads exactly size bytes from a socket, or skips them if buffer is NULL. It fails at the end of input. */
bool ibfab_receive(int fd, void *buffer, size_t size);

/* ibfab_inode returns the number by which the simulator knows a descriptor and all its duplicates, or 0. */
uint64_t ibfab_inode(int fd);

/* ibfab_explain prints a text from the simulator on the standard error, unless this process has printed one before. */
void ibfab_explain(const void *text, size_t size);

/* ibfab_fail sets errno and returns -1. */
int ibfab_fail(int error);

/*
 * opening.c
 */

/*
 * While ibv_open_device runs, the provider must be able to map its descriptor. So it is given the memfd that holds
 * the device's registers, and the socket takes over that number afterwards.
 */
struct ibfab_opening {
	int pages;  /* The memfd. */
	int fd;     /* The provider's descriptor, or -1 until it has opened the device. */
	int socket; /* The device behind that. */
};

/* It is NULL outside ibv_open_device. */
extern IBFAB_THREAD_LOCAL struct ibfab_opening *ibfab_opening;

/* ibfab_socket_behind returns the socket that a descriptor stands in for, or else the descriptor itself. */
int ibfab_socket_behind(int fd);

/* ibfab_note_opened returns the descriptor to give the program for a device that has just been opened, or -1. */
int ibfab_note_opened(int socket, dev_t number);

/*
 * ucma.c
 */

/* ibfab_write_with_events is the call for a write, and does what rdma_cm's reply asks for. It returns 0 or an errno. */
int ibfab_write_with_events(int fd, const struct iovec request[2]);

/*
 * device.c
 */

/* ibfab_lose_device tells the process that its fabric is gone, and fails with EIO. */
ssize_t ibfab_lose_device(void);

/*
 * find.c. The clock's library calls these too. Each is given room for PATH_MAX bytes.
 */

/* ibfab_find_program finds the file that the C library would run. It searches PATH if the caller says so. */
bool ibfab_find_program(const char *name, bool search, char *found);

/* ibfab_path_at returns a path for a name in an open folder. An empty name stands for the descriptor's own file. */
const char *ibfab_path_at(int dir, const char *name, char *room);

/*
 * hide.c
 */

/* These keep a program that is about to start from the machine's own adapters. If they cannot, they explain and set errno. */
bool ibfab_may_exec(const char *name, bool search);
bool ibfab_may_spawn(const char *name, bool search);

/*
 * pass.c
 */

/* ibfab_write_with_pass sends a write without waiting for a reply, if a pass covers it. It reports whether one did. */
bool ibfab_write_with_pass(int fd, uint64_t inode, const void *data, size_t length);

/* ibfab_call_device is ibfab_call for a write or an ioctl, whose first part is the inode. */
int ibfab_call_device(enum ibfab_op op, const struct iovec *request, int parts, void *reply, size_t *reply_size);

#endif
