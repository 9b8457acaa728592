// Asks for a class's ClassPortInfo on a global route, and prints the route of the answer.
// Usage: global CLASS VERSION LID GID SOURCE_INDEX
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
	int fd = open("/dev/infiniband/umad0", O_RDWR);
	struct ib_user_mad_reg_req agent = {.qpn = 1};
	if (argc != 6 || ioctl(fd, IB_USER_MAD_ENABLE_PKEY) || ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &agent))
		return 2;

	struct {
		struct ib_user_mad_hdr to;
		unsigned char mad[256];
	} packet = {
		.to = {
			.id = agent.id, .timeout_ms = 2000, .qpn = htonl(1), .qkey = htonl(0x80010000), .lid = htons(atoi(argv[3])),
			.grh_present = 1, .gid_index = atoi(argv[5]), .hop_limit = 3, .traffic_class = 0x5a, .flow_label = htonl(0x12345),
		},
		.mad = {1, atoi(argv[1]), atoi(argv[2]), 1, [15] = 7, [17] = 1},
	};
	inet_pton(AF_INET6, argv[4], packet.to.gid);
	if (write(fd, &packet, sizeof packet) < 0) {
		perror("write");
		return 0;
	}
	poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 10000);
	if (read(fd, &packet, sizeof packet) < 0)
		return 2;

	char gid[INET6_ADDRSTRLEN];
	struct ib_user_mad_hdr *from = &packet.to;
	printf("status %d grh %d gid %s index %d hops %d class %#x flow %#x\n", from->status, from->grh_present,
	       inet_ntop(AF_INET6, from->gid, gid, sizeof gid), from->gid_index, from->hop_limit, from->traffic_class, ntohl(from->flow_label));
	return 0;
}
