/* Jobs' parts on this host, in SQLite. The oldest give way to keep it within its size. */
#pragma once

#include "loadmon/jobs/part.h"

#define JOB_STORE_BYTES (INT64_C(512) << 20)

typedef struct JobStore JobStore;

/* Trouble with the file is logged once, and is not fatal. */
JobStore *job_store_open(const char *path, int64_t most_bytes);
void job_store_close(JobStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobStore, job_store_close)

/* Writes all or none. Each JobPart replaces what was stored of it. */
bool job_store_write(JobStore *store, const GPtrArray *parts);

typedef struct {
    const char *id; /* or NULL for any; PBS's may lack its server */
    int64_t uid;    /* or -1 */
    double from_s, to_s;
    bool takes_programs; /* that ran outside the batch system */
    bool hides_others;   /* their processes are one nameless culprit */
} JobQuery;

/* The latest that match. Each of these returns NULL if the store cannot be read. */
json_t *job_store_read(JobStore *store, const JobQuery *query, int most);

/* {culprits, losses, jobs}: the greatest sums, the greatest single losses, and the latest ids. */
json_t *job_store_harm(JobStore *store, const JobQuery *query);
