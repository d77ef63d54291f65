/* Pings the hosts that the job sends most to. With no pmond there to answer probes, their kernels
 * answer ICMP echoes. Any user may send those where net.ipv4.ping_group_range allows it. */
#pragma once

#include "common/base.h"
#include "trace/format/records.h"

typedef struct Pinger Pinger;

Pinger *pinger_new(void);
void pinger_free(Pinger *pinger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pinger, pinger_free)

/* `peers` is an array of SocketsRecord. */
void pinger_aim(Pinger *pinger, const GArray *peers);

/* Sends the pings that are due. Returns when the next are, or INT64_MAX. */
int64_t pinger_send(Pinger *pinger);

/* Appends a ProbesRecord for each path that has news, if it is time for that or `is_last`. */
void pinger_settle(Pinger *pinger, int64_t now_ns, bool is_last, GByteArray *records);
