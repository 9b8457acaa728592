/* The names of simulated hosts. None of these functions reads /etc/hosts, or asks a name server. */
#include "net.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool own_name(char name[NET_TEXT])
{
	return net_is_simulated() && net_call(&(struct net_message){.op = NET_HOST_NAME}, NULL, name) == 0;
}

static bool copy_name(char *to, size_t room, const char *name)
{
	if (strlen(name) >= room)
		return false;
	strcpy(to, name);
	return true;
}

IBFAB_EXPORT int gethostname(char *name, size_t room)
{
	char own[NET_TEXT];
	if (!own_name(own))
		return IBFAB_REAL(gethostname)(name, room);
	return copy_name(name, room, own) ? 0 : ibfab_fail(ENAMETOOLONG);
}

IBFAB_EXPORT int __gethostname_chk(char *name, size_t size, size_t room)
{
	if (size > room)
		abort();
	return gethostname(name, size);
}

IBFAB_EXPORT int uname(struct utsname *names)
{
	return IBFAB_REAL(uname)(names) < 0 ? -1 : gethostname(names->nodename, sizeof names->nodename);
}

/* resolve finds the address of a host's name or of a number, and the name to go with it. */
static bool resolve(const char *name, struct in_addr *address, char canonical[NET_TEXT])
{
	struct net_message message = {.op = NET_RESOLVE};
	if (inet_aton(name, address))
		return copy_name(canonical, NET_TEXT, name);
	bool found = net_call(&message, name, canonical) == 0;
	*address = message.address;
	return found;
}

static bool name_of(struct in_addr address, char name[NET_TEXT])
{
	return net_call(&(struct net_message){.op = NET_NAME_OF, .address = address}, NULL, name) == 0;
}

/* The C library's own would look up the machine's name. As it does, this swaps the halves of the host's address. */
IBFAB_EXPORT long gethostid(void)
{
	char own[NET_TEXT], canonical[NET_TEXT];
	struct in_addr address;
	if (!own_name(own) || !resolve(own, &address, canonical))
		return IBFAB_REAL(gethostid)();
	return (int32_t)(address.s_addr << 16 | address.s_addr >> 16);
}

