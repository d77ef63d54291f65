#include "analysis/live/snapshot.h"

#include "common/ordered_map.h"
#include "trace/run/task_order.h"

#include <math.h>

enum { MOST_UNSEEN = 100000 };

/* Those that are killed together go within this. Launchers take seconds over it, and a task that
 * is waiting hardly dies by itself. */
static const int64_t together_ns = 1500 * NS_PER_MS, waiting_together_ns = 5 * NS_PER_S;

/* But one signal takes no longer than this, and mpirun ends the rest a second after a rank dies. */
static const int64_t at_once_ns = 250 * NS_PER_MS;

static void site_free(void *data)
{
    CallSite *site = data;
    g_free(site->call);
    g_free(site->source);
    g_free(site);
}

ThreadSnapshot *thread_snapshot_new(int host)
{
    ThreadSnapshot *thread = g_new(ThreadSnapshot, 1);
    *thread = (ThreadSnapshot){.host = host,
                               .head.state.site = NO_SITE,
                               .rates = {NAN, NAN, NAN, NAN, {NAN, NAN}, {NAN, NAN}},
                               .communicators = ARRAY_OF(BoardCommunicator),
                               .collectives = ARRAY_OF(RecentCollective),
                               .channels = ARRAY_OF(MessageChannel),
                               .sites = g_hash_table_new_full(NULL, NULL, NULL, site_free)};
    return thread;
}

void thread_snapshot_free(ThreadSnapshot *thread)
{
    g_array_unref(thread->communicators);
    g_array_unref(thread->collectives);
    g_array_unref(thread->channels);
    g_hash_table_unref(thread->sites);
    g_free(thread);
}

void thread_name_site(ThreadSnapshot *thread, uint16_t site, const char *call, const char *source,
                      Activity activity)
{
    CallSite named = {g_strdup(call), g_strdup(source), activity};
    g_hash_table_insert(thread->sites, GINT_TO_POINTER(site), g_memdup2(&named, sizeof named));
}

const CallSite *thread_site(const ThreadSnapshot *thread, uint16_t site)
{
    static const CallSite unknown = {"an unknown call", NULL, ACTIVITY_UNKNOWN};
    const CallSite *known = g_hash_table_lookup(thread->sites, GINT_TO_POINTER(site));
    return known ? known : &unknown;
}

double thread_quiet_s(const ThreadSnapshot *thread)
{
    const BoardState *state = &thread->head.state;
    int64_t since_ns =
        state->call_state == IN_CALL ? MAX(state->changed_ns, state->polled_ns) : state->changed_ns;
    return fmax(seconds_of(thread->now_ns) - seconds_of(since_ns), 0);
}

bool thread_is_asleep(const ThreadSnapshot *thread)
{
    return thread->rates.cpu_share < 0.02 && thread->process_state == 'S';
}

bool thread_is_blocked(const ThreadSnapshot *thread)
{
    return thread->rates.cpu_share < 0.5 && thread->process_state == 'D';
}

static void host_clear(void *data)
{
    SnapshotHost *host = data;
    g_free(host->id);
    g_free(host->failure);
    g_array_unref(host->outsiders);
}

Snapshot *snapshot_new(double patience_s)
{
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot = (Snapshot){g_ptr_array_new(),
                           g_ptr_array_new_with_free_func((GDestroyNotify)thread_snapshot_free),
                           ARRAY_OF(SnapshotHost), patience_s, false};
    g_array_set_clear_func(snapshot->hosts, host_clear);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    g_ptr_array_unref(snapshot->tasks);
    g_ptr_array_unref(snapshot->unseen);
    g_array_unref(snapshot->hosts);
    g_free(snapshot);
}

int snapshot_add_host(Snapshot *snapshot, const char *id)
{
    SnapshotHost host = {.id = g_strdup(id), .outsiders = ARRAY_OF(Outsider)};
    for (int i = 0; i < LOAD_COUNT; i++)
        host.load[i] = NAN;
    g_array_append_val(snapshot->hosts, host);
    return (int)snapshot->hosts->len - 1;
}

void snapshot_forget_tasks(Snapshot *snapshot)
{
    g_ptr_array_set_size(snapshot->tasks, 0);
    g_ptr_array_set_size(snapshot->unseen, 0);
}

typedef struct {
    TaskIdentity identity;
    ThreadSnapshot *thread;
} Listed;

