#include "analysis/untraced/findings.h"

#include "analysis/causes/table.h"
#include "analysis/explain/pricing.h"
#include "analysis/untraced/links.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "netprobe/slow_links.h"

#include <math.h>

enum { SLICES = 256 };

/* Of the job's time. Without a trace a smaller loss cannot be told from none. One with no
 * culprit may be the kernel's work on the job's own packets, so it counts as the job's own do. */
static const double least_share = 0.05, least_own_share = 0.1;

/* Each loss is spread evenly over its time. In each slice of the job, a host's losses add up. Those
 * of several hosts overlap, unless they are `in_turn`. */
static double combine(const UntracedJob *job, const json_t *losses, const char *key, bool in_turn)
{
    double slice_s = (job->to_s - job->from_s) / SLICES, all[SLICES] = {0}, own[SLICES] = {0},
           sum_s = 0;
    for (size_t i = 0; i < json_array_size(losses); i++) {
        const json_t *loss = json_array_get(losses, i);
        double from_s = member_number(loss, "from_s"), to_s = member_number(loss, "to_s");
        bool ends_host = i + 1 == json_array_size(losses) ||
                         g_strcmp0(member_text(loss, "host"),
                                   member_text(json_array_get(losses, i + 1), "host")) != 0;
        for (int slice = 0; slice < SLICES; slice++) {
            double within_s = fmin(to_s, job->from_s + (slice + 1) * slice_s) -
                              fmax(from_s, job->from_s + slice * slice_s);
            own[slice] +=
                within_s > 0 ? fmax(member_number(loss, key), 0) * within_s / (to_s - from_s) : 0;
            all[slice] = !ends_host ? all[slice]
                         : in_turn  ? all[slice] + own[slice]
                                    : fmax(all[slice], own[slice]);
            own[slice] = ends_host ? 0 : own[slice];
        }
    }
    for (int slice = 0; slice < SLICES; slice++)
        sum_s += fmin(all[slice], slice_s);
    return sum_s;
}

double untraced_lost_s(const UntracedJob *job, const json_t *losses)
{
    return combine(job, losses, "lost_s", false);
}

