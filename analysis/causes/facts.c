#include "analysis/causes/facts.h"

#include "analysis/causes/port_signs.h"
#include "analysis/causes/table.h"
#include "analysis/prose.h"
#include "analysis/template.h"
#include "common/hostlist.h"
#include "common/text.h"

static bool uses_daemons(const Trace *trace)
{
    ARRAY_EACH (const Task, task, trace->tasks)
        for (guint i = 0; task->runtime == RUNTIME_PVM && i < task->sends->len; i++)
            if (task_send(task, i)->kind == END_OF_PROGRAM &&
                send_has_daemons(task, task_send(task, i)))
                return true;
    return false;
}

static void add_host_facts(const Baseline *baseline, int index, json_t *facts)
{
    const Trace *trace = baseline->trace;
    const Culprit *culprit = baseline_culprit(baseline, index);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_t *indices = json_array();
    bool knows_processes = true;
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        int host = baseline_culprit(baseline, i)->host;
        if (host == NOBODY || !culprit_covers(baseline, index, i))
            continue;
        g_ptr_array_add(names, (void *)trace_host(trace, host)->id);
        json_array_append_new(indices, json_integer(host));
        knows_processes &= trace_host(trace, host)->processes->len > 0;
    }
    text_sort_natural((char **)names->pdata, names->len);
    json_object_set_new(facts, "hosts", json_from_strings(names));
    json_object_set_new(facts, "is_monitor", json_boolean(culprit->is_monitor));
    json_object_set_new(facts, "by_children", json_boolean(culprit->children_ns > culprit->own_ns));
    g_ptr_array_add(names, NULL);
    g_autofree char *uid = g_strdup_printf("%u", culprit->uid),
                    *list = names->len > 3   ? hostlist_format((char **)names->pdata)
                            : names->len > 1 ? g_strjoinv(" and ", (char **)names->pdata)
                                             : NULL;
    const char *user = member_text(trace->run->users, uid),
               *hidden = hidden_process_words(culprit->uid), *name = hidden ? NULL : culprit->name;
    json_object_set_new(facts, "hidden", json_text(hidden));
    json_object_update_new(facts, json_pack("{so so sb so so}", "host", json_text(list),
                                            "host_indices", indices, "knows_processes",
                                            knows_processes, "process", json_text(name), "user",
                                            json_text(!name  ? NULL
                                                      : user ? user
                                                             : uid)));
}

/* "a–b", or "a–b, n1–a or n2–b". A guessed link has no id, and stands for its host. */
static void name_links(const Fabric *fabric, const Culprit *culprit, json_t *facts)
{
    enum { MOST_NAMED = 6 };
    const int *links = culprit->links ? ARRAY_AT(int, culprit->links, 0) : &culprit->link;
    guint count = culprit->links ? culprit->links->len : 1;
    g_autoptr(GString) words = g_string_new(NULL);
    json_t *ids = json_array(), *hosts = json_object_get(facts, "hosts");
    for (guint i = 0; i < count; i++) {
        const Link *link = topology_link(fabric->topology, links[i]);
        g_autofree char *name = i < MOST_NAMED ? fabric_link_name(fabric, links[i])
                                               : g_strdup_printf("%u more", count - i);
        if (i <= MOST_NAMED)
            g_string_append_printf(words, "%s%s",
                                   !i                                ? ""
                                   : i + 1 < count && i < MOST_NAMED ? ", "
                                                                     : " or ",
                                   name);
        if (!fabric_is_guessed(fabric, links[i]))
            json_array_append_new(ids, json_text(link->id));
        else if (count > 1)
            json_array_append_new(hosts, json_text(topology_node(fabric->topology, link->a)->id));
    }
    json_object_update_new(facts, json_pack("{so so si sO?}", "link", json_text(words->str),
                                            "links", ids, "suspects", count, "link_id",
                                            count == 1 ? json_array_get(ids, 0) : NULL));
}

