/* The hosts of a running job, as its daemons report them, and their clocks. */
#pragma once

#include "common/client.h"
#include "trace/run/run.h"

typedef struct {
    int host;      /* in the run */
    char *address; /* NULL for this host */
    char *instance, *hostname;
    int streams, live;
    int64_t unrecorded_threads;
    char *sampling_error; /* why it could not store the host's samples, or NULL */
    int64_t counted_ns;   /* when those were, by its clock */
    char *failure;        /* why it was last not reached, or NULL */
} HostEntry;

typedef struct {
    Run *run;
    uid_t owner;
    char *inbox;
    GPtrArray *without_daemon; /* named hosts that have no pmond */
    GPtrArray *failures;       /* why daemons did not take the run, as sentences */
    Client *client;            /* NULL without a pmond here */
    GArray *entries;           /* its home first */
    GHashTable *alive_ns; /* for a snapshot: by a stream's path, when its thread was seen alive */
    guint homes;          /* how many of the first entries other hosts report to */
    int64_t clocks_read_ns;
    unsigned clock_readings, clock_due; /* in turns of 5 s */
} HostTable;

/* Opens the run on the local pmond and on the hosts named. The run's topology, if it has one, gives
 * hosts their ids. It gets an id unless it has one. `origin` is NULL, or the addresses of another
 * host that the job's hosts report to. */
HostTable *host_table_open(Run *run, Client *client, char *const *hosts, const char *origin);
/* Takes up a run that was opened before. `hosts` may be NULL. */
HostTable *host_table_resume(Run *run, Client *client, char *const *hosts);

/* For one that is resumed on another host than its first. */
MUST_CHECK bool host_table_reach_home(HostTable *table, GError **error);

static inline bool host_table_is_away(const HostTable *table)
{
    return ARRAY_AT(HostEntry, table->entries, 0)->address != NULL;
}

void host_table_free(HostTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostTable, host_table_free)

/* To be called often while the job runs: finds new hosts, and now and then reads the clocks. It
 * saves what it learns, in case this process is killed. */
void host_table_update(HostTable *table);

/* After the command has ended: gives its tasks up to `patience_s` to end too. */
void host_table_await_tasks(HostTable *table, double patience_s);

/* A request about this run. */
json_t *host_table_request(const HostTable *table, const char *operation);

static inline const char *host_table_name(const HostTable *table, const HostEntry *entry)
{
    return ARRAY_AT(RunHost, table->run->hosts, entry->host)->id;
}
