/* Waits, where they began, and the time on the critical path. */
#include "analysis/tally/tally.h"

#include "trace/run/events.h"

enum { MAX_STRETCHES = 10000 };

static inline void add_site_time(OrderedMap *site_times, uint64_t wait, TaskSite where,
                                 int64_t time_ns)
{
    if (time_ns <= 0)
        return;
    uint64_t key = wait << 42 | (uint64_t)(where.site + 1) << 22 | (uint64_t)where.is_before << 21 |
                   ((uint64_t)where.task & 0x1fffff);
    SiteTime *site_time = ordered_map_at(site_times, key);
    *site_time = (SiteTime){key, wait, where, site_time->time_ns + time_ns};
}

typedef struct {
    OrderedMap *origins;
    uint64_t wait;
} Origins;

static void count_origin(void *data, TaskSite where, int64_t from_ns, int64_t to_ns)
{
    const Origins *of = data;
    add_site_time(of->origins, of->wait, where, to_ns - from_ns);
}

static bool is_chosen(const Filter *filter, const Task *task, const Event *event)
{
    int tag = event->need == NEEDS_MESSAGE     ? task_receipt(task, event->index)->tag
              : event->need == NEEDS_DEPARTURE ? task_send(task, event->index)->tag
                                               : ANY;
    return filter->has_place[event->place] && filter_has_tag(filter, tag);
}

static WaitKind kind_of(const Event *event)
{
    return event->activity == ACTIVITY_COLLECTIVE || event->need == NEEDS_COLLECTIVE
               ? WAIT_COLLECTIVE
           : event->need == NEEDS_MESSAGE   ? WAIT_LATE_SENDER
           : event->need == NEEDS_DEPARTURE ? WAIT_LATE_RECEIVER
                                            : WAIT_OTHER;
}

void tally_waits(Tally *tally, int index)
{
    const Task *task = trace_task(tally->trace, index);
    const Filter *filter = tally->filter;
    g_auto(OrderedMap) waits = ORDERED_MAP_OF(WaitTally), origins = ORDERED_MAP_OF(SiteTime);
    for (uint32_t first = 1, end; filter->has_task[index] && first < task->events->len;
         first = end) {
        end = first + 1;
        /* Where its state is unknown, a task may have worked until the message came. */
        if (!task_event(task, first)->need || task_event(task, first)->activity == ACTIVITY_UNKNOWN)
            continue;
        end = wait_end(task, first);
        Wait wait = backtracker_wait(&tally->backtracker, task, first);
        int64_t from_ns = filter_clip(filter, wait.start_ns),
                to_ns = filter_clip(filter, wait.cause_ns);
        if (to_ns == from_ns || !is_chosen(filter, task, wait.event))
            continue;
        WaitTally *sum =
            ordered_map_at(&waits, (uint64_t)wait.event->place << 2 | kind_of(wait.event));
        *sum = (WaitTally){sum->key, kind_of(wait.event), event_site(wait.event), sum->count + 1,
                           sum->time_ns + to_ns - from_ns};
        backtracker_follow(&tally->backtracker, wait.cause, from_ns, to_ns, count_origin,
                           &(Origins){&origins, sum->key});
    }
    g_mutex_lock(&tally->lock);
    ARRAY_EACH (const WaitTally, part, waits.rows) {
        WaitTally *sum = ordered_map_at(&tally->waits, part->key);
        *sum = (WaitTally){part->key, part->kind, part->site, sum->count + part->count,
                           sum->time_ns + part->time_ns};
        tally->tasks[index].waiting_ns += part->time_ns;
    }
    ARRAY_EACH (const SiteTime, site_time, origins.rows)
        add_site_time(&tally->origins, site_time->wait, site_time->where, site_time->time_ns);
    g_mutex_unlock(&tally->lock);
}

static void add_stretch(Tally *tally, int task, int64_t from_ns, int64_t to_ns)
{
    GArray *stretches = tally->stretches;
    Stretch *last = stretches->len ? ARRAY_AT(Stretch, stretches, stretches->len - 1) : NULL;
    if (last && last->task == task && last->from_ns == to_ns)
        last->from_ns = from_ns;
    else if (stretches->len < MAX_STRETCHES)
        g_array_append_vals(stretches, &(Stretch){task, from_ns, to_ns}, 1);
    else
        g_clear_pointer(&tally->stretches, g_array_unref);
}

static void count_on_path(void *data, TaskSite where, int64_t from_ns, int64_t to_ns)
{
    Tally *tally = data;
    if (!tally->filter->has_task[where.task] || !tally->filter->has_place[where.site + 1])
        return;
    add_site_time(&tally->path, 0, where, to_ns - from_ns);
    if (tally->stretches && task_site_is_seen(tally->trace, where))
        add_stretch(tally, where.task, from_ns, to_ns);
}

void tally_critical_path(Tally *tally)
{
    critical_path_follow(tally->trace, tally->filter->from_ns, tally->filter->to_ns, count_on_path,
                         tally);
}
