#include "analysis/live/status.h"

#include "analysis/live/blockers.h"
#include "analysis/live/hangs.h"
#include "analysis/live/slowdowns.h"

enum { MOST_AWAITED = 256, MOST_PENDING = 64 };

static const char *work_of(const ThreadSnapshot *thread)
{
    return thread_is_asleep(thread)    ? "asleep"
           : thread_is_blocked(thread) ? "blocked"
                                       : "computing";
}

static const char *doing_of(const WaitGraph *graph, int task)
{
    static const char *const names[] = {[TASK_HELD] = "stopped",
                                        [TASK_FINISHED] = "finished",
                                        [TASK_DEAD] = "dead",
                                        [TASK_UNKNOWN] = "unknown"};
    const ThreadSnapshot *thread = snapshot_task(graph->snapshot, task);
    TaskState task_state = graph->task_states[task];
    if (!thread->is_live && task_state == TASK_ACTIVE)
        return thread->head.header.flags & STREAM_ENDED ? "finished" : "dead";
    if (thread->head.state.call_state == AT_BREAK && task_state == TASK_HELD)
        return "break";
    if (names[task_state])
        return names[task_state];
    if (thread->head.state.call_state == IN_CALL)
        return graph->conditions[task]->len ? "waiting" : "calling";
    return thread->head.state.call_state == IN_POLL && task_state != TASK_QUIET ? "polling"
                                                                                : work_of(thread);
}

static json_t *volume_to_json(const ThreadSnapshot *task, ChannelKind kind)
{
    const Volume *volume = &task->head.state.volumes[kind];
    return !task->head.header.board_bytes
               ? json_null()
               : json_pack("{sI sI so so}", "messages", (json_int_t)volume->messages, "bytes",
                           (json_int_t)volume->bytes, "messages_per_s",
                           json_measure(task->rates.messages_per_s[kind]), "bytes_per_s",
                           json_measure(task->rates.bytes_per_s[kind]));
}

static void add_pending(json_t *list, const char *kind, int peer, int32_t tag, int64_t count,
                        const CallSite *site)
{
    if (count > 0 && json_array_size(list) < MOST_PENDING)
        json_array_append_new(list, json_pack("{ss so so sI so so}", "kind", kind, "peer",
                                              peer == NOBODY ? json_null() : json_integer(peer),
                                              "tag", tag < 0 ? json_null() : json_integer(tag),
                                              "count", (json_int_t)count, "call",
                                              json_text(site ? site->call : NULL), "source",
                                              json_text(site ? site->source : NULL)));
}

static json_t *pending_of(const WaitGraph *graph, int task)
{
    const ThreadSnapshot *thread = snapshot_task(graph->snapshot, task);
    json_t *list = json_array();
    ENVELOPES_EACH (envelope, &graph->matching, task)
        add_pending(list, "message", envelope->from, envelope->tag, envelope_unmatched(envelope),
                    envelope->site);
    ARRAY_EACH (const MessageChannel, channel, thread->channels)
        if (channel->kind == CHANNEL_SENDING || channel->kind == CHANNEL_POSTED)
            add_pending(list, channel->kind == CHANNEL_SENDING ? "send" : "receive",
                        channel->peer < 0 ? NOBODY
                                          : matching_peer(&graph->matching, task, channel->peer),
                        channel->tag, channel->count, thread_site(thread, channel->site));
    return list;
}

static json_t *task_to_json(const WaitGraph *graph, int task)
{
    static const char *const recordings[] = {"full", "counts", "paused"};
    const ThreadSnapshot *thread = snapshot_task(graph->snapshot, task);
    const StreamHeader *header = &thread->head.header;
    const BoardState *state = &thread->head.state;
    const char *doing = doing_of(graph, task);
    const CallSite *site = state->site == NO_SITE ? &(CallSite){0} : thread_call(thread);
    bool is_inside = state->call_state != IN_PROGRAM && !g_str_equal(doing, work_of(thread));
    g_autoptr(GArray) awaited = wait_graph_awaited(graph, task, is_inside ? MOST_AWAITED : 0);
    g_autofree char *text = live_task_text(graph, task);
    json_t *row = json_pack(
        "{si so ss so so so so so so}", "id", task, "host",
        json_text(thread->host == NOBODY ? NULL : snapshot_host(graph->snapshot, thread->host)->id),
        "state", doing, "call", json_text(is_inside ? site->call : NULL), "source",
        json_text(is_inside ? site->source : NULL), "last_call", json_text(site->call),
        "last_source", json_text(site->source), "waiting_for", json_from_integers(awaited), "text",
        json_text(text));
    json_object_set_new(row, header->runtime == RUNTIME_MPI ? "rank" : "tid",
                        header->runtime ? json_integer(header->task) : json_null());
    if (thread->is_unseen)
        return row;
    json_object_update_new(
        row,
        json_pack("{si so si si so so so so so so so ss?}", "host_index", thread->host, "name",
                  json_text(header->program), "pid", thread->pid, "thread", header->thread,
                  "quiet_s", thread->is_live ? json_measure(thread_quiet_s(thread)) : json_null(),
                  "cpu_share", json_measure(thread->rates.cpu_share), "run_delay_share",
                  json_measure(thread->rates.delay_share), "call_share",
                  json_measure(thread->rates.call_share), "major_faults_per_s",
                  json_measure(thread->rates.major_faults_per_s), "sent",
                  volume_to_json(thread, CHANNEL_SENT), "received",
                  volume_to_json(thread, CHANNEL_RECEIVED), "recording",
                  !header->board_bytes
                      ? NULL
                      : recordings[MIN(state->orders.recording, RECORDING_PAUSED)]));
    return row;
}

