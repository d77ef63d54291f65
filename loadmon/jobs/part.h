/* A job's part on one host: what it used over time, and what it lost to whom. */
#pragma once

#include "common/json.h"
#include "trace/format/records.h"

enum { JOB_ID_BYTES = 64, JOB_MOST_STEPS = 32, JOB_MOST_LOSSES = 48, JOB_MOST_PORTS = 16 };

/* Sums over a step. Those from JOB_HOST_BUSY on are the whole host's. NaN is unknown. */
typedef enum {
    JOB_SPAN,
    JOB_CPU,
    JOB_DELAY, /* of the thread that waited longest for a CPU */
    JOB_THROTTLED,
    JOB_FAULTS,
    JOB_DISK,
    JOB_MEMORY, /* the most, and no sum */
    JOB_HOST_BUSY,
    JOB_HOST_RX,
    JOB_HOST_TX,
    JOB_HOST_SEGMENTS,
    JOB_MEASURES
} JobMeasure;

extern const char *const job_measure_keys[JOB_MEASURES];
extern const char *const port_counter_keys[PORT_COUNTERS];

/* One culprit's doing, for a stretch of time. */
typedef struct {
    const char *cause; /* as in JSON; a constant */
    char process[16];  /* or empty */
    uint32_t uid;
    double from_s, to_s;
    double lost_s, low_s, high_s;
    double count; /* of faults or resends; or the CPUs that a crowd wanted */
    int cpus;     /* that the crowd had */
} JobLoss;

typedef struct {
    int64_t key;           /* in the store, or 0 */
    char id[JOB_ID_BYTES]; /* the batch system's; empty for a program that ran outside it */
    char program[16];
    uint32_t uid;
    double from_s, to_s;
    bool is_running;
    double cpus, memory_limit_bytes, host_cpus, host_memory_bytes; /* NaN is unknown */
    int oom_kills;
    bool knows_delay;
    double steps[JOB_MOST_STEPS][JOB_MEASURES], step_s;
    int step_count;
    GArray *losses;
    PortRecord ports[JOB_MOST_PORTS]; /* what the host's RDMA ports counted meanwhile */
    int port_count;
} JobPart;

/* Adds the time up to `to_s`. Steps widen as the job goes on. */
void job_part_add_use(JobPart *part, const double use[JOB_MEASURES]);

/* `rates` has them in place of totals. A port that was idle is left out. */
void job_part_add_port(JobPart *part, PortRecord rates, double span_s);

/* It extends the same culprit's last, unless that was long ago. */
void job_part_add_loss(JobPart *part, const JobLoss *loss);

/* As docs/formats.md gives it. */
json_t *job_part_to_json(const JobPart *part);

/* Of such a part. */
static inline double job_step_value(const json_t *part, JobMeasure measure, size_t step)
{
    return measure_of(json_array_get(
        json_object_get(json_object_get(part, "steps"), job_measure_keys[measure]), step));
}

static inline size_t job_step_count(const json_t *part)
{
    return json_array_size(json_object_get(json_object_get(part, "steps"), "span_s"));
}