/* "n1 and n2", or "n1 and n4, like that between n2 and n3". */
static void name_paths(const Fabric *fabric, const GArray *paths, json_t *facts)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint i = 0; i < paths->len; i++) {
        char *host = topology_node(fabric->topology,
                                   topology_link(fabric->topology, *ARRAY_AT(int, paths, i))->a)
                         ->id;
        g_string_append_printf(words, "%s%s",
                               i % 2 ? " and "
                               : i   ? ", like that between "
                                     : "",
                               host);
        if (!g_ptr_array_find(hosts, host, NULL))
            g_ptr_array_add(hosts, host);
    }
    g_string_append(words, paths->len > 2 ? "," : "");
    text_sort_natural((char **)hosts->pdata, hosts->len);
    json_object_update_new(facts, json_pack("{so so}", "path", json_text(words->str), "hosts",
                                            json_from_strings(hosts)));
}

static void add_link_facts(const Baseline *baseline, const Culprit *culprit, json_t *facts)
{
    const Fabric *fabric = baseline->model->fabric;
    const Link *link = topology_link(fabric->topology, culprit->link);
    if (culprit->paths)
        name_paths(fabric, culprit->paths, facts);
    else
        name_links(fabric, culprit, facts);
    port_signs_add_facts(baseline, culprit->links || culprit->paths ? G_MAXINT : culprit->link,
                         facts);
    json_object_set_new(facts, "has_speeds", json_boolean(fabric->has_speeds));
    json_object_set_new(facts, "is_mapped",
                        json_boolean(!fabric_is_guessed(fabric, culprit->link)));
    const LinkSigns *signs = &culprit->signs;
    json_object_set_new(
        facts, "effective_bps",
        json_measure(link->capacity_bps / (1 + signs->excess_ns / signs->transit_ns)));
    json_object_update_new(
        facts, json_pack("{so so so so so so sb}", "capacity_bps",
                         json_measure(isinf(link->capacity_bps) ? 0 : link->capacity_bps),
                         "latency_ns", json_measure(1e9 * link->latency_s), "peers",
                         json_measure(culprit->peers > 0 ? culprit->peers : NAN), "foreign_bps",
                         json_measure(culprit->foreign_bps), "talker", json_text(culprit->talker),
                         "listener", json_text(culprit->listener), "knows_link_load",
                         baseline->knows_link_load));
    json_object_update_new(
        facts, json_pack("{so so so so sb sb}", "late", json_measure(round(signs->late)), "stretch",
                         json_measure(1 + signs->excess_ns / signs->transit_ns), "delay_ns",
                         json_measure(signs->excess_ns / signs->late), "probe_delay_ns",
                         json_measure(signs->probe_delay_ns / signs->delayed.yes / 2), "is_queued",
                         signs->queued.yes > signs->queued.no, "has_collectives",
                         baseline->trace->collectives->len > 0));
}

