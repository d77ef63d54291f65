/* Asks the daemons for what they recorded of jobs, and of the links between their hosts. */
#pragma once

#include "analysis/untraced/job.h"
#include "loadmon/fleet.h"

typedef struct {
    Fleet *fleet;
    json_t *groups; /* each job's parts, the latest job first */
    json_t *silent; /* the hosts that did not answer */
    bool has_more, sees_all;
    json_t *map_document;
    Topology *map;
} JobRecords;

/* Takes the request, a jobs.read. With no hosts chosen it asks Slurm's, else the map's, else this
 * one. Fails if none answers. */
JobRecords *job_records_ask(HostOptions *chosen, json_t *request, GError **error);
void job_records_free(JobRecords *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobRecords, job_records_free)

/* With the history of its links. */
json_t *job_records_diagnose(const JobRecords *records, UntracedJob *job);

/* Reads --from and --to, either of which may be NULL, and --user, into such a request. */
MUST_CHECK bool job_request_narrow(json_t *request, const char *from, const char *to,
                                   const char *user, GError **error);
