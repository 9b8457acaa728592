/* Pseudo-terminals between simulated programs. */
#include "clock.h"

#include <fcntl.h>

/*
 * mpirun reads each rank's output from a pseudo-terminal. Linux carries that from one end to the other in a thread of
 * its own, so whether the simulator sees it arrive is a race. A poll by the reader itself waits for that thread, so
 * every process gets a turn to look. The room that is left depends on the same thread, so the writer pauses after each
 * piece, and a reader that keeps up never lets the terminal fill.
 */
ssize_t write_terminal(int fd, const char *data, size_t size)
{
	enum { PIECE = 2048, PAUSE = 20 * MICROSECOND };
	static size_t since_pause;
	int flags = fcntl(fd, F_GETFL);
	size_t done = 0;

	while (done < size) {
		fcntl(fd, F_SETFL, flags | O_NONBLOCK);
		ssize_t written = NEXT(write)(fd, data + done, size - done < PIECE ? size - done : PIECE);
		fcntl(fd, F_SETFL, flags);
		if (written < 0 && errno == EAGAIN && !(flags & O_NONBLOCK))
			written = await(&(struct wait){.deadline = thread_now() + MILLISECOND}) == INTERRUPTED ? fail(EINTR) : 0;
		if (written < 0)
			return done ? (ssize_t)done : -1;
		done += (size_t)written;
		ask((struct request){.op = OP_WAKE_ALL}, NULL);
		if ((since_pause += (size_t)written) >= PIECE) {
			since_pause = 0;
			await(&(struct wait){.deadline = thread_now() + PAUSE});
		}
	}
	return (ssize_t)done;
}

/* The poll in is_ready waits for Linux's thread, so once it finds nothing, nothing is on its way. */
ssize_t read_rest_of_terminal(int fd, char *buffer, size_t size, ssize_t done)
{
	struct stat status;

	if (done <= 0 || (size_t)done == size || !status_of(fd, &status) || !is_master(&status))
		return done;
	for (ssize_t more; (size_t)done < size && is_ready(fd, POLLIN) && (more = NEXT(read)(fd, buffer + done, size - done)) > 0;)
		done += more;
	return done;
}
