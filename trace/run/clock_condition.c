#include "trace/run/clock_condition.h"

#include "common/parallel.h"
#include "trace/run/collectives.h"
#include "trace/run/walk.h"

#include <math.h>
#include <stdatomic.h>

typedef struct {
    const Trace *trace;
    atomic_bool is_found;
} Search;

static void find_backward_step(void *data, int index)
{
    Search *search = data;
    const Task *task = trace_task(search->trace, index);
    ARRAY_EACH (const Event, event, task->events) {
        EventRef cause =
            event->need ? trace_cause(search->trace, task, event) : (EventRef){NOBODY, 0};
        if (cause.task != NOBODY && trace_time(search->trace, cause) > event->time_ns) {
            search->is_found = true;
            return;
        }
    }
}

/* An event that the clocks put before its cause moves to just after it. The shift then fades by
 * 1% of each later interval, so that one correction does not displace the rest of the task. */
static void advance(Trace *trace, Walk *walk, int index)
{
    const Task *task = trace_task(trace, index);
    Cursor *cursor = &walk->cursors[index];
    while (cursor->next < task->events->len) {
        uint32_t first = cursor->next;
        const Event *event = task_event(task, first);
        int64_t time_ns = event->time_ns, cause_ns = NO_TIME;
        if (event->need && !cursor->is_forced && !walk_await_cause(walk, index, event, &cause_ns))
            return;
        cursor->is_forced = false;
        if (first) {
            int64_t interval_ns = time_ns - event[-1].time_ns;
            time_ns = MAX(time_ns, cursor->times[first - 1] + interval_ns - interval_ns / 100);
        }
        if (cause_ns > time_ns) {
            trace->corrected++;
            trace->largest_correction_ns =
                MAX(trace->largest_correction_ns, cause_ns - event->time_ns);
        }
        walk_pass(walk, index, event, MAX(time_ns, cause_ns));
    }
}

/* The things that a call waited for at once keep one time. */
static void take_times(Task *task, const int64_t *times)
{
    for (uint32_t first = 0, end; first < task->events->len; first = end) {
        end = first && task_event(task, first)->need ? wait_end(task, first) : first + 1;
        for (uint32_t i = first; i < end; i++)
            if (task_event(task, i)->time_ns != times[end - 1])
                task_event(task, i)->time_ns = times[end - 1];
    }
    SPARSE_EACH (Stall, stall, task->stalls) {
        const Event *event = task_event(task, stall->event);
        int64_t length_ns = event->time_ns - event[-1].time_ns;
        stall->run_delay_ns = MIN(stall->run_delay_ns, length_ns);
        stall->absent_ns = MIN(stall->absent_ns, length_ns - stall->run_delay_ns);
    }
}

static void put_causes_first(Trace *trace)
{
    Walk walk = walk_begin(trace);
    do
        for (int task; (task = walk_next(&walk)) != NOBODY;)
            advance(trace, &walk, task);
    while (walk_force(&walk));
    g_auto(SideTable) times = walk_finish(&walk);
    for (int task = 0; task < trace_task_count(trace); task++)
        take_times(trace_task(trace, task), times.of_task[task]);
    collectives_find_last(trace);
}

static void apply(const ClockLead *lead, int64_t *time_ns)
{
    *time_ns -= llround(lead->ns + lead->drift * ((double)*time_ns - lead->origin_ns));
}

static void move_task(const Task *task, const ClockLead *lead)
{
    ARRAY_EACH (Event, event, task->events)
        apply(lead, &event->time_ns);
    ARRAY_EACH (CodeSample, sample, task->samples)
        apply(lead, &sample->time_ns);
    ARRAY_EACH (ThreadSpan, span, task->team.spans) {
        apply(lead, &span->from_ns);
        apply(lead, &span->to_ns);
    }
}

static void move_samples(const Host *host, const ClockLead *lead)
{
    ARRAY_EACH (HostSample, sample, host->samples)
        apply(lead, &sample->time_ns);
    ARRAY_EACH (SocketSample, sample, host->sockets)
        apply(lead, &sample->time_ns);
    ARRAY_EACH (ProbeSample, sample, host->probes)
        apply(lead, &sample->time_ns);
    ARRAY_EACH (const HostPort, port, host->ports)
        ARRAY_EACH (PortSample, sample, port->samples)
            apply(lead, &sample->time_ns);
}

void trace_move_times(Trace *trace, int host, ClockLead lead)
{
    ARRAY_EACH (const Task, task, trace->tasks)
        if (task->host == host)
            move_task(task, &lead);
    move_samples(trace_host(trace, host), &lead);
}

static void shift(Trace *trace, int64_t origin_ns)
{
    ClockLead lead = {.ns = (double)origin_ns};
    trace->origin_ns += origin_ns;
    ARRAY_EACH (const Task, task, trace->tasks)
        move_task(task, &lead);
    ARRAY_EACH (Host, host, trace->hosts) {
        move_samples(host, &lead);
        host->lead_ns += host->drift * (double)origin_ns;
    }
}

bool clock_condition_is_violated(const Trace *trace)
{
    Search search = {trace, false};
    parallel_each(trace_task_count(trace), find_backward_step, &search);
    return search.is_found;
}

void clock_condition_restore(Trace *trace)
{
    if (clock_condition_is_violated(trace))
        put_causes_first(trace);
    int64_t origin_ns = INT64_MAX;
    ARRAY_EACH (const Task, task, trace->tasks)
        origin_ns = MIN(origin_ns, task_event(task, 0)->time_ns);
    if (origin_ns)
        shift(trace, origin_ns);
    ARRAY_EACH (const Task, task, trace->tasks)
        trace->wall_ns = MAX(trace->wall_ns, task_end(task)->time_ns);
}
