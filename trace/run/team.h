/* A process's threads, as its main thread read them, and the CPUs that they were given. */
#pragma once

#include "common/base.h"
#include "trace/format/records.h"

#include <sched.h>

/* The threads that had one lane, in turn. */
typedef struct {
    ThreadRecord totals; /* as last read; all zeros if it never was */
    cpu_set_t cpus;      /* that it might run on; none if that is unknown */
} TeamThread;

/* What a lane gained between two readings. */
typedef struct {
    int64_t from_ns, to_ns;
    float work_ns, spun_ns, delay_ns;
    uint16_t lane, cpu;
} ThreadSpan;

typedef struct {
    GArray *threads; /* by lane; the first is the leader. None if the task has no team */
    GArray *spans;   /* in order, with the leader's last in each reading */
    /* Outside its calls, the time in which the leader waited for others that were at work. */
    double waited_ns;
    cpu_set_t usable; /* that the job could have had on its host */
    Launcher launcher;
    int asked_cpus; /* or 0 */
} Team;

static inline TeamThread *team_thread(const Team *team, guint lane)
{
    return ARRAY_AT(TeamThread, team->threads, lane);
}

static inline double thread_work_ns(const TeamThread *thread)
{
    return (double)MAX(thread->totals.cpu_ns - thread->totals.spun_ns, 0);
}

/* Of all but the leader. */
double team_workers_ns(const Team *team);

/* Whether it had a real share in the work, and was not only a helper or a leader that slept. */
bool team_is_active(const Team *team, guint lane);

static inline bool cpus_lie_within(const cpu_set_t *some, const cpu_set_t *all)
{
    cpu_set_t both;
    CPU_AND(&both, some, all);
    return CPU_EQUAL(&both, some);
}

/* "0-3,8" */
char *cpus_text(const cpu_set_t *cpus);
