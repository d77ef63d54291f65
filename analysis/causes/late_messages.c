/* Transfers took far longer than the run's others of their kind, and no link accounts for it. */
#include "analysis/causes/cause.h"

const Cause cause_late_messages = {
    .name = "late-messages",
    .kind = KIND_NETWORK,
    .check = CHECK_NETWORK,
    .is_unknown = true,
    .subject = "late messages of unknown cause",
    .evidence = "Some messages between hosts took far longer than others of their size. The cause "
                "is unknown: no link was seen to be at fault, and no task was kept off its CPU.",
    .advice = "see where with 'pmon tally --by wait', and look at the daemons and kernels of those "
              "hosts" ALSO_DIRECT,
};
