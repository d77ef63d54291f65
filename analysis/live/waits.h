/* Who waits for whom in a look, and so who can still get further. */
#pragma once

#include "analysis/live/mail.h"

typedef enum {
    STANDING_ACTIVE,  /* it has made a call lately */
    STANDING_QUIET,   /* it has not, and waits for no other task */
    STANDING_WAITING, /* and has for long */
    STANDING_HELD,    /* stopped, or at a break */
    STANDING_FINISHED,
    STANDING_DEAD,
    STANDING_UNKNOWN, /* it is unseen, or its host does not answer */
} Standing;

/* Leaders. Many tasks may wait for the same ones. */
typedef struct {
    GArray *tasks;
    bool is_open;       /* there may be others, which are not seen */
    bool is_one_family; /* PVM: one task spawned the rest */
    int round, able;    /* how many could get further, when last counted */
} Company;

/* One of a call's wishes. It needs so many of a company to act. */
typedef struct {
    const Wish *wish;
    Company *company;
    int quorum;
    bool is_met;  /* the others have done their part, and it is only a matter of time */
    bool is_sure; /* the call cannot return without it */
} Demand;

/* Two tasks whose collectives of the same number differ. */
typedef struct {
    int tasks[2];
    const Round *rounds[2];
} Mismatch;

typedef struct {
    const Look *look;
    Mail mail;
    Standing *standings;
    GArray **demands; /* for each task */
    GHashTable *companies, *mismatches;
    int round;
} Waits;

Waits *waits_new(const Look *look);
void waits_free(Waits *waits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Waits, waits_free)

/* Who could get further by themselves. */
bool *waits_able_tasks(const Waits *waits);

/* Adds all who could once those have. With `doubts`, whatever is not sure is taken to be met. */
void waits_spread(Waits *waits, bool *is_able, bool doubts);

bool waits_can_meet(Waits *waits, const Demand *demand, const bool *is_able);

/* mismatch.c: the first among the recent collectives of the task's current one, or NULL. */
const Mismatch *waits_mismatch(Waits *waits, int task);

/* At most `most` of those that it waits for. */
GArray *waits_awaited(const Waits *waits, int task, guint most);

static inline bool is_colleague(const Sighting *a, const Sighting *b)
{
    return a->job == b->job && a->head.header.runtime == b->head.header.runtime;
}

static inline const Round *latest_round(const Sighting *task)
{
    guint latest = (task->head.glance.round_count + BOARD_ROUNDS - 1) % BOARD_ROUNDS;
    return latest < task->rounds->len ? ARRAY_AT(Round, task->rounds, latest) : NULL;
}

static inline bool wish_is_meeting(const Wish *wish)
{
    return wish->kind == WISH_COLLECTIVE || wish->kind == WISH_BARRIER;
}
