/* Turns hosts' records of the network into their samples of sockets, probes and ports. */
#pragma once

#include "trace/run/trace.h"

typedef struct NetworkDecoder NetworkDecoder;

NetworkDecoder *network_decoder_new(Trace *trace);
void network_decoder_free(NetworkDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NetworkDecoder, network_decoder_free)

/* Ignores a record of any other kind. `time_ns` is on the run's clock. */
void decode_network(NetworkDecoder *decoder, int index, int64_t time_ns, const Record *record);

/* Once every host has told its addresses: names the samples' peers, and puts them in order. */
void network_decoder_finish(NetworkDecoder *decoder);

/* After that: whether most of the job's TCP went to the addresses at which the map was probed. */
bool network_decoder_used_mapped_addresses(const NetworkDecoder *decoder);
