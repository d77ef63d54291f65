#include "loadview/viewer/facts.h"

#include "analysis/live/status_document.h"

static bool was_seen_dead(const json_t *status, const RunIndex *index, const IndexTask *task)
{
    MEMBERS_EACH (row, status, "tasks")
        if (member_integer(row, "thread") == task->thread &&
            g_strcmp0(member_text(row, "host"), index_host(index, task->host)->id) == 0)
            return g_strcmp0(member_text(row, "state"), "dead") == 0;
    return false;
}

/* While its job runs, a task that has not ended may well be alive. */
static json_t *list_dead(const RunIndex *index)
{
    bool is_running = member_flag(index_diagnosis(index), "is_running");
    g_autoptr(json_t) status = is_running ? status_read_last(index->path) : NULL;
    json_t *dead = json_array();
    for (guint i = 0; i < index->task_count; i++)
        if (!index_task(index, i)->has_ended &&
            (!is_running || was_seen_dead(status, index, index_task(index, i))))
            json_array_append_new(dead, json_integer(i));
    return dead;
}

static json_t *list_in(const json_t *object, const char *key)
{
    json_t *list = json_object_get(object, key);
    return json_is_array(list) ? json_incref(list) : json_array();
}

json_t *facts_for_page(const RunIndex *index)
{
    const json_t *diagnosis = index_diagnosis(index);
    json_t *suspects = json_array();
    MEMBERS_EACH (finding, diagnosis, "findings")
        json_array_append_new(suspects, json_pack("{so so}", "tasks", list_in(finding, "tasks"),
                                                  "links", list_in(finding, "links")));
    return json_pack("{ss sI sI sb sb sb so so so}", "noun", index_noun(index), "listed_tasks",
                     (json_int_t)member_integer(diagnosis, "tasks"), "origin_ns",
                     (json_int_t)member_integer(diagnosis, "origin_ns"), "running",
                     member_flag(diagnosis, "is_running"), "imported",
                     member_flag(diagnosis, "is_imported"), "untraced",
                     member_flag(diagnosis, "is_untraced"), "dead", list_dead(index), "hangs",
                     list_in(diagnosis, "hangs"), "suspects", suspects);
}
