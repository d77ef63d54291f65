/* One host's end of a mapping: it sends probe packets and notes those that arrive. */
#pragma once

#include "common/address.h"
#include "netprobe/packet.h"

/* In place of an index into the pool of MAC addresses: our own as the source, and broadcast as
 * the destination. */
enum { POOL_NONE = -1 };

typedef struct Station Station;

/* Listens for trains on `address`, and with `wants_frames` for raw frames on its interface. */
Station *station_open(const Address *address, const uint8_t *secret, bool wants_frames,
                      GError **error);
void station_close(Station *station);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Station, station_close)

/* Sends a train as fast as the kernel takes it, and tells how long that took. */
MUST_CHECK bool station_send_train(Station *station, const Address *peer, uint32_t probe,
                                   int64_t *sending_ns, GError **error);

MUST_CHECK bool station_send_frame(Station *station, int source, int destination, uint32_t probe,
                                   GError **error);

/* When each packet of a probe arrived, on the host clock; 0 for those that have not. Arrivals
 * wait in the kernel, with its time stamps, until this is called. */
const int64_t *station_arrivals(Station *station, uint32_t probe);

/* Every broadcast reaches every station, asked or not: call station_drain whenever this
 * descriptor is readable. It is -1 without `wants_frames`. */
int station_frame_fd(const Station *station);
void station_drain(Station *station);

/* The host's addresses as "ADDRESS/BITS", without loopback and link-local ones. */
GStrv own_subnets(void);
