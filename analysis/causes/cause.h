/* What can slow a run down. Each cause is a file that fills in a Cause, and a row in table.h. */
#pragma once

#include "analysis/causes/evidence.h"
#include "analysis/replay/farm.h"
#include "common/json.h"

typedef struct Cause Cause;

/* One cause in one place. Outside processes of one name and user count as one. */
typedef struct {
    const Cause *cause;
    int host, link;   /* or NOBODY; the link is the fabric's */
    int step;         /* of the job, for a mistake in its launch */
    const char *name; /* of an outside process, or NULL */
    uint32_t uid;
    bool is_monitor;             /* it is pmon's own */
    GArray *pids;                /* int, or NULL */
    int64_t own_ns, children_ns; /* the CPU time of those, and of their short-lived children */
    int64_t taken_ns, from_ns, to_ns;
    uint64_t count;                               /* of major faults */
    double slowness;                              /* how many times as long the same work took */
    double clock_mhz, usual_clock_mhz, throttles; /* if those were why */
    bool is_by_peers; /* it was slower than other ranks, and not than itself */
    bool is_sibling;  /* its process ran on the task's core */

    double peers;    /* the rate or delay of other links, if the map shows them to be better */
    LinkSigns signs; /* summed over the time of its fault */
    int64_t most_taken_ns; /* from one task, whose host is then its own */
    double foreign_bps;
    const char *talker, *listener; /* of the greatest foreign flow, or NULL */
    GArray *links; /* int: all that fit the evidence equally, if there are several; or NULL */
    GArray *paths; /* int: with no map, the guessed links at their ends, two for each; or NULL */
    int group;     /* the culprit that stands for the same one on several hosts, or NOBODY */
} Culprit;

/* When there were signs of a link's fault, too few for a claim, and the most that it can have cost.
 */
typedef struct {
    int64_t from_ns, to_ns, most_ns;
} Suspicion;

/* A run that is ready to be asked "what if". A culprit's index is its delays' source. */
typedef struct {
    const Trace *trace;
    Model *model;
    GArray *culprits;
    bool knows_link_load;
    bool used_other_network; /* than the mapped one, whose links then say nothing */
    double lateness_ns;      /* of transfers, against the map, that no link's fault accounts for */
    Suspicion suspicion;
    /* It may have slowed a task on that host, but the run has nothing to compare; or NULL. */
    const ProcessRecord *untried_neighbour;
    int untried_host;
    Farm farm;
    Replay unchanged; /* without its times */
} Baseline;

/* A wait that the replay without the culprit does not have. */
typedef struct {
    EventRef point;
    int64_t from_ns, to_ns;
} WaitState;

/* A culprit with its price. */
typedef struct {
    int culprit;
    int64_t lost_ns, lost_low_ns, lost_high_ns, from_ns, to_ns;
    GArray *victims;       /* int: the tasks that lost time to it, or that had too much work */
    double share;          /* of the time that they wanted to run, from from_ns to to_ns */
    GArray *wait_states;   /* those long enough to be drawn */
    GArray *waiters;       /* int: the tasks that waited much because of it */
    int32_t wait_site;     /* where they mostly did, or NOBODY */
    int spare_host;        /* an idle host that would serve the victims, or NOBODY */
    int64_t spare_host_ns; /* the run's time with them there */
} Finding;

/* The job's own costs are priced with no host or link at fault, or a hog would pass for them. */
typedef struct {
    const bool *is_not_own;                 /* for each culprit: it is outside, or unknown */
    const Replay *quiet;                    /* without those */
    const Replay *healthy;                  /* without any */
    int64_t ideal_network_ns, unordered_ns; /* and with instant messages; and no waiting for them */
    int64_t least_ns;                       /* a smaller cost is not reported */
} OwnReplays;

typedef enum { KIND_HOST, KIND_STORAGE, KIND_LAUNCH, KIND_NETWORK, KIND_OWN } CauseKind;

