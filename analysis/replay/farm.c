#include "analysis/replay/farm.h"

#include <math.h>
#include <string.h>

enum { LEAST_PIECES = 3 };

/* Counts the receipts that the task answered with its next send. Returns false if it was fewer than
 * most, or if it asked for each worker in a fixed order. */
static bool deals(const Task *task, int task_count, uint32_t *pieces)
{
    guint answered = 0, unnamed = 0, out_of_turn = 0, workers = 0, next = 0;
    g_autofree int *follower = g_new0(int, task_count);
    int last = NOBODY;
    ARRAY_EACH (const Receipt, receipt, task->receipts) {
        while (next < task->sends->len && task_send(task, next)->event < receipt->event)
            next++;
        int worker = receipt->send.task;
        if (worker < 0 || next == task->sends->len || task_send(task, next)->receipt.task != worker)
            continue;
        answered++;
        unnamed += !receipt->is_named;
        workers += !pieces[worker]++;
        if (last != NOBODY) {
            out_of_turn += follower[last] && follower[last] != worker + 1;
            follower[last] = worker + 1;
        }
        last = worker;
    }
    return workers >= 2 && answered >= LEAST_PIECES * workers &&
           answered >= 0.75 * task->receipts->len &&
           (unnamed > answered / 2 || out_of_turn > answered / 5);
}

static bool hear_only_from(const Trace *trace, int master, const uint32_t *pieces)
{
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        guint others = task->collective_calls->len;
        for (guint i = 0; pieces[index] && i < task->receipts->len; i++)
            others += task_receipt(task, i)->send.task != master;
        if (pieces[index] && others > 8 + pieces[index] / 10)
            return false;
    }
    return true;
}

Farm farm_find(const Trace *trace)
{
    Farm farm = {0, g_new0(uint32_t, trace->tasks->len), 0};
    for (int task = 0; task < trace_task_count(trace); task++)
        if (trace_task(trace, task)->receipts->len > trace_task(trace, farm.master)->receipts->len)
            farm.master = task;
    if (!deals(trace_task(trace, farm.master), trace_task_count(trace), farm.pieces) ||
        !hear_only_from(trace, farm.master, farm.pieces)) {
        farm.master = NOBODY;
        memset(farm.pieces, 0, trace->tasks->len * sizeof *farm.pieces);
    }
    double workers = 0;
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        if (!farm.pieces[index] || !task->receipts->len)
            continue;
        uint32_t last = task_receipt(task, task->receipts->len - 1)->event;
        ARRAY_EACH (const CountedStep, step, task->steps) {
            farm.pieces[index] += (uint32_t)MIN(step->exchanges, UINT32_MAX - farm.pieces[index]);
            last = step->exchanges ? MAX(last, step->event) : last;
        }
        int64_t span_ns = task_event(task, last)->time_ns -
                          task_event(task, task_receipt(task, 0)->event)->time_ns;
        farm.span_ns += ((double)span_ns - farm.span_ns) / ++workers;
    }
    return farm;
}

void farm_clear(Farm *farm)
{
    g_free(farm->pieces);
}

static double dealing_ns(const Farm *farm, const Trace *trace, const Replay *replay)
{
    double pieces = 0, per_ns = 0;
    for (int task = 0; task < trace_task_count(trace); task++) {
        pieces += farm->pieces[task];
        per_ns += farm->pieces[task] /
                  fmax(replay->tasks[task].own_ns + replay->tasks[task].carried_ns, 1);
    }
    return pieces / per_ns;
}

static double master_ns(const Farm *farm, const Replay *replay)
{
    return replay->tasks[farm->master].own_ns + replay->tasks[farm->master].held_ns;
}

/* The rest of a worker's time is spent waiting for the master to be free. Dealing anew is never
 * slower than keeping the old deal, nor faster than the master can deal. */
int64_t farm_wall_ns(const Farm *farm, const Trace *trace, const Replay *unchanged,
                     const Replay *changed)
{
    if (farm->master == NOBODY)
        return changed->wall_ns;
    double old_ns = dealing_ns(farm, trace, unchanged),
           queueing_ns = fmax(farm->span_ns - old_ns, 0);
    double wall_ns =
        (double)unchanged->wall_ns + dealing_ns(farm, trace, changed) - old_ns +
        queueing_ns * (fmin(master_ns(farm, changed) / fmax(master_ns(farm, unchanged), 1), 1) - 1);
    return (int64_t)fmin(fmax(wall_ns, master_ns(farm, changed)), (double)changed->wall_ns);
}
