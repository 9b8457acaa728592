/* Cases for the tests of clocks, waits and processes. The argument names one. */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct timeval began;

static void say(const char *what, long result)
{
	struct timeval t;
	gettimeofday(&t, NULL);
	timersub(&t, &began, &t);
	printf("%ld.%06ld %s %ld\n", (long)t.tv_sec, (long)t.tv_usec, what, result);
}

static void timeouts(void)
{
	int ends[2], epoll = epoll_create1(0);
	fd_set in;
	if (pipe(ends))
		abort();
	FD_ZERO(&in);
	FD_SET(ends[0], &in);
	epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN});
	say("usleep", usleep(7));
	say("poll", poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 20));
	say("select", select(ends[0] + 1, &in, NULL, NULL, &(struct timeval){3, 0}));
	say("epoll", epoll_wait(epoll, &(struct epoll_event){0}, 1, 300));
#if __GLIBC_PREREQ(2, 35)
	say("epoll", epoll_pwait2(epoll, &(struct epoll_event){0}, 1, &(struct timespec){0, 100000000}, NULL));
#else
	say("epoll", epoll_pwait(epoll, &(struct epoll_event){0}, 1, 100, NULL));
#endif
	if (fork() == 0) {
		sleep(10);
		_exit(write(ends[1], "x", 1) != 1);
	}
	FD_SET(ends[0], &in);
	say("select", select(ends[0] + 1, &in, NULL, NULL, NULL));
	say("epoll", epoll_wait(epoll, &(struct epoll_event){0}, 1, -1));
}

static void nothing(int signal)
{
	(void)signal;
}

static void alarms(void)
{
	int ends[2];
	char byte;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		abort();
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = nothing}, NULL);
	alarm(2);
	say("sleep left", sleep(10));
	alarm(1);
	say("read", read(ends[0], &byte, 1) < 0 && errno == EINTR);

	sigaction(SIGALRM, &(struct sigaction){.sa_handler = nothing, .sa_flags = SA_RESTART}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {1, 0}}, NULL);
	say("pause", pause());
	if (fork() == 0) {
		usleep(3500000);
		_exit(write(ends[1], "x", 1) != 1);
	}
	say("restarted read", read(ends[0], &byte, 1));

	signal(SIGALRM, SIG_DFL);
	say("alarm left", alarm(5));
	fflush(stdout);
	execlp("sleep", "sleep", "100", NULL);
}

static void children(void)
{
	char line[16] = "";
	pid_t child;
	int status;
	say("system", WEXITSTATUS(system("sleep 1; exit 3")));
	FILE *stream = popen("sleep 2; echo 42; exit 4", "r");
	say("popen", atoi(fgets(line, sizeof line, stream)));
	say("pclose", WEXITSTATUS(pclose(stream)));
	posix_spawnp(&child, "sleep", NULL, NULL, (char *[]){"sleep", "50", NULL}, (char *[]){NULL});
	sleep(4);
	kill(child, SIGTERM);
	say("same child", waitpid(child, &status, 0) == child);
	say("signal", WTERMSIG(status));
	say("no child", wait(NULL) < 0 && errno == ECHILD);
}

static void closes_all(void)
{
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	for (int fd = 800; fd < 920; fd++)
		dup2(STDOUT_FILENO, fd);
	close_range(3, 1000, 0);
	closefrom(3);
	say("sleep", sleep(1));
}

static long microseconds(void)
{
	struct timeval t;
	gettimeofday(&t, NULL);
	return (t.tv_sec - began.tv_sec) * 1000000 + t.tv_usec - began.tv_usec;
}

static void busy_waits(void)
{
	while (microseconds() < 5)
		continue;
	while (microseconds() < 10)
		usleep(0);
	say("busy", 0);
}

static void random_bytes(void)
{
	unsigned long drawn[2] = {0};
	FILE *device = fopen("/dev/urandom", "r");
	if (getrandom(&drawn[0], sizeof drawn[0], 0) > 0 && fread(&drawn[1], sizeof drawn[1], 1, device) == 1)
		printf("%lx %lx\n", drawn[0], drawn[1]);
}

int main(int count, char **words)
{
#define CASE(name) if (count == 2 && strcmp(words[1], name) == 0)
	gettimeofday(&began, NULL);
	CASE("timeouts") timeouts();
	CASE("alarms") alarms();
	CASE("children") children();
	CASE("closes-all") closes_all();
	CASE("random") random_bytes();
	CASE("crash") raise(SIGSEGV);
	CASE("spin") while (time(NULL) < began.tv_sec + 3600) continue;
	CASE("spin-polling") while (poll(NULL, 0, 0) == 0) continue;
	CASE("busy") busy_waits();
	return 0;
}
