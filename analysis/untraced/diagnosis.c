#include "analysis/untraced/diagnosis.h"

#include "analysis/causes/facts.h"
#include "analysis/causes/table.h"
#include "analysis/explain/checks.h"
#include "analysis/explain/wording.h"
#include "analysis/template.h"
#include "analysis/untraced/findings.h"
#include "analysis/untraced/links.h"
#include "analysis/untraced/ports.h"
#include "common/hostlist.h"
#include "common/times.h"

#include <math.h>

/* Of the job's time. */
static const double serious_share = 0.1;

static void scale(json_t *loss, const char *key, double factor)
{
    json_object_set_new(loss, key, json_measure(member_number(loss, key) * fmax(factor, 0)));
}

/* A rank that spins while its bytes are on the wire seems to want a CPU, and loses nothing by
 * having none. They take at least as long as the busier way of its link, and at most as both in
 * turn. */
static void spare_time_on_wire(const UntracedJob *job, const char *host, json_t *loss)
{
    double from_s = member_number(loss, "from_s"), to_s = member_number(loss, "to_s"),
           bytes = untraced_host_bps(job, host) / 8 * (to_s - from_s),
           in = untraced_sum(job, host, JOB_HOST_RX, from_s, to_s) / bytes,
           out = untraced_sum(job, host, JOB_HOST_TX, from_s, to_s) / bytes;
    if (job->hosts->len < 2 || isnan(in + out))
        return;
    scale(loss, "lost_s", 1 - fmax(in, out));
    scale(loss, "low_s", 1 - in - out);
}

/* By host. A job on one host, or on RDMA, lost nothing to TCP's resends. */
static json_t *list_losses(const UntracedJob *job)
{
    json_t *losses = json_array();
    POINTERS_EACH (const char, host, job->hosts)
        for (size_t i = 0; i < json_array_size(job->parts); i++)
            MEMBERS_EACH (loss, json_array_get(job->parts, i), "losses") {
                if (!g_str_equal(member_text(json_array_get(job->parts, i), "host"), host) ||
                    !member_text(loss, "cause") ||
                    (cause_named(member_text(loss, "cause")) == &cause_packet_loss &&
                     (job->hosts->len + json_array_size(job->unheard) < 2 || job->rdma_bytes > 0)))
                    continue;
                json_t *copy = json_copy((json_t *)loss);
                json_object_set_new(copy, "host", json_text(host));
                if (cause_named(member_text(loss, "cause")) == &cause_cpu_contention)
                    spare_time_on_wire(job, host, copy);
                json_array_append_new(losses, copy);
            }
    return losses;
}

static char *list_names(const json_t *names)
{
    g_autofree char **all = g_new0(char *, json_array_size(names) + 1);
    for (size_t i = 0; i < json_array_size(names); i++)
        all[i] = (char *)json_string_value(json_array_get(names, i));
    return hostlist_format(all);
}

/* Why nothing can be cleared, or NULL. */
static char *doubt_all(const UntracedJob *job)
{
    g_autofree char *unheard = list_names(job->unheard);
    if (*unheard)
        return g_strdup_printf(job->batch ? "There is no record from %s."
                                          : "It may have run on %s too, which did not answer.",
                               unheard);
    POINTERS_EACH (const char, host, job->hosts) {
        double last_s = 0, gaps_s = 0;
        for (size_t i = json_array_size(job->parts); i--;) {
            const json_t *part = json_array_get(job->parts, i);
            if (!g_str_equal(member_text(part, "host"), host))
                continue;
            gaps_s += last_s > 0 ? fmax(member_number(part, "from_s") - last_s, 0) : 0;
            last_s = member_flag(part, "cut_short") ? member_number(part, "to_s") : 0;
        }
        if (gaps_s + (last_s > 0 ? job->to_s - last_s : 0) >
            serious_share * (job->to_s - job->from_s))
            return g_strdup_printf("pmond on %s was down for part of the job.", host);
    }
    for (size_t i = 0; i < json_array_size(job->parts); i++)
        if (member_flag(json_array_get(job->parts, i), "knows_delay"))
            return NULL;
    return g_strdup("The job was too brief or too idle for its threads to be read.");
}

