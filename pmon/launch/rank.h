/* For `mpirun pmon run -- app`, where each rank has a `pmon run` of its own. They never talk: each
 * works the run's id out from what its launcher told it, and the first keeps the run. */
#pragma once

#include "common/base.h"

typedef struct {
    int number;
    char *run_id;
    char *origin;    /* the addresses of the launcher's host, to which daemons report; or "" */
    char *link;      /* to the run's inbox, for ranks with no pmond; the first rank makes it */
    bool may_detach; /* its launcher waits for a rank's output to end, and not only for the rank */
} Rank;

/* NULL unless a launcher has started this process as one of several, to run `command`. `path` is
 * the run that was asked for. */
Rank *rank_detect(char *const *command, const char *path);
void rank_free(Rank *rank);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rank, rank_free)

/* For the first, once its program has ended. Where it may, it goes on in the background, and this
 * returns false in the process that the launcher started. Hydra would kill that one if another rank
 * had failed, and give the signal as the job's status. It does the same with the ranks that it
 * kills if this one `has_failed` and its output stays open, so then nothing more is said. */
bool rank_detach(const Rank *rank, bool has_failed);

/* For the other ranks: gives the first a moment to make the link, unless pmond is here. */
void rank_await_link(const Rank *rank);
