/*
 * Streams. Inside the C library, fgets and printf reach the kernel without passing our read and write, so a pipeline
 * such as "saquery | sort" would block out of the scheduler's sight. Every file stream does its I/O through one of two
 * exported tables of functions, and there we put our own.
 */
#include "clock.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>

static ssize_t (*stream_read)(FILE *, void *, ssize_t);
static ssize_t (*stream_write)(FILE *, const void *, ssize_t);

static ssize_t read_stream(FILE *stream, void *buffer, ssize_t size)
{
	switch (await_input(fileno(stream))) {
	case SIGNALLED:
		return -1;
	case RANDOM:
		fill_random(buffer, (size_t)size);
		return size;
	default:
		return stream_read(stream, buffer, size);
	}
}

static ssize_t write_stream(FILE *stream, const void *data, ssize_t size)
{
	if (is_own_terminal(fileno(stream))) {
		ssize_t written = write_terminal(fileno(stream), data, (size_t)size);
		stream->_flags |= written < size ? _IO_ERR_SEEN : 0;
		return written < 0 ? 0 : written;
	}
	if (!may_fill_up(fileno(stream)))
		return stream_write(stream, data, size);
	ssize_t done = 0;
	while (done < size) {
		if (!await_ready(fileno(stream), POLLOUT))
			continue; /* only the C library can mark the stream as failed */
		ssize_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
		ssize_t written = stream_write(stream, (const char *)data + done, piece);
		done += written;
		if (written < piece)
			break;
	}
	return done;
}

static void replace(const char *table_name, const void *old, void *replacement)
{
	void **table = dlsym(RTLD_NEXT, table_name);
	const ElfW(Sym) *symbol;
	Dl_info unused;
	uintptr_t page = (uintptr_t)getpagesize();

	if (!table || !old || !dladdr1(table, &unused, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
		return;
	for (size_t i = 0; i < symbol->st_size / sizeof *table; i++) {
		/* The page stays writable: in some versions it also holds variables. */
		if (table[i] == old && mprotect((void *)((uintptr_t)&table[i] & -page), page, PROT_READ | PROT_WRITE) == 0)
			table[i] = replacement;
	}
}

void hook_stdio(void)
{
	static const char *const tables[] = {"_IO_file_jumps", "_IO_wfile_jumps"};

	stream_read = dlsym(RTLD_NEXT, "_IO_file_read");
	stream_write = dlsym(RTLD_NEXT, "_IO_file_write");
	for (int i = 0; i < 2; i++) {
		replace(tables[i], stream_read, read_stream);
		replace(tables[i], stream_write, write_stream);
	}
	/* Line buffering saves the output of a program that is killed. It is not needed for a pipe to another program. */
	if (getenv("IBFAB_LINE_BUFFERED") && !is_inside(STDOUT_FILENO))
		setvbuf(stdout, NULL, _IOLBF, 0);
}
