/* A task waited for its pages to be read from disk. */
#include "analysis/causes/baseline.h"
#include "analysis/memory/memory.h"
#include "trace/run/events.h"

#include <string.h>

/* A task that waits for a message sleeps anyway. */
static const double longest_fault_in_wait_ns = 1e6;

static double paging_ns(const Sleep *sleep)
{
    double most_ns = sleep->stall->major_faults *
                     (sleep->is_waiting ? longest_fault_in_wait_ns : (double)LONGEST_FAULT_NS),
           kernel_ns = sleep->is_waiting ? 0 : fmin((double)sleep->stall->system_ns, most_ns / 100);
    return sleep_is_paging(sleep) ? fmin(sleep->asleep_ns, most_ns) + kernel_ns : NAN;
}

/* The outside process that faulted most, if it did much beside the job. */
static void name_pager(const Host *host, Culprit *culprit)
{
    g_autoptr(GHashTable) faults = g_hash_table_new(NULL, NULL);
    const ProcessRecord *worst = NULL;
    guint most = 0;
    ARRAY_EACH (const ProcessRecord, process, host->processes) {
        if (process->head.subject != ROLE_OUTSIDER || !process->major_faults)
            continue;
        guint sum = GPOINTER_TO_UINT(g_hash_table_lookup(faults, GINT_TO_POINTER(process->pid))) +
                    process->major_faults;
        g_hash_table_insert(faults, GINT_TO_POINTER(process->pid), GUINT_TO_POINTER(sum));
        worst = sum > most ? process : worst;
        most = MAX(most, sum);
    }
    if (worst && most >= culprit->count / 5)
        culprit_add_process(culprit, worst);
}

/* The data that its victims faulted on most, if the run can tell. */
static void name_data(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    const Trace *trace = baseline->trace;
    g_autoptr(Filter) filter = filter_new(trace, &(FilterOptions){0}, NULL);
    memset(filter->has_task, false, trace->tasks->len);
    ARRAY_EACH (const int, victim, finding->victims)
        filter->has_task[*victim] = true;
    g_autoptr(MemoryUse) use = memory_use_new(trace, filter);
    const DataObject *most = NULL;
    double all = 0;
    ARRAY_EACH (const DataObject, object, use->objects) {
        all += (double)object->touches[TOUCH_MAJOR_FAULT];
        if (object->kind != DATA_UNNAMED &&
            object->touches[TOUCH_MAJOR_FAULT] > (most ? most->touches[TOUCH_MAJOR_FAULT] : 0))
            most = object;
    }
    if (!most)
        return;
    g_autofree char *words = data_object_words(most);
    json_object_update_new(facts,
                           json_pack("{so so so so}", "data", json_text(most->name), "data_object",
                                     json_text(words), "data_share",
                                     json_measure((double)most->touches[TOUCH_MAJOR_FAULT] / all),
                                     "data_bytes", json_measure((double)most->bytes)));
}

const Cause cause_paging = {
    .name = "paging",
    .kind = KIND_HOST,
    .check = CHECK_MEMORY,
    .claim_sleep_ns = paging_ns,
    .name_neighbour = name_pager,
    .is_outside = true,
    .is_absence = true,
    .add_facts = name_data,
    .subject = "paging on {host}",
    .evidence =
        "{host} " WAS " paging: {tasks:tasks} spent {share:percent} of the time on {count} major "
        "fault{count:s} " WHEN ".[ {data_share:percent} of the faults were in {data_object}, of "
        "{data_bytes:bytes}.][ Also paging was " WHO ".| Also paging was {hidden}.]",
    .advice = "[[{is_only_host:if}|leave {host} out, or ]run when “{process}” does not need its "
              "memory|give the tasks "
              "on {host} more memory, or less data]" PREDICTED,
    .live = "{host} is paging: {count:count} major faults a second in {tasks:tasks}.",
    .untraced = "On {host}, the job was short of memory, and had {total:count} major faults " WHEN
                ".[{process:if} Also paging was " WHOSE ".]",
};
