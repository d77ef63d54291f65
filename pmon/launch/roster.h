/* The hosts of a running job, as its daemons report them, and their clocks. */
#pragma once

#include "common/client.h"
#include "trace/run/run.h"

typedef struct {
    int host;      /* in the run */
    char *address; /* NULL for this host */
    char *instance, *hostname;
    int streams, live;
    int64_t counted_ns; /* when those were, by its clock */
    char *failure;      /* why it was last not reached, or NULL */
} Member;

typedef struct {
    Run *run;
    uid_t owner;
    char *inbox;
    GPtrArray *strangers; /* named hosts that have no pmond */
    Client *client;       /* NULL without a pmond here */
    GArray *members;      /* its home first */
    int64_t clocks_read_ns;
    unsigned clock_readings;
} Roster;

/* Opens the run on the local pmond and on the hosts named. What fails is noted in the
 * run. The run's topology, if it has one, gives hosts their ids. */
Roster *roster_open(Run *run, Client *client, char *const *hosts);
/* Takes up a run that was opened before. `hosts` may be NULL. */
Roster *roster_resume(Run *run, Client *client, char *const *hosts);

/* For one that is resumed on another host than its first. */
MUST_CHECK bool roster_reach_home(Roster *roster, GError **error);

static inline bool roster_is_away(const Roster *roster)
{
    return ARRAY_AT(Member, roster->members, 0)->address != NULL;
}

void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

/* To be called often while the job runs: finds new hosts, and now and then reads the clocks. It
 * saves what it learns, in case this process is killed. */
void roster_update(Roster *roster);

/* After the command has ended: gives its tasks up to `patience_s` to end too. */
void roster_await_tasks(Roster *roster, double patience_s);

/* A request about this run. */
json_t *roster_request(const Roster *roster, const char *operation);

static inline const char *roster_name(const Roster *roster, const Member *member)
{
    return ARRAY_AT(RunHost, roster->run->hosts, member->host)->id;
}