/* The C library builds the list from the address as a number, which needs no name server. */
IBFAB_EXPORT int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **list)
{
	if (!net_is_simulated())
		return IBFAB_REAL(getaddrinfo)(name, service, hints, list);
	struct addrinfo wanted = hints ? *hints : (struct addrinfo){0};
	char number[INET_ADDRSTRLEN], canonical[NET_TEXT] = "";
	bool is_ipv6 = name && strchr(name, ':');
	if (name && !is_ipv6 && strcmp(name, "*") != 0 && !(wanted.ai_flags & AI_NUMERICHOST)) {
		struct in_addr address;
		if (!resolve(name, &address, canonical))
			return EAI_NONAME;
		name = inet_ntop(AF_INET, &address, number, sizeof number);
	}
	if (wanted.ai_family == AF_UNSPEC && !is_ipv6)
		wanted.ai_family = AF_INET;
	wanted.ai_flags = (wanted.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
	int error = IBFAB_REAL(getaddrinfo)(name, service, &wanted, list);
	if (!error && (*list)->ai_canonname && canonical[0]) {
		free((*list)->ai_canonname);
		(*list)->ai_canonname = strdup(canonical);
	}
	return error;
}

IBFAB_EXPORT int getnameinfo(const struct sockaddr *address, socklen_t size, char *host, socklen_t host_room, char *service,
			     socklen_t service_room, int flags)
{
	if (!net_is_simulated() || !host || host_room == 0 || flags & NI_NUMERICHOST)
		return IBFAB_REAL(getnameinfo)(address, size, host, host_room, service, service_room, flags);
	char name[NET_TEXT];
	bool is_ipv4 = address && size >= sizeof(struct sockaddr_in) && address->sa_family == AF_INET;
	if (!is_ipv4 || !name_of(((const struct sockaddr_in *)address)->sin_addr, name))
		return IBFAB_REAL(getnameinfo)(address, size, host, host_room, service, service_room, flags | NI_NUMERICHOST);
	if (!copy_name(host, host_room, name))
		return EAI_OVERFLOW;
	return service ? IBFAB_REAL(getnameinfo)(address, size, NULL, 0, service, service_room, flags & ~NI_NAMEREQD) : 0;
}

/* What a struct hostent points to. */
struct host_data {
	char *addresses[2];
	struct in_addr address;
	char name[];
};

/* describe ends a function of the gethostbyname_r family. Without a name there is no such host. */
static int describe(const char *name, struct in_addr address, struct hostent *entry, char *buffer, size_t room,
		    struct hostent **found, int *error)
{
	size_t padding = -(uintptr_t)buffer % __alignof__(struct host_data);
	*found = NULL;
	if (!name) {
		*error = HOST_NOT_FOUND;
		return 0;
	}
	if (room < padding + sizeof(struct host_data) + strlen(name) + 1) {
		*error = NETDB_INTERNAL;
		return errno = ERANGE;
	}
	struct host_data *data = (struct host_data *)(buffer + padding);
	*data = (struct host_data){.addresses = {(char *)&data->address}, .address = address};
	*entry = (struct hostent){strcpy(data->name, name), &data->addresses[1], AF_INET, sizeof address, data->addresses};
	*found = entry;
	*error = NETDB_SUCCESS;
	return 0;
}

IBFAB_EXPORT int gethostbyname2_r(const char *name, int family, struct hostent *entry, char *buffer, size_t room,
				  struct hostent **found, int *error)
{
	if (!net_is_simulated())
		return IBFAB_REAL(gethostbyname2_r)(name, family, entry, buffer, room, found, error);
	char canonical[NET_TEXT];
	struct in_addr address = {0};
	bool known = family == AF_INET && resolve(name, &address, canonical);
	return describe(known ? canonical : NULL, address, entry, buffer, room, found, error);
}

IBFAB_EXPORT int gethostbyname_r(const char *name, struct hostent *entry, char *buffer, size_t room, struct hostent **found,
				 int *error)
{
	return gethostbyname2_r(name, AF_INET, entry, buffer, room, found, error);
}

IBFAB_EXPORT int gethostbyaddr_r(const void *given, socklen_t size, int family, struct hostent *entry, char *buffer,
				 size_t room, struct hostent **found, int *error)
{
	if (!net_is_simulated())
		return IBFAB_REAL(gethostbyaddr_r)(given, size, family, entry, buffer, room, found, error);
	char name[NET_TEXT];
	struct in_addr address = {0};
	bool known = family == AF_INET && size == sizeof address && name_of(*(struct in_addr *)memcpy(&address, given, size), name);
	return describe(known ? name : NULL, address, entry, buffer, room, found, error);
}

/* The body of a function that returns its result in memory of its own. */
#define WITH_OWN_ENTRY(name, ...)                                                  \
	static struct hostent entry;                                               \
	static char buffer[2 * NET_TEXT];                                          \
	struct hostent *found;                                                     \
	if (!net_is_simulated())                                                   \
		return IBFAB_REAL(name)(__VA_ARGS__);                              \
	name##_r(__VA_ARGS__, &entry, buffer, sizeof buffer, &found, &h_errno);    \
	return found

IBFAB_EXPORT struct hostent *gethostbyname(const char *name) { WITH_OWN_ENTRY(gethostbyname, name); }
IBFAB_EXPORT struct hostent *gethostbyname2(const char *name, int family) { WITH_OWN_ENTRY(gethostbyname2, name, family); }

IBFAB_EXPORT struct hostent *gethostbyaddr(const void *address, socklen_t size, int family)
{
	WITH_OWN_ENTRY(gethostbyaddr, address, size, family);
}

/* The rest would reach a name server from inside the C library, past our socket function. So they fail. */

IBFAB_EXPORT int getaddrinfo_a(int mode, struct gaicb *list[], int count, struct sigevent *event)
{
	if (!net_is_simulated())
		return IBFAB_REAL(getaddrinfo_a)(mode, list, count, event);
	errno = ENOSYS;
	return EAI_SYSTEM;
}

static int no_name_server(void)
{
	h_errno = NO_RECOVERY;
	return ibfab_fail(ECONNREFUSED);
}

#define UNPACK(...) __VA_ARGS__
#define NEEDS_NAME_SERVER(call, parameters, ...)                                                          \
	IBFAB_EXPORT int res_##call parameters                                                            \
	{                                                                                                 \
		return net_is_simulated() ? no_name_server() : IBFAB_REAL(res_##call)(__VA_ARGS__);       \
	}                                                                                                 \
	IBFAB_EXPORT int res_n##call(res_state state, UNPACK parameters)                                  \
	{                                                                                                 \
		return net_is_simulated() ? no_name_server() : IBFAB_REAL(res_n##call)(state, __VA_ARGS__); \
	}

#if __GLIBC_PREREQ(2, 34) /* Before that they were in another library, under other names. */
NEEDS_NAME_SERVER(query, (const char *name, int class, int type, u_char *answer, int room), name, class, type, answer, room)
NEEDS_NAME_SERVER(search, (const char *name, int class, int type, u_char *answer, int room), name, class, type, answer, room)
NEEDS_NAME_SERVER(querydomain, (const char *name, const char *domain, int class, int type, u_char *answer, int room), name,
		  domain, class, type, answer, room)
NEEDS_NAME_SERVER(send, (const u_char *query, int size, u_char *answer, int room), query, size, answer, room)
#endif
