/* The host's samples for one traced run: its load, the processes that were active, the job's
 * sockets and the interfaces' drops. pmond and the job's own sampler both write them so. */
#pragma once

#include "common/address.h"
#include "loadmon/hidden_processes.h"
#include "loadmon/hidepid.h"
#include "loadmon/merged_sample.h"
#include "loadmon/recent_load.h"
#include "loadmon/sample.h"
#include "loadmon/sockets.h"
#include "netprobe/round_trips.h"

#include <math.h>

typedef struct {
    int fd; /* -1 if no file could be made */
    StreamHeader header;
    int64_t last_ns;
    Quotas *quotas;
    RecentLoad recent_load;
    UnseenProcesses unseen;
    SocketSampler *sockets;
    int64_t sockets_due_ns, interfaces_due_ns;
    double most_bytes_per_s, speed_bps; /* of the interface that has been busiest */
    GByteArray *records;                /* of the sample in hand */
    MergedSample merged;                /* not stored yet */
    int error;                          /* the errno of the first write that failed */
} HostStream;

/* The few measures of a sample that a run and the load page keep. */
HostLoad host_load(const Sample *rates);

/* Of all its CPUs; 0 if that is unknown. */
static inline int64_t host_load_busy_ns(const HostLoad *load)
{
    return (int64_t)fmax(
        load->value[LOAD_CPU_BUSY] * load->value[LOAD_CPU_COUNT] * (double)load->span_ns, 0);
}

/* Takes `fd`, or -1 with errno set. It goes on with a file that is not empty. `listen` is an
 * address of the host's that its interfaces may lack, or NULL. */
void host_stream_open(HostStream *stream, int fd, const char *host, const char *root, uid_t uid,
                      const Address *listen);
void host_stream_close(HostStream *stream);

/* Begins a sample. Returns whether the job alone fills the host, with nothing holding it back. */
bool host_stream_add(HostStream *stream, const HostLoad *load, ProcessTable *processes,
                     const JobProcesses *job, Hidepid hidepid);

static inline bool host_stream_wants_sockets(const HostStream *stream, const Sample *sample)
{
    return sample->clock_ns >= stream->sockets_due_ns;
}

/* Adds what is due of the network. Returns the SocketsRecords among that. */
GArray *host_stream_add_network(HostStream *stream, const Sample *sample, const Sample *rates);

/* Adds nothing if no probe was sent. */
void host_stream_add_probes(GByteArray *records, TripTally tally, const uint8_t address[16],
                            int64_t now_ns);

/* Stores its `records`. As the stream grows, ever more samples are merged, unless `is_last`. */
void host_stream_commit(HostStream *stream, int64_t clock_ns, bool is_last);
