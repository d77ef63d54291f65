/* Calls by name, by site, and by the regions that enclose them. */
#include "analysis/tally/report.h"

#include <math.h>

typedef struct {
    uint64_t key;
    CallTally sums;
} Sum;

static json_t *with_sums(const Tally *tally, json_t *row, const CallTally *sums,
                         bool knows_run_delay)
{
    double count = (double)MAX(sums->count - sums->untimed, 1), timed_ns = sums->total_ns / count,
           known = (double)(sums->count - sums->untimed + sums->totalled),
           mean_ns = (sums->total_ns + sums->totalled_ns) / fmax(known, 1);
    knows_run_delay &= report_is_read(sums->unread_ns, sums->exclusive_ns);
    json_object_update_new(
        row,
        json_pack(
            "{sI sI so so so so so so so so}", "count", (json_int_t)sums->count, "untimed_count",
            (json_int_t)sums->untimed, "inclusive_s", json_seconds(sums->inclusive_ns),
            "exclusive_s", json_seconds(sums->exclusive_ns), "min_s",
            json_measure(round(sums->least_ns) / 1e9), "mean_s", json_measure(round(mean_ns) / 1e9),
            "max_s", json_measure(round(sums->most_ns) / 1e9), "stddev_s",
            json_measure(round(sqrt(fmax(sums->squares / count - timed_ns * timed_ns, 0))) / 1e9),
            "run_delay_s", knows_run_delay ? json_seconds(sums->run_delay_ns) : json_null(),
            "bytes", sums->bytes ? json_integer((json_int_t)sums->bytes) : report_bytes(tally, 0)));
    if (sums->count && sums->count == sums->untimed)
        json_object_update_new(row, json_pack("{sn sn sn}", "min_s", "max_s", "stddev_s"));
    return row;
}

static const CallNode *call_node_at(const Tally *tally, int index)
{
    return ARRAY_AT(CallNode, tally->call_nodes.rows, index);
}

static uint64_t key_for(const Tally *tally, const CallNode *call_node, bool by_site)
{
    return (uint64_t)(by_site ? call_node_site(call_node)
                              : trace_site(tally->trace, call_node_site(call_node))->region);
}

static bool is_listed(const Tally *tally, const CallNode *call_node)
{
    return (call_node->sums.count || call_node->sums.inclusive_ns) &&
           tally->filter->has_place[call_node_site(call_node) + 1];
}

/* Time in a call that is within itself is inclusive only once. */
static json_t *flat_rows(const Tally *tally, bool by_site, bool knows_run_delay)
{
    const Trace *trace = tally->trace;
    g_auto(OrderedMap) sums = ORDERED_MAP_OF(Sum);
    ARRAY_EACH (const CallNode, call_node, tally->call_nodes.rows) {
        CallTally part = call_node->sums;
        for (int outer = call_node_parent(call_node); outer != NOBODY;
             outer = call_node_parent(call_node_at(tally, outer)))
            part.inclusive_ns *= key_for(tally, call_node_at(tally, outer), by_site) !=
                                 key_for(tally, call_node, by_site);
        if (is_listed(tally, call_node))
            call_tally_add(
                &((Sum *)ordered_map_at(&sums, key_for(tally, call_node, by_site)))->sums, &part);
    }
    GPtrArray *rows = g_ptr_array_new();
    ARRAY_EACH (const Sum, sum, sums.rows) {
        int32_t index = (int32_t)sum->key;
        json_t *row =
            by_site ? json_pack("{so so so so}", "data_file",
                                json_text(trace_site_file(trace, index)
                                              ? trace_site_file(trace, index)->name
                                              : NULL),
                                "call", json_text(trace_site_region(trace, index)->name), "source",
                                json_text(trace_site(trace, index)->source), "function",
                                json_text(trace_site(trace, index)->function))
                    : json_pack("{so}", "name",
                                json_text(ARRAY_AT(TraceRegion, trace->regions, index)->name));
        g_ptr_array_add(rows, with_sums(tally, row, &sum->sums, knows_run_delay));
    }
    return json_sorted_rows(rows, "exclusive_s");
}

typedef struct {
    uint64_t key; /* its parent's index plus one, and its region */
    CallTally sums;
    int first_child, next; /* plus one */
} Branch;

static void add_branches(const Tally *tally, const GArray *branches, int first, const json_t *path,
                         bool knows_run_delay, json_t *out)
{
    GPtrArray *rows = g_ptr_array_new();
    for (const Branch *branch; first; first = branch->next) {
        branch = ARRAY_AT(Branch, branches, first - 1);
        json_t *name = json_text(
                   ARRAY_AT(TraceRegion, tally->trace->regions, (uint32_t)branch->key)->name),
               *own_path = json_copy((json_t *)path);
        json_array_append(own_path, name);
        json_t *row = with_sums(tally, json_pack("{so so}", "name", name, "path", own_path),
                                &branch->sums, knows_run_delay);
        json_object_set_new(row, "first_child", json_integer(branch->first_child));
        g_ptr_array_add(rows, row);
    }
    g_autoptr(json_t) sorted = json_sorted_rows(rows, "inclusive_s");
    json_t *row;
    size_t i;
    json_array_foreach (sorted, i, row) {
        int first_child = (int)member_integer(row, "first_child");
        json_object_del(row, "first_child");
        if (member_integer(row, "count") || member_number(row, "inclusive_s") > 0)
            json_array_append(out, row);
        add_branches(tally, branches, first_child, json_object_get(row, "path"), knows_run_delay,
                     out);
    }
}

/* Each follows the one that encloses it. */
static json_t *nested_rows(const Tally *tally, bool knows_run_delay)
{
    g_auto(OrderedMap) branches = ORDERED_MAP_OF(Branch);
    g_autofree int *branch_of = g_new(int, tally->call_nodes.rows->len + 1);
    int first = 0;
    for (int i = 0; i < (int)tally->call_nodes.rows->len; i++) {
        const CallNode *call_node = call_node_at(tally, i);
        int parent =
            call_node_parent(call_node) == NOBODY ? NOBODY : branch_of[call_node_parent(call_node)];
        guint known = branches.rows->len;
        Branch *branch = ordered_map_at(
            &branches, key_of_pair(parent + 1, (int32_t)key_for(tally, call_node, false)));
        branch_of[i] = (int)(branch - ARRAY_AT(Branch, branches.rows, 0));
        if (branches.rows->len > known) {
            int *head =
                parent == NOBODY ? &first : &ARRAY_AT(Branch, branches.rows, parent)->first_child;
            branch->next = *head;
            *head = branch_of[i] + 1;
        }
        if (is_listed(tally, call_node))
            call_tally_add(&branch->sums, &call_node->sums);
    }
    json_t *rows = json_array();
    g_autoptr(json_t) root = json_array();
    add_branches(tally, branches.rows, first, root, knows_run_delay, rows);
    return rows;
}

void report_calls(const Tally *tally, json_t *document)
{
    bool knows_run_delay = false;
    ARRAY_EACH (const Task, task, tally->trace->tasks)
        knows_run_delay |= task->knows_run_delay;
    json_object_update_new(document, json_pack("{so so so}", "calls",
                                               flat_rows(tally, false, knows_run_delay), "sites",
                                               flat_rows(tally, true, knows_run_delay), "regions",
                                               nested_rows(tally, knows_run_delay)));
}
