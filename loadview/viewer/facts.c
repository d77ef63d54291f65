#include "loadview/viewer/facts.h"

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
    return json_pack("{ss sI sI sb sb sb so so}", "noun", index_noun(index), "listed_tasks",
                     (json_int_t)member_integer(diagnosis, "tasks"), "origin_ns",
                     (json_int_t)member_integer(diagnosis, "origin_ns"), "running",
                     member_flag(diagnosis, "is_running"), "imported",
                     member_flag(diagnosis, "is_imported"), "untraced",
                     member_flag(diagnosis, "is_untraced"), "hangs", list_in(diagnosis, "hangs"),
                     "suspects", suspects);
}
