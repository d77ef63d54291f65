/* One look at a job: what each thread's board says, and how it and its host are faring. */
#pragma once

#include "trace/format/board_file.h"
#include "trace/run/trace.h"

typedef struct {
    char *call;
    char *source; /* "file:line", or NULL */
    Activity activity;
} CallSite;

/* Over the last few seconds. NaN is unknown. */
typedef struct {
    double cpu_share, delay_share, call_share, major_faults_per_s;
    double messages_per_s[2], bytes_per_s[2]; /* sent and received */
} Pace;

typedef struct {
    BoardHead head;
    int host; /* NOBODY if unknown */
    int pid, job;
    int64_t now_ns; /* on its host's clock */
    char state;     /* as ps shows it, or 0 */
    bool is_live;
    bool is_unseen;     /* it is known only from what others say */
    bool is_hearsay;    /* its board came through a network file system, and may be stale */
    bool is_steady;     /* it did nothing while the lists below were read */
    bool may_have_died; /* before the job ended */
    Pace pace;
    GArray *teams, *rounds, *lanes;
    GHashTable *sites; /* to CallSite */
} Sighting;

typedef struct {
    char name[32];
    int pid, processes;
    uint32_t uid;
    double cpus;
} Outsider;

typedef struct {
    char *id;
    char *failure; /* why it does not answer, or NULL */
    double load[LOAD_COUNT];
    GArray *outsiders; /* one for each process */
} LookHost;

typedef struct {
    GPtrArray *tasks; /* Sighting, borrowed */
    GPtrArray *unseen;
    GArray *hosts;
    double patience_s; /* a task is quiet after so long */
    bool has_lists;    /* the tasks' teams, rounds and lanes were read */
} Look;

Sighting *sighting_new(int host);
void sighting_free(Sighting *sighting);
void sighting_name_site(Sighting *sighting, uint16_t site, const char *call, const char *source,
                        Activity activity);

/* Never NULL. */
const CallSite *sighting_site(const Sighting *sighting, uint16_t site);

/* Since it last showed a sign of progress. */
double sighting_quiet_s(const Sighting *sighting);

Look *look_new(double patience_s);
void look_free(Look *look);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Look, look_free)

int look_add_host(Look *look, const char *id);
void look_forget_tasks(Look *look);

/* Puts the tasks in the order that they will have in the run, and adds those that must exist. */
void look_settle(Look *look);

/* For a job that has ended: turns the clock back to when its last task was killed. */
void look_turn_back(Look *look);

static inline int look_count(const Look *look)
{
    return (int)look->tasks->len;
}

static inline Sighting *look_task(const Look *look, int task)
{
    return look->tasks->pdata[task];
}

static inline LookHost *look_host(const Look *look, int host)
{
    return ARRAY_AT(LookHost, look->hosts, host);
}

static inline const CallSite *sighting_call(const Sighting *sighting)
{
    return sighting_site(sighting, sighting->head.glance.site);
}

/* A poll clears the count for an instant each time. */
static inline int sighting_wish_count(const Sighting *sighting)
{
    const Glance *glance = &sighting->head.glance;
    int count = (int)MIN(glance->wish_count, BOARD_WISHES);
    return glance->posture == POSTURE_CALL   ? count
           : glance->posture == POSTURE_POLL ? MAX(count, 1)
                                             : 0;
}
