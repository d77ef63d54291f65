/* The state of decoding one thread's stream, shared by the files that do it. */
#pragma once

#include "trace/run/decode.h"

typedef struct {
    Trace *trace;
    LooseEnds *ends;
    Task task;
    int32_t index;
    uint32_t job;    /* sets its contexts apart from those of the run's other MPI jobs */
    GArray *regions; /* int32_t: the stream's region id to the trace's, plus one */
    GArray *sites;   /* likewise */
    GArray *stack;   /* int32_t: the sites that are open */
    guint entered;   /* the moment of the last entry */
    CountersRecord counters;
    guint counted; /* the moment up to which the counters have been shared out */
    int64_t unplaced_delay_ns;
    uint16_t cpu;
    bool has_counters, lends_load;
} Decoder;

static inline Point decoder_last_point(const Decoder *decoder)
{
    return (Point){decoder->index, decoder->task.moments->len - 1};
}

Point decoder_add_moment(Decoder *decoder, int64_t time_ns, Step step);

/* Counts them for the innermost region. */
void decoder_add_bytes(Decoder *decoder, uint64_t bytes);

/* Notes a record that must be matched with those of other streams; ignores any other. */
void decode_loose_end(Decoder *decoder, int64_t time_ns, const Event *event);
