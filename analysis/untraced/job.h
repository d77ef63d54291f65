/* A job that nobody traced, as its hosts' daemons recorded it. */
#pragma once

#include "loadmon/jobs/part.h"
#include "netprobe/topology.h"

typedef struct {
    const char *id, *program; /* the first is NULL outside a batch system */
    int64_t uid;
    double from_s, to_s;
    bool is_running;
    json_t *parts;    /* loadmon/jobs/part.h's, each with its `host` */
    GPtrArray *hosts; /* the names of those, in order */

    /* These are the caller's to fill in, and may stay NULL. */
    const json_t *unheard; /* a list of hosts that it may have had, and that gave no record */
    const json_t *batch;   /* {label, state, cpus} as the batch system has them */
    const json_t *links;   /* loadmon/link_history.h's */
    bool may_be_wider;     /* it was seen on only some of the hosts that the user named */

    /* untraced_choose_network sets these. */
    Topology *map;     /* or NULL */
    double rdma_bytes; /* that its hosts sent; 0 unless those were most of their traffic */
} UntracedJob;

/* Takes the parts, of which there must be one. Only the time between those bounds counts. */
UntracedJob *untraced_job_new(json_t *parts, double from_s, double to_s);
void untraced_job_free(UntracedJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UntracedJob, untraced_job_free)

/* Sorts hosts' parts into jobs: a list of lists, the latest job first. An id that comes again much
 * later, or for another user, is another job. */
json_t *untraced_group_parts(const json_t *parts);

/* The sum of a measure on one host, or with NULL on all, between two times. NaN if it is unknown.
 * For memory it is the sum of each host's most. */
double untraced_sum(const UntracedJob *job, const char *host, JobMeasure measure, double from_s,
                    double to_s);

/* The `used` and `requested` of a pmon-job. */
json_t *untraced_used(const UntracedJob *job);
json_t *untraced_requested(const UntracedJob *job);
