/* The shell scripts, of ip and tc commands, that wire a lab. */
#pragma once

#include "lab/description.h"

#include <sys/types.h>

/* For the namespace that holds the switches. `pids` has a process of each host and router. */
char *wiring_for_switches(const Lab *lab, const pid_t *pids);

/* For a host's or router's own namespace, afterwards. */
char *wiring_for_node(const Lab *lab, int node);

/* Sets the rate at which `node` sends on a link. NaN takes the limit away. */
char *wiring_for_rate(const Lab *lab, int link, int node, double rate_bps);

/* The interfaces of a node, with commas between. */
char *wiring_ports(const Lab *lab, int node);

/* The lab's /etc/hosts. */
char *wiring_hosts_file(const Lab *lab);

/* The name of a node's end of a link. */
char *wiring_device(const Lab *lab, int link, int node);
