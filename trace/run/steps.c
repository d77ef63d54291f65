#include "trace/run/steps.h"

/* An interpreter that loads no module for so long has begun its work. */
static const int64_t longest_import_ns = NS_PER_S / 2;

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const TraceStep *)a)->from_ns, ((const TraceStep *)b)->from_ns);
}

/* The tasks of one launch lie together. */
static GArray *list_launches(Trace *trace)
{
    GArray *launches = ARRAY_OF(TraceStep);
    for (int i = 0; i < trace_task_count(trace); i++) {
        Task *task = trace_task(trace, i);
        task->leads = !i || task->is_unasked || task[-1].host != task->host ||
                      task[-1].pid != task->pid || task[-1].runtime_id != task->runtime_id;
        if (!i || task[-1].job != task->job || task->is_unasked)
            g_array_append_vals(launches, &(TraceStep){INT64_MAX, 0, i, 0}, 1);
        TraceStep *launch = ARRAY_AT(TraceStep, launches, launches->len - 1);
        launch->from_ns = MIN(launch->from_ns, task_event(task, 0)->time_ns);
        launch->to_ns = MAX(launch->to_ns, task_end(task)->time_ns);
        launch->processes += task->leads;
    }
    g_array_sort(launches, compare_starts);
    return launches;
}

static uint32_t first_exchange_after(const Task *task, uint32_t event)
{
    uint32_t first = task->events->len - 1;
    first = task->sends->len ? MIN(first, task_send(task, 0)->event) : first;
    first = task->receipts->len ? MIN(first, task_receipt(task, 0)->event) : first;
    ARRAY_EACH (const CollectiveCall, call, task->collective_calls)
        if (call->event > event)
            return MIN(first, call->event);
    return first;
}

bool region_starts_mpi(const TraceRegion *region)
{
    return g_str_has_prefix(region->name, "MPI_Init") ||
           g_str_equal(region->name, "MPI_Session_init");
}

/* Its runtime's first call enrols it, whatever that is in PVM. */
static uint32_t find_enrolment(const Trace *trace, const Task *task)
{
    for (uint32_t i = 1; task->runtime != RUNTIME_NONE && i < task->events->len; i++) {
        const Event *event = task_event(task, i);
        if (event->step != STEP_LEAVE || event->activity == ACTIVITY_COMPUTE ||
            event->activity == ACTIVITY_FILE)
            continue;
        bool enrols = task->runtime == RUNTIME_PVM
                          ? event->activity == ACTIVITY_MANAGE
                          : region_starts_mpi(trace_site_region(trace, event_site(event)));
        return enrols ? i : 0;
    }
    return 0;
}

static uint32_t find_ready(const Trace *trace, const Task *task)
{
    uint32_t ready = task->is_trimmed ? 0 : find_enrolment(trace, task);
    for (uint32_t i = ready + 1, end = task->is_trimmed ? 0 : first_exchange_after(task, ready);
         i < end &&
         task_event(task, i - 1)->time_ns - task_event(task, ready)->time_ns < longest_import_ns;
         i++) {
        const TraceFile *file = trace_site_file(trace, event_site(task_event(task, i)));
        ready = file && file->is_code ? i : ready;
    }
    return ready;
}

void steps_find(Trace *trace)
{
    g_autoptr(GArray) launches = list_launches(trace);
    ARRAY_EACH (const TraceStep, launch, launches) {
        TraceStep *last =
            trace->steps->len ? ARRAY_AT(TraceStep, trace->steps, trace->steps->len - 1) : NULL;
        if (last && launch->from_ns < last->to_ns) {
            last->to_ns = MAX(last->to_ns, launch->to_ns);
            last->processes += launch->processes;
        } else {
            g_array_append_vals(trace->steps, launch, 1);
        }
        for (int i = launch->first_task; i < trace_task_count(trace); i++) {
            Task *task = trace_task(trace, i);
            if (i > launch->first_task && (task[-1].job != task->job || task->is_unasked))
                break;
            task->step = (int)trace->steps->len - 1;
            task->ready = task->leads ? find_ready(trace, task) : 0;
        }
    }
}

int64_t steps_between_ns(const Trace *trace, int64_t from_ns, int64_t to_ns)
{
    int64_t sum_ns = 0;
    for (guint i = 1; i < trace->steps->len; i++) {
        const TraceStep *step = ARRAY_AT(TraceStep, trace->steps, i);
        sum_ns += CLAMP(step->from_ns, from_ns, to_ns) - CLAMP(step[-1].to_ns, from_ns, to_ns);
    }
    return sum_ns;
}
