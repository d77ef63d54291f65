#include "analysis/live/wording.h"

#include "analysis/prose.h"
#include "common/units.h"

enum { MOST_OPERATIONS_TOLD = 3 };

char *live_task_name(const Snapshot *snapshot, int task)
{
    const ThreadSnapshot *thread = snapshot_task(snapshot, task);
    GString *name = g_string_new(NULL);
    g_string_printf(name, "task %d", task);
    if (thread->job && thread->head.header.task != task)
        g_string_append_printf(name, " (rank %d)", thread->head.header.task);
    else if (!thread->job && thread->is_unseen)
        g_string_append_printf(name, " (t%x)", thread->head.header.task);
    if (thread->host != NOBODY)
        g_string_append_printf(name, " on %s", snapshot_host(snapshot, thread->host)->id);
    return g_string_free(name, FALSE);
}

char *live_site_name(const CallSite *site)
{
    return g_strjoin(" at ", site->call, site->source, NULL);
}

static char *peer_name(const WaitGraph *graph, int task, int32_t id)
{
    int peer = id < 0 ? NOBODY : matching_peer(&graph->matching, task, id);
    return peer != NOBODY ? g_strdup_printf("task %d", peer)
                          : g_strdup(id == ANY ? "any task" : "a task that is not seen");
}

char *live_operation_text(const WaitGraph *graph, int task, const PendingOperation *op)
{
    if (operation_is_collective(op)) {
        ARRAY_EACH (const WaitCondition, condition, graph->conditions[task])
            if (condition->op == op && condition->wait_set->tasks->len && !condition->is_met)
                return words_for_tasks(condition->wait_set->tasks);
        return g_strdup("the other members");
    }
    g_autofree char *peer = peer_name(graph, task, op->peer),
                    *tag = op->tag < 0 ? g_strdup("any tag") : g_strdup_printf("tag %d", op->tag);
    return op->kind == OPERATION_RECEIVE
               ? g_strdup_printf("%s from %s", tag, peer)
               : g_strdup_printf("%s to receive its %s with %s", peer,
                                 format_bytes((double)op->bytes).text, tag);
}

static void append_operations(GString *text, const WaitGraph *graph, int task)
{
    const BoardState *state = &snapshot_task(graph->snapshot, task)->head.state;
    int unmet = 0, told = 0;
    ARRAY_EACH (const WaitCondition, condition, graph->conditions[task])
        unmet += !condition->is_met;
    ARRAY_EACH (const WaitCondition, condition, graph->conditions[task]) {
        if ((unmet && condition->is_met) || told++ >= MOST_OPERATIONS_TOLD)
            continue;
        g_autofree char *op = live_operation_text(graph, task, condition->op);
        g_string_append_printf(text, "%s for %s",
                               told == 1                            ? ""
                               : state->call_flags & CALL_TAKES_ANY ? ", or"
                                                                    : ", and",
                               op);
    }
    if (told > MOST_OPERATIONS_TOLD || state->call_flags & CALL_HAS_MORE_OPERATIONS)
        g_string_append(text, ", among others");
}

static void append_work(GString *text, const ThreadSnapshot *thread, const char *site)
{
    ShortText quiet = format_seconds(thread_quiet_s(thread));
    if (thread->head.state.call_state == IN_CALL) {
        g_string_append_printf(text, " has been in %s for %s", site, quiet.text);
        return;
    }
    g_string_append_printf(text, " has %s for %s",
                           thread_is_asleep(thread)       ? "been asleep"
                           : thread_is_blocked(thread)    ? "been waiting for a disk"
                           : thread->rates.cpu_share >= 0 ? "been computing"
                                                          : "made no call",
                           quiet.text);
    if (thread->head.state.site != NO_SITE)
        g_string_append_printf(text, ", since %s", site);
}

char *live_task_text(const WaitGraph *graph, int task)
{
    const ThreadSnapshot *thread = snapshot_task(graph->snapshot, task);
    const BoardState *state = &thread->head.state;
    GString *text = g_string_new(NULL);
    g_autofree char *name = live_task_name(graph->snapshot, task),
                    *site = live_site_name(thread_call(thread));
    g_autofree char *place =
        state->site == NO_SITE
            ? g_strdup("before its first call")
            : g_strconcat(state->call_state == IN_CALL ? "in " : "after ", site, NULL);
    TaskState task_state = graph->task_states[task];
    g_string_append(text, name);
    if (task_state == TASK_UNKNOWN)
        g_string_append(text, " cannot be seen");
    else if (task_state == TASK_FINISHED && state->call_state == IN_CALL && thread->is_live)
        g_string_append_printf(text, " has gone on to %s", site);
    else if (task_state == TASK_FINISHED)
        g_string_append(text, " has finished");
    else if (task_state == TASK_DEAD)
        g_string_append_printf(text, " died %s", place);
    else if (state->call_state == AT_BREAK)
        g_string_append_printf(text, " is at a break before %s", site);
    else if (task_state == TASK_HELD)
        g_string_append_printf(text, " is stopped %s", place);
    else if (task_state == TASK_QUIET || !graph->conditions[task]->len)
        append_work(text, thread, site);
    else {
        g_string_append_printf(text, " has %s %s in %s",
                               state->call_state == IN_POLL ? "polled" : "waited",
                               format_seconds(thread_quiet_s(thread)).text, site);
        append_operations(text, graph, task);
    }
    return g_string_free(text, FALSE);
}

json_t *live_finding(json_t *findings, const char *cause, const GArray *tasks, char *evidence)
{
    g_autofree char *sentence = evidence ? as_opening(evidence) : NULL;
    json_t *finding = json_pack("{ss sb so s[] sn sn so s[]}", "cause", cause, "certain", false,
                                "tasks", json_from_integers(tasks), "waiting_tasks", "host",
                                "process", "evidence", json_text(sentence), "details");
    json_array_append_new(findings, finding);
    return finding;
}

void live_finding_add_detail(json_t *finding, char *text)
{
    json_array_append_new(json_object_get(finding, "details"), json_text(text));
    g_free(text);
}
