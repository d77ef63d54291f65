/* Turns streams into a trace's tasks and hosts, and notes what is still to be matched. */
#pragma once

#include "trace/run/census.h"
#include "trace/run/decode_network.h"
#include "trace/run/unmatched.h"

/* The room in the trace's store that a task with this stream takes. */
size_t decode_room(const Census *census);
uint64_t decode_most_events(const Census *census);

/* Adds a task with empty lists. */
void decode_add_task(Trace *trace, const StreamHeader *header, const Census *census, int host,
                     int job);

/* Fills them. Several tasks may be decoded at once. With `supplies_load`, the load tags in the
 * stream stand in for its host's samples. Returns false if the stream has more than at its census.
 */
bool decode_thread(Trace *trace, int index, StreamReader *reader, const Census *census,
                   bool supplies_load, Unmatched *unmatched);

void decode_host(Trace *trace, int index, StreamReader *reader, NetworkDecoder *network);
