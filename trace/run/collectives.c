#include "trace/run/collectives.h"

#include "common/ledger.h"

/* Collectives that follow each other on a communicator are looked up together. */
enum { BLOCK = 8, LEAST_WAIT_NS = 200000 };

typedef struct {
    uint64_t key;
    uint32_t first; /* plus one */
} Block;

typedef struct {
    uint64_t key;
    guint number; /* plus one */
} Team;

size_t collectives_room(uint64_t record_bytes)
{
    return (record_bytes / sizeof(CollectiveRecord) + 1) * BLOCK * sizeof(Gathering);
}

/* Tasks must come in order. */
static uint32_t join_team(Trace *trace, Ledger *teams, int task, uint32_t context)
{
    Team *team = ledger_at(teams, key_of_pair(trace_task(trace, task)->job, (int32_t)context));
    if (!team->number) {
        g_ptr_array_add(trace->teams, ARRAY_OF(int));
        team->number = trace->teams->len;
    }
    GArray *tasks = trace->teams->pdata[team->number - 1];
    if (!tasks->len || *ARRAY_AT(int, tasks, tasks->len - 1) != task)
        g_array_append_val(tasks, task);
    return team->number - 1;
}

static void join(Trace *trace, Ref member, uint32_t index, uint32_t team)
{
    Meeting *meeting = task_meeting(trace_task(trace, member.task), member.index);
    meeting->gathering = index;
    Gathering *gathering = trace_gathering(trace, meeting);
    Point entry = {member.task, meeting->moment};
    if (!meeting->has_entered)
        return;
    if (!gathering->members++)
        *gathering = (Gathering){0, member, entry, {NOBODY, 0}, 1, team};
    gathering->bytes = MAX(gathering->bytes, meeting->bytes);
    gathering->root = meeting->is_root ? entry : gathering->root;
}

static Awaits sure_wait(const Meeting *meeting, const Gathering *gathering)
{
    if (!gathering->members)
        return AWAITS_NOBODY;
    if (meeting->waiting == WAITS_FOR_ALL ||
        (meeting->waiting == ROOT_WAITS_FOR_ALL && meeting->is_root))
        return AWAITS_ALL;
    return meeting->waiting == WAITS_FOR_ROOT && !meeting->is_root && gathering->root.task != NOBODY
               ? AWAITS_ROOT
               : AWAITS_NOBODY;
}

void collectives_match_sure(Trace *trace)
{
    g_auto(Ledger) blocks = LEDGER_OF(Block), teams = LEDGER_OF(Team);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        for (guint i = 0; i < task->meetings->len; i++) {
            const Meeting *meeting = task_meeting(task, i);
            if (meeting->is_barrier)
                continue;
            uint32_t team = join_team(trace, &teams, index, meeting->context);
            Block *block = ledger_at(
                &blocks, key_of_pair((int32_t)team, (int32_t)(meeting->sequence / BLOCK)));
            if (!block->first) {
                block->first = trace->gatherings->len + 1;
                trace->gatherings->len += BLOCK;
            }
            join(trace, (Ref){index, i}, block->first - 1 + meeting->sequence % BLOCK, team);
        }
    }
    ARRAY_EACH (const Task, task, trace->tasks)
        ARRAY_EACH (Meeting, meeting, task->meetings)
            if (!meeting->is_barrier)
                meeting->awaits = sure_wait(meeting, trace_gathering(trace, meeting));
}

typedef struct {
    uint32_t team, size;
    int64_t entered_ns, left_ns;
    Ref member;
} Pass;

static int compare_passes(const void *first, const void *second)
{
    const Pass *a = first, *b = second;
    return a->team != b->team ? COMPARE(a->team, b->team) : COMPARE(a->entered_ns, b->entered_ns);
}

static GArray *list_passes(Trace *trace)
{
    g_auto(Ledger) teams = LEDGER_OF(Team);
    GArray *passes = ARRAY_OF(Pass);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        for (guint i = 0; i < task->meetings->len; i++) {
            Meeting *meeting = task_meeting(task, i);
            if (!meeting->is_barrier)
                continue;
            meeting->awaits = AWAITS_ALL;
            Pass pass = {join_team(trace, &teams, index, meeting->context),
                         meeting->sequence,
                         task_moment(task, meeting->moment)->time_ns,
                         task_moment(task, meeting->left)->time_ns,
                         {index, i}};
            g_array_append_val(passes, pass);
        }
    }
    g_array_sort(passes, compare_passes);
    return passes;
}

/* A barrier is the next so many tasks to enter. If it is for the whole group, whose size is not
 * recorded, it ends where one of them enters again. With gaps, it also ends when its first has
 * left. */
static void match_barriers(Trace *trace)
{
    g_autoptr(GArray) passes = list_passes(trace);
    g_autofree const Pass **last_barrier_of = g_new0(const Pass *, trace->tasks->len);
    const Pass *opener = NULL;
    bool may_lack_some = false;
    ARRAY_EACH (const Task, task, trace->tasks)
        may_lack_some |= task->is_trimmed || task->paused_ns || task->totals->len;
    ARRAY_EACH (const Pass, pass, passes) {
        if (!opener || pass->team != opener->team || pass - opener == opener->size ||
            last_barrier_of[pass->member.task] == opener ||
            (may_lack_some && pass->entered_ns > opener->left_ns + MAX(trace->clock_error_ns, 0))) {
            opener = pass;
            trace->gatherings->len++;
        }
        last_barrier_of[pass->member.task] = opener;
        join(trace, pass->member, trace->gatherings->len - 1, pass->team);
    }
}

void collectives_find_last(Trace *trace)
{
    for (int index = 0; index < trace_task_count(trace); index++) {
        ARRAY_EACH (const Meeting, meeting, trace_task(trace, index)->meetings) {
            Gathering *gathering = trace_gathering(trace, meeting);
            Point entry = {index, meeting->moment};
            if (meeting->has_entered &&
                trace_time(trace, entry) > trace_time(trace, gathering->last))
                gathering->last = entry;
        }
    }
}

/* A member that need not wait for the others is taken to have done so if it left after the last of
 * them came. One that only gives must also have been held for long. */
static bool waited_anyway(const Trace *trace, const Task *task, const Meeting *meeting)
{
    const Gathering *gathering = trace_gathering(trace, meeting);
    if (!meeting->left || !gathering->members)
        return false;
    const Moment *left = task_moment(task, meeting->left);
    int64_t last_ns = trace_time(trace, gathering->last);
    return left->time_ns >= last_ns &&
           (meeting->waiting == MAY_WAIT_FOR_ALL || last_ns - left[-1].time_ns > LEAST_WAIT_NS);
}

void collectives_match_by_time(Trace *trace)
{
    match_barriers(trace);
    collectives_find_last(trace);
    ARRAY_EACH (const Task, task, trace->tasks)
        ARRAY_EACH (Meeting, meeting, task->meetings)
            if (!meeting->awaits && waited_anyway(trace, task, meeting))
                meeting->awaits = AWAITS_ALL;
}