static json_t *host_to_json(const Snapshot *snapshot, int index)
{
    const SnapshotHost *host = snapshot_host(snapshot, index);
    const double *load = host->load;
    Outsider hog = busiest_outsider(snapshot, index);
    return json_pack("{so so so so so so so so so}", "id", json_text(host->id), "failure",
                     json_text(host->failure), "cpu_count", json_measure(load[LOAD_CPU_COUNT]),
                     "cpu_share", json_measure(load[LOAD_CPU_BUSY]), "memory_share",
                     json_measure(load[LOAD_MEMORY_USED_BYTES] / load[LOAD_MEMORY_TOTAL_BYTES]),
                     "major_faults_per_s", json_measure(load[LOAD_MAJOR_FAULTS_PER_S]), "rx_bps",
                     json_measure(8 * load[LOAD_RX_BYTES_PER_S]), "tx_bps",
                     json_measure(8 * load[LOAD_TX_BYTES_PER_S]), "busiest",
                     hidden_process_words(hog.uid)
                         ? json_pack("{ss sn sn so}", "name", hidden_process_words(hog.uid), "pid",
                                     "uid", "cpus", json_measure(hog.cpus))
                     : hog.processes
                         ? json_pack("{so si sI so}", "name", json_text(hog.name), "pid", hog.pid,
                                     "uid", (json_int_t)hog.uid, "cpus", json_measure(hog.cpus))
                         : json_null());
}

/* It has stalled if nobody has made a call lately, and somebody is waiting or stopped. */
static const char *state_of(const WaitGraph *graph, const json_t *findings)
{
    bool has_progress = false, has_life = !snapshot_task_count(graph->snapshot), has_hang = false;
    for (int i = 0; i < snapshot_task_count(graph->snapshot); i++) {
        has_progress |= graph->task_states[i] == TASK_ACTIVE &&
                        snapshot_task(graph->snapshot, i)->head.state.site != NO_SITE;
        has_life |= snapshot_task(graph->snapshot, i)->is_live;
    }
    for (size_t i = 0; i < json_array_size(findings); i++)
        has_hang |= finding_is_hang(json_array_get(findings, i));
    if (has_hang)
        return "stalled";
    return !has_life ? "ended" : !has_progress && json_array_size(findings) ? "stalled" : "running";
}

json_t *status_of(const Snapshot *snapshot, bool has_pending)
{
    g_autoptr(WaitGraph) graph = wait_graph_new(snapshot);
    json_t *findings = json_array(), *tasks = json_array(), *hosts = json_array();
    g_autoptr(GArray) cycle = hangs_find(graph, findings);
    blockers_find(graph, findings);
    const char *state = cycle->len ? "deadlocked" : state_of(graph, findings);
    slowdowns_find(graph, findings);
    for (int i = 0; i < snapshot_task_count(snapshot); i++) {
        json_array_append_new(tasks, task_to_json(graph, i));
        if (has_pending && snapshot->has_lists)
            json_object_set_new(json_array_get(tasks, (size_t)i), "pending", pending_of(graph, i));
    }
    for (int i = 0; i < (int)snapshot->hosts->len; i++)
        json_array_append_new(hosts, host_to_json(snapshot, i));
    json_t *status = document_new(STATUS_FORMAT, STATUS_VERSION);
    json_object_update_new(status,
                           json_pack("{so ss so so so so}", "time_s", json_measure(clock_wall_s()),
                                     "state", state, "cycle", json_from_integers(cycle), "findings",
                                     findings, "hosts", hosts, "tasks", tasks));
    return status;
}