/* One that lost next to nothing beside the worst is not named. */
static void add_hosts(const UntracedJob *job, const json_t *losses, json_t *facts)
{
    g_autofree double *lost_s = g_new0(double, job->hosts->len);
    double most_s = 0;
    for (size_t i = 0; i < json_array_size(losses); i++) {
        const json_t *loss = json_array_get(losses, i);
        guint host;
        if (member_text(loss, "host") &&
            g_ptr_array_find_with_equal_func(job->hosts, member_text(loss, "host"), g_str_equal,
                                             &host))
            most_s = fmax(most_s, lost_s[host] += member_number(loss, "lost_s"));
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_t *indices = json_array();
    for (guint host = 0; host < job->hosts->len; host++) {
        if (!(lost_s[host] > most_s / 5))
            continue;
        g_ptr_array_add(names, job->hosts->pdata[host]);
        json_array_append_new(indices, json_integer(host));
    }
    json_object_update_new(
        facts,
        json_pack("{so so sI}", "hosts", json_from_strings(names), "host_indices", indices,
                  "host_index",
                  names->len == 1 ? json_integer_value(json_array_get(indices, 0)) : NOBODY));
    g_ptr_array_add(names, NULL);
    g_autofree char *list = names->len > 3   ? hostlist_format((char **)names->pdata)
                            : names->len > 1 ? g_strjoinv(" and ", (char **)names->pdata)
                                             : NULL;
    json_object_set_new(facts, "host", json_text(list));
}

static void add_links(const UntracedJob *job, json_t *ids, json_t *facts)
{
    g_autoptr(json_t) indices = untraced_links_of(job);
    g_autoptr(GString) words = g_string_new(NULL);
    json_t *id, *only = json_array_size(ids) == 1 ? json_array_get(ids, 0) : NULL;
    size_t i;
    json_array_foreach (ids, i, id) {
        const Link *link =
            topology_link(job->map, (int)member_integer(indices, json_string_value(id)));
        g_autofree char *name = link_name(job->map, link);
        g_string_append_printf(words, "%s%s", i ? " or " : "", name);
    }
    json_object_update_new(
        facts,
        json_pack("{so so sO? sI sI}", "links", ids, "link",
                  json_text(words->len ? words->str : NULL), "link_id", only, "suspects",
                  (json_int_t)json_array_size(ids), "link_index",
                  only ? (json_int_t)member_integer(indices, json_string_value(only)) : NOBODY));
    if (!words->len)
        json_object_set_new(facts, "path", json_string("the job's hosts"));
}

static void add_process(const json_t *loss, json_t *facts)
{
    uid_t uid = (uid_t)member_integer(loss, "uid");
    g_autofree char *user = user_name(uid);
    json_object_set_new(facts, "hidden", json_text(hidden_process_words(uid)));
    if (member_text(loss, "process"))
        json_object_set_new(facts, "user", json_text(user));
}

static json_t *json_ns(double seconds)
{
    return json_integer(ns_of(fmin(fmax(seconds, 0), 1e9)));
}

/* NULL if it is too slight. */
static json_t *finding_of(const UntracedJob *job, const json_t *losses)
{
    const json_t *first = json_array_get(losses, 0);
    const Cause *cause = cause_named(member_text(first, "cause"));
    bool by_resends = cause == &cause_packet_loss;
    double wall_s = job->to_s - job->from_s, lost_s = combine(job, losses, "lost_s", by_resends),
           from_s = job->to_s, to_s = job->from_s, count = 0;
    /* Timeouts that would fill the whole job must have overlapped. */
    if (by_resends)
        lost_s = fmin(lost_s, (wall_s + untraced_lost_s(job, losses)) / 2);
    if (lost_s <
        (cause_is_own(cause) || cause->is_unknown ? least_own_share : least_share) * wall_s)
        return NULL;
    for (size_t i = 0; i < json_array_size(losses); i++) {
        const json_t *loss = json_array_get(losses, i);
        from_s = fmin(from_s, fmax(member_number(loss, "from_s"), job->from_s));
        to_s = fmax(to_s, fmin(member_number(loss, "to_s"), job->to_s));
        count += member_number(loss, "count");
    }
    double spread_s = RERUN_SPREAD * (wall_s - lost_s) * sqrt((to_s - from_s) / wall_s);
    /* At best, all its hosts shared what some of them lost. */
    double least_s =
        combine(job, losses, "low_s", true) / (cause_is_on_link(cause) ? 1 : job->hosts->len);
    json_t *facts = json_copy((json_t *)first);
    json_object_update_new(
        facts,
        json_pack(
            "{sb ss sb si s[] s[] s[] s[] so so so so so so so so so so}", "is_untraced", true,
            "noun", "task", "is_only_host", job->hosts->len == 1, "link_index", NOBODY, "links",
            "pids", "tasks", "waiters", "wall_ns", json_ns(wall_s), "lost_ns", json_ns(lost_s),
            "taken_ns", json_ns(lost_s), "predicted_ns", json_ns(wall_s - lost_s), "lost_low_ns",
            json_ns(fmin(least_s, lost_s) - spread_s), "lost_high_ns",
            json_ns(fmin(fmax(combine(job, losses, "high_s", true), lost_s) + spread_s, wall_s)),
            "from_ns", json_ns(from_s - job->from_s), "to_ns", json_ns(to_s - job->from_s), "share",
            json_measure(fmin(lost_s / (to_s - from_s), 1)), "total", json_measure(count)));
    add_hosts(job, losses, facts);
    add_process(first, facts);
    if (cause_is_on_link(cause))
        add_links(job,
                  by_resends ? untraced_lossy_links(job)
                             : json_pack("[O]", json_object_get(first, "link")),
                  facts);
    return facts;
}

json_t *untraced_findings(const UntracedJob *job, const json_t *losses)
{
    g_autoptr(json_t) by_culprit = json_object();
    const char *name;
    json_t *alike;
    for (size_t i = 0; i < json_array_size(losses); i++) {
        json_t *loss = json_array_get(losses, i);
        const char *process = member_text(loss, "process"), *link = member_text(loss, "link");
        g_autofree char *key =
            g_strdup_printf("%s %.0f %s", member_text(loss, "cause"), member_number(loss, "uid"),
                            process ? process
                            : link  ? link
                                    : "");
        if (!json_object_get(by_culprit, key))
            json_object_set_new(by_culprit, key, json_array());
        json_array_append(json_object_get(by_culprit, key), loss);
    }
    GPtrArray *findings = g_ptr_array_new();
    json_object_foreach (by_culprit, name, alike) {
        json_t *finding = finding_of(job, alike);
        if (finding)
            g_ptr_array_add(findings, finding);
    }
    return json_sorted_rows(findings, "lost_ns");
}
