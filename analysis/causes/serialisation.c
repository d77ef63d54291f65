/* Tasks waited for each other's results, and would with instant messages too. */
#include "analysis/causes/cause.h"

/* A farm's workers take turns only where their master cannot keep up. */
static int64_t price(const Baseline *baseline, const OwnReplays *replays, Finding *finding)
{
    int master = baseline->farm.master;
    if (master == NOBODY)
        return replays->ideal_network_ns - replays->unordered_ns;
    double workers_ns = 0;
    for (int task = 0; task < trace_task_count(baseline->trace); task++)
        workers_ns =
            task == master ? workers_ns : fmax(workers_ns, replays->healthy->tasks[task].busy_ns);
    return (int64_t)(replays->healthy->tasks[master].busy_ns - workers_ns);
}

const Cause cause_serialisation = {
    .name = "serialisation",
    .kind = KIND_OWN,
    .price = price,
    .subject = "taking turns",
    .evidence = "[The workers took turns at their master, task {master}, which computed longer "
                "than any of them|The tasks took turns: even with instant messages, they would "
                "wait that long for each other's results].",
    .advice = "let tasks work while they wait; 'pmon tally --by wait' shows where they do",
};