/* What an explanation says it has looked at. */
typedef enum {
    CHECK_CPU,
    CHECK_MEMORY,
    CHECK_STORAGE,
    CHECK_NETWORK,
    CHECK_BINDING,
    CHECK_COUNT
} Check;

/* What is wrong with a link, and so which change to it mends that. */
typedef enum { DEFECT_NONE, DEFECT_RATE, DEFECT_DELAY, DEFECT_LOAD, DEFECT_LOSS } LinkDefect;

/* Whatever does not apply to a cause is 0 or NULL. */
struct Cause {
    const char *name; /* as in JSON */
    CauseKind kind;
    Check check;     /* that it fails, unless it is the job's own */
    bool is_unknown; /* it stands for time whose cause was not found */

    bool ends_job; /* the job's other costs of its own then mean nothing */

    /* Its evidence. */
    double (*claim_cpu_ns)(const CpuWait *wait); /* what it kept from all the host's tasks */
    bool (*claims_process)(const ProcessRecord *rival);
    double (*claim_sleep_ns)(const Sleep *sleep); /* NaN if it was not at work */
    void (*name_neighbour)(const Host *host, Culprit *culprit);
    /* The log of the odds that it was at work on a link in one period, against nothing being. */
    double (*weigh_link)(const LinkSigns *signs);
    double (*find_on_map)(const MappedLink *link); /* a Culprit's `peers` */
    int64_t (*price)(const Baseline *baseline, const OwnReplays *replays, Finding *finding);
    bool (*fits_pace)(const JobPace *pace);

    /* How a replay takes it out. */
    bool is_outside;    /* quiet hosts and links would be free of it */
    bool is_absence;    /* its victims are asleep or stopped, and not waiting their turn */
    bool stays_on_host; /* when the tasks move; so does any culprit that has a name */
    bool limits_cpus;   /* its host seems to have fewer than it has */
    double moved_share; /* of its victims, that are worth trying on a spare host */
    LinkDefect defect;

    /* Its words, as templates (template.h) over a finding's facts (facts.h). */
    void (*add_facts)(const Baseline *baseline, const Finding *finding, json_t *facts);
    const char *subject;  /* to stand in a sentence */
    const char *headline; /* if not the usual one */
    const char *evidence, *advice;
    const char *live;     /* the evidence while the job runs */
    const char *untraced; /* and that of the daemons alone */
};

#define OR_TRAFFIC                                                                                 \
    "[{knows_link_load:if}|{is_rdma:if}| Other traffic can do that too, and the run has no "       \
    "record of it.]"
#define WHEN "from {from_ns:clock} to {to_ns:clock}"
#define WHO                                                                                           \
    "[{by_children:if}short-lived commands of ]“{process}” ([{pids:several}{pids} processes|pid " \
    "{pids:first}], user {user})"
#define NEIGHBOUR "[“{process}”|{hidden}]"
#define WHOSE "[“{process}” (user {user})|{hidden}]"
#define PREDICTED " (predicted {predicted_ns:time})"
#define OR_MOVE "[, or move {tasks:tasks} to {spare_host} (predicted {spare_host_ns:time})]"
#define LINK "[path between {path}|link {link}]"
#define THE_LINK "[{suspects:several}One of the links {link}|The " LINK "]"
#define THAT_LINK "that [{path:if}path|link]"
#define LATE_ONES "{late:count} [{has_collectives:if}messages and collectives|messages]"
#define UNTOLD "[{suspects:several} The run cannot tell which.]"
#define WAS "[{hosts:several}were|was]"
#define ALSO_DIRECT                                                                                \
    "[{uses_daemons:if}. Also call pvm_setopt(PvmRoute, PvmRouteDirect): PVM's daemons add two "   \
    "hops, and resend early on a slow link]"

static inline bool cause_is_own(const Cause *cause)
{
    return cause->kind == KIND_OWN;
}

static inline bool cause_is_on_link(const Cause *cause)
{
    return cause->kind == KIND_NETWORK;
}

static inline bool cause_is_on_host(const Cause *cause)
{
    return !cause_is_own(cause) && !cause_is_on_link(cause);
}
