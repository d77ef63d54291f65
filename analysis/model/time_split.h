/* Where the average rank's time went. */
#pragma once

#include "analysis/model/model.h"

typedef enum {
    SHARE_COMPUTE,
    SHARE_COMMUNICATION, /* in the runtime's calls, or after its end while others went on */
    SHARE_FILE,
    SHARE_STARTUP,
    SHARE_SLEEP,
    SHARE_LOST,       /* to a host, a link or the launch, or waiting for one that lost time so */
    SHARE_UNRECORDED, /* this and those below are given only if there is any */
    SHARE_STUCK,      /* in calls that could never return */
    SHARE_BETWEEN_STEPS,
    SHARE_COUNT
} TimeShare;

/* Each step counts for its length, however many ranks it had, so they sum to the run's time.
 * `lost_ns` is the wall time that all delays together cost, and `stuck_ns` that of a hang. */
void time_split(const Model *model, double lost_ns, double stuck_ns, double shares_ns[SHARE_COUNT]);