static void add_unseen(Snapshot *snapshot, const ThreadSnapshot *peer, int32_t id)
{
    if (snapshot->unseen->len == MOST_UNSEEN)
        return;
    ThreadSnapshot *unseen = thread_snapshot_new(NOBODY);
    unseen->is_unseen = true;
    unseen->job = peer->job;
    unseen->head.header.runtime = peer->head.header.runtime;
    unseen->head.header.ranks = peer->head.header.ranks;
    unseen->head.header.task = id;
    g_ptr_array_add(snapshot->unseen, unseen);
    g_ptr_array_add(snapshot->tasks, unseen);
}

/* One that has yet to finish MPI_Init does not know its rank. */
static bool has_nameless(const GArray *listed)
{
    ARRAY_EACH (const Listed, each, listed)
        if (each->identity.header.runtime == RUNTIME_NONE && each->thread->is_live &&
            each->thread->head.state.call_state == IN_CALL)
            return true;
    return false;
}

static void list_with_missing_ranks(Snapshot *snapshot, const GArray *listed)
{
    bool fills = !has_nameless(listed);
    int32_t next = 0;
    for (guint i = 0; i < listed->len; i++) {
        const Listed *each = ARRAY_AT(Listed, listed, i);
        const StreamHeader *header = &each->identity.header;
        bool is_last = i + 1 == listed->len || each[1].identity.job != each->identity.job;
        each->thread->job = each->identity.job;
        for (; fills && each->identity.job && next < MIN(header->task, MOST_UNSEEN); next++)
            add_unseen(snapshot, each->thread, next);
        g_ptr_array_add(snapshot->tasks, each->thread);
        for (next = CLAMP(header->task, 0, MOST_UNSEEN) + 1;
             fills && is_last && next < MIN(header->ranks, MOST_UNSEEN); next++)
            add_unseen(snapshot, each->thread, next);
        next = is_last ? 0 : next;
    }
}

static void add_awaited_unseen(Snapshot *snapshot)
{
    g_auto(OrderedMap) known = ORDERED_MAP_OF(uint64_t);
    int seen = snapshot_task_count(snapshot);
    for (int i = 0; i < seen; i++)
        if (snapshot_task(snapshot, i)->head.header.runtime == RUNTIME_PVM)
            ordered_map_at(&known, (uint32_t)snapshot_task(snapshot, i)->head.header.task);
    for (int i = 0; i < seen; i++) {
        const ThreadSnapshot *task = snapshot_task(snapshot, i);
        const PendingOperation *op = task->head.state.operations;
        if (task->head.header.runtime == RUNTIME_PVM && thread_operation_count(task) &&
            op->kind == OPERATION_RECEIVE && op->peer > 0 &&
            !ordered_map_find(&known, (uint32_t)op->peer)) {
            ordered_map_at(&known, (uint32_t)op->peer);
            add_unseen(snapshot, task, op->peer);
        }
    }
}

void snapshot_order_tasks(Snapshot *snapshot)
{
    g_autoptr(GArray) listed = ARRAY_OF(Listed);
    POINTERS_EACH (ThreadSnapshot, task, snapshot->tasks) {
        const StreamHeader *header = &task->head.header;
        Listed each = {{*header, snapshot_host(snapshot, task->host)->id,
                        (int64_t)((uint64_t)header->start_ns + (uint64_t)header->wall_offset_ns),
                        0},
                       task};
        g_array_append_val(listed, each);
    }
    task_order_sort(listed);
    g_ptr_array_set_size(snapshot->tasks, 0);
    list_with_missing_ranks(snapshot, listed);
    add_awaited_unseen(snapshot);
}

static bool was_killed(const ThreadSnapshot *task)
{
    return !task->is_unseen && !task->is_live && !(task->head.header.flags & STREAM_ENDED);
}

void snapshot_rewind(Snapshot *snapshot)
{
    int64_t ago_ns = INT64_MAX;
    POINTERS_EACH (const ThreadSnapshot, task, snapshot->tasks)
        if (was_killed(task) && task->head.state.gone_ns > 0)
            ago_ns = MIN(ago_ns, task->now_ns - task->head.state.gone_ns);
    ago_ns = ago_ns == INT64_MAX ? 0 : MAX(ago_ns, 0);
    POINTERS_EACH (ThreadSnapshot, task, snapshot->tasks) {
        task->now_ns -= ago_ns;
        task->may_have_died = was_killed(task) && task->head.state.gone_ns <= 0;
        bool was_waiting = thread_operation_count(task) > 0;
        int64_t earlier_ns = task->now_ns - task->head.state.gone_ns;
        if (was_killed(task) && !task->may_have_died &&
            earlier_ns < (was_waiting ? waiting_together_ns : together_ns)) {
            task->is_live = true;
            task->may_have_died = !was_waiting && earlier_ns > at_once_ns;
            task->now_ns = task->head.state.gone_ns;
        }
        task->is_live |= task->may_have_died;
    }
}
