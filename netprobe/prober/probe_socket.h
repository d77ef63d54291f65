/* A UDP socket for probe packets, with the kernel's time stamps. They are on the wall clock. */
#pragma once

#include "common/address.h"
#include "netprobe/prober/packet.h"

typedef struct {
    int fd;
    bool is_v6;
    const uint8_t *secret;
    int room; /* for so many full-size packets */
} ProbeSocket;

typedef struct {
    ProbeHeader header;
    Address from;
    int64_t arrived_ns;
    int ttl;
    int64_t stamp_ns;   /* the kernel's, or 0 */
    int64_t card_ns;    /* the card's, on a clock of its own; or 0 */
    uint32_t overflows; /* the packets that the socket has had no room for */
    uint8_t bytes[PROBE_HEADER_BYTES];
    size_t size;
} Received;

int64_t probe_clock_ns(void);

/* `secret` must outlive it. With `wants_errors`, routers' complaints can be read from it. */
MUST_CHECK bool probe_socket_open(ProbeSocket *probes, const Address *address,
                                  const uint8_t *secret, bool wants_errors, GError **error);

void probe_socket_set_ttl(const ProbeSocket *probes, int ttl);

/* Sends a bare header. What cannot be sent is lost, like any packet. */
void probe_socket_send(const ProbeSocket *probes, const Address *to, const ProbeHeader *header,
                       bool wants_stamp);

/* Sends a bare header. Returns when it joined the interface's queue, whose wait belongs to the
 * link; or 0 if it has not yet, as when it waits for ARP. */
int64_t probe_socket_send_timed(const ProbeSocket *probes, const Address *to,
                                const ProbeHeader *header);

/* Sends full-size packets, numbered from the header's sequence, and hands them to the kernel
 * `bundle` at a time. Returns how many it took.
 */
int probe_socket_send_burst(const ProbeSocket *probes, const Address *to, ProbeHeader header,
                            int count, int bundle);

/* Returns false if nothing waits. A packet that is not of this mapping has `arrived_ns` 0. */
bool probe_socket_receive(const ProbeSocket *probes, Received *packet);

/* How many packets have found the socket full. */
uint32_t probe_socket_overflows(const ProbeSocket *probes);

/* When the last packet that wanted a stamp left; 0 if the kernel has nothing new to tell. */
int64_t probe_socket_departure_ns(const ProbeSocket *probes);

/* A router that dropped a packet for its TTL. `sequence` is -1 unless it quoted the header. */
bool probe_socket_complaint(const ProbeSocket *probes, Address *router, int *sequence);