static json_t *list_checks(const UntracedJob *job, const json_t *diagnosis,
                           const char *network_doubt)
{
    g_autofree char *doubt = doubt_all(job);
    /* Only cgroup v2 counts a job's waits for a disk, and none counts those for a file server. */
    double idle_share = 1 - untraced_sum(job, NULL, JOB_CPU, job->from_s, job->to_s) /
                                untraced_sum(job, NULL, JOB_SPAN, job->from_s, job->to_s);
    const char *const own_doubts[CHECK_COUNT] = {
        [CHECK_STORAGE] =
            idle_share > 0.5 && !json_array_size(json_object_get(diagnosis, "findings"))
                ? "It was idle for most of its time, and only a trace would tell what it waited "
                  "for."
                : NULL,
        [CHECK_NETWORK] = !network_doubt && job->may_be_wider
                              ? "It was seen on only some of those hosts: pmond follows no program "
                                "that takes under a quarter of a CPU."
                              : network_doubt};
    json_t *checks = json_array();
    for (Check check = 0; check < CHECK_COUNT; check++) {
        bool is_at_fault = check == CHECK_MEMORY && member_flag(diagnosis, "was_killed"),
             is_unexplained = false;
        MEMBERS_EACH (finding, diagnosis, "findings")
            if (!cause_is_own(facts_cause(finding)) && facts_cause(finding)->check == check)
                *(facts_cause(finding)->is_unknown ? &is_unexplained : &is_at_fault) = true;
        const char *why = doubt ? doubt : own_doubts[check];
        json_array_append_new(
            checks, json_pack("{ss sb sb so sb ss}", "subject", check_subject(check), "at_fault",
                              is_at_fault, "unexplained", is_unexplained, "why", json_text(why),
                              "one_host", job->hosts->len == 1, "status",
                              is_at_fault             ? "at-fault"
                              : is_unexplained || why ? "unknown"
                                                      : "clear"));
        json_object_set_new(json_array_get(checks, check), "is_measured", json_true());
    }
    return checks;
}

static const char *verdict_of(const json_t *diagnosis)
{
    if (member_flag(diagnosis, "was_killed"))
        return "job";
    MEMBERS_EACH (first, diagnosis, "findings") {
        const Cause *cause = facts_cause(first);
        return cause->is_outside ? "cluster"
               : cause->is_unknown || (cause_is_own(cause) && member_flag(diagnosis, "has_doubts"))
                   ? "unknown"
                   : "job";
    }
    return member_flag(diagnosis, "has_doubts") ? "unknown" : "healthy";
}

static json_t *about_job(const UntracedJob *job)
{
    g_autoptr(json_t) names = json_from_strings(job->hosts);
    g_autofree char *hosts = list_names(names);
    return json_pack("{ss so so so}", "date", format_date((int64_t)job->from_s).text, "command",
                     json_text(job->program), "slurm_job_id",
                     json_text(job->batch ? job->id : NULL), "hosts", json_text(hosts));
}

json_t *untraced_diagnose(const UntracedJob *job)
{
    g_autoptr(json_t) losses = list_losses(job);
    g_autofree char *network_doubt =
        job->hosts->len > 1 ? untraced_add_link_losses(job, losses, untraced_lost_s(job, losses))
                            : NULL;
    double wall_s = job->to_s - job->from_s;
    const char *id = member_text(job->batch, "label") ? member_text(job->batch, "label") : job->id;
    g_autofree char *name =
        id ? g_strdup_printf("Job %s (%s)", id, job->program) : g_strdup(job->program);
    json_t *diagnosis =
        json_pack("{sb so ss si sb sb sI sI so so so so so s[] s[] s[]}", "is_untraced", true,
                  "name", json_text(name), "noun", "host", "tasks", job->hosts->len, "complete",
                  true, "is_running", job->is_running, "wall_ns", (json_int_t)ns_of(wall_s),
                  "ideal_ns", (json_int_t)ns_of(wall_s - untraced_lost_s(job, losses)), "findings",
                  untraced_findings(job, losses), "used", untraced_used(job), "requested",
                  untraced_requested(job), "job", about_job(job), "state",
                  json_text(member_text(job->batch, "state")), "hangs", "problems", "steps");
    json_object_set_new(
        diagnosis, "was_killed",
        json_boolean(member_number(json_object_get(diagnosis, "used"), "oom_kills") > 0 ||
                     g_strcmp0(member_text(job->batch, "state"), "OUT_OF_MEMORY") == 0));
    json_t *checks = list_checks(job, diagnosis, network_doubt);
    bool has_doubts = false;
    for (Check check = 0; check < CHECK_COUNT; check++)
        has_doubts |= check_is(checks, check, "unknown");
    json_object_update_new(diagnosis,
                           json_pack("{so sb}", "checked", checks, "has_doubts", has_doubts));
    json_object_set_new(diagnosis, "verdict", json_string(verdict_of(diagnosis)));
    return diagnosis;
}

json_t *untraced_to_document(const UntracedJob *job, const json_t *diagnosis)
{
    g_autoptr(json_t) explained = diagnosis_to_document(diagnosis);
    g_autofree char *user = user_name((uint32_t)job->uid);
    json_t *document = document_new("pmon-job", 1);
    json_object_update_new(
        document,
        json_pack("{so so so sb sO so so sf sf sO sO}", "id", json_text(job->id), "user",
                  json_text(user), "program", json_text(job->program), "running", job->is_running,
                  "state", json_object_get(diagnosis, "state"), "hosts",
                  json_from_strings(job->hosts), "unreachable",
                  job->unheard ? json_deep_copy(job->unheard) : json_array(), "from_s", job->from_s,
                  "to_s", job->to_s, "used", json_object_get(diagnosis, "used"), "requested",
                  json_object_get(diagnosis, "requested")));
    json_object_set_new(document, "ports", untraced_ports(job));
    for (const char *const *key =
             (const char *[]){"wall_s", "verdict", "checked", "findings", "notes", NULL};
         *key; key++)
        json_object_set(document, *key, json_object_get(explained, *key));
    return document;
}