json_t *finding_facts(const Baseline *baseline, const Finding *finding, bool is_thorough)
{
    const Trace *trace = baseline->trace;
    const Culprit *culprit = baseline_culprit(baseline, finding->culprit);
    json_t *facts = json_pack(
        "{ss si si sI sI sI sI sI sI sI so so so so so sb}", "cause", culprit->cause->name,
        "host_index", culprit->host, "link_index",
        culprit->links || culprit->paths ? NOBODY : culprit->link, "wall_ns",
        (json_int_t)trace->wall_ns, "lost_ns", (json_int_t)finding->lost_ns, "predicted_ns",
        (json_int_t)MAX(trace->wall_ns - finding->lost_ns, 0), "from_ns",
        (json_int_t)finding->from_ns, "to_ns", (json_int_t)finding->to_ns, "taken_ns",
        (json_int_t)culprit->taken_ns, "count", (json_int_t)culprit->count, "share",
        json_measure(finding->share), "pids", json_from_integers(culprit->pids), "tasks",
        json_from_integers(finding->victims), "waiters", json_from_integers(finding->waiters),
        "master",
        json_measure(baseline->farm.master != NOBODY ? (double)baseline->farm.master : NAN),
        "uses_daemons", uses_daemons(trace));
    json_object_update_new(facts, json_pack("{sI sI s[] s[]}", "lost_low_ns",
                                            (json_int_t)finding->lost_low_ns, "lost_high_ns",
                                            (json_int_t)finding->lost_high_ns, "hosts", "links"));
    json_object_update_new(facts, json_pack("{ss sb}", "noun", trace_task_noun(trace),
                                            "is_only_host", trace->hosts->len == 1));
    if (!culprit->links && !culprit->paths)
        add_host_facts(baseline, finding->culprit, facts);
    if (culprit->link != NOBODY)
        add_link_facts(baseline, culprit, facts);
    if (finding->wait_site != NOBODY)
        json_object_update_new(
            facts,
            json_pack("{so so}", "wait_call",
                      json_text(trace_site_region(trace, finding->wait_site)->name), "wait_source",
                      json_text(trace_site(trace, finding->wait_site)->source)));
    if (finding->spare_host != NOBODY)
        json_object_update_new(facts,
                               json_pack("{so sI}", "spare_host",
                                         json_text(trace_host(trace, finding->spare_host)->id),
                                         "spare_host_ns", (json_int_t)finding->spare_host_ns));
    if (is_thorough && culprit->cause->add_facts)
        culprit->cause->add_facts(baseline, finding, facts);
    return facts;
}

const Cause *facts_cause(const json_t *facts)
{
    return cause_named(member_text(facts, "cause"));
}

char *words_for_culprit(const json_t *facts)
{
    return template_fill(facts_cause(facts)->subject, facts);
}

char *words_for_headline(const json_t *facts)
{
    const Cause *cause = facts_cause(facts);
    g_autofree char *usual = g_strconcat(cause->subject, " cost the job {lost_ns:time}", NULL);
    return cause->headline ? template_fill(cause->headline, facts)
                           : as_opening(template_fill(usual, facts));
}

char *words_for_evidence(const json_t *facts)
{
    const Cause *cause = facts_cause(facts);
    return template_fill(member_flag(facts, "is_untraced") && cause->untraced ? cause->untraced
                                                                              : cause->evidence,
                         facts);
}

static bool is_among_tasks(const json_t *facts, const json_t *task)
{
    MEMBERS_EACH (victim, facts, "tasks")
        if (json_equal(victim, task))
            return true;
    return false;
}

/* A task that lost time may wait for another that did, but is not said to wait for itself. */
char *words_for_waiters(const json_t *facts)
{
    g_autoptr(json_t) told = json_copy((json_t *)facts), others = json_array();
    MEMBERS_EACH (waiter, facts, "waiters")
        if (!is_among_tasks(facts, waiter))
            json_array_append(others, (json_t *)waiter);
    json_object_set(told, "others", others);
    bool is_mutual = json_array_size(json_object_get(facts, "waiters")) &&
                     json_array_size(json_object_get(facts, "tasks")) > 1;
    if (!member_text(facts, "wait_call") || (!json_array_size(others) && !is_mutual))
        return NULL;
    return as_opening(template_fill(
        json_array_size(others) ? "{others:tasks} waited for [{tasks:several}them|it] in "
                                  "{wait_call}[ at {wait_source}]."
                                : "they waited for each other in {wait_call}[ at {wait_source}].",
        told));
}

char *words_for_range(const json_t *facts)
{
    return template_fill("The cost is probably between {lost_low_ns:time} and {lost_high_ns:time}.",
                         facts);
}

char *words_for_advice(const json_t *facts)
{
    g_autofree char *advice = template_fill(facts_cause(facts)->advice, facts);
    return g_strconcat(advice, ".", NULL);
}
