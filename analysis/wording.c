#include "analysis/wording.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"

enum { MAX_LISTED_TASKS = 8, TEXT_WIDTH = 96, TEXT_INDENT = 17 };

static const char *const cause_names[] = {"cpu-contention", "oversubscription", "unexplained"};

/* Times within a run share a unit, and as many decimals as its length deserves. */
static Short format_within_run(const Trace *trace, int64_t ns)
{
    Short out;
    g_snprintf(out.text, sizeof out.text, "%.*f s",
               trace->wall_ns < NS_PER_S         ? 3
               : trace->wall_ns < 300 * NS_PER_S ? 1
                                                 : 0,
               seconds_of(ns));
    return out;
}

static const char *host_of(const Explanation *explanation, const Finding *finding)
{
    return trace_host(explanation->trace, finding_culprit(explanation, finding)->host)->id;
}

char *words_for_tasks(const GArray *tasks)
{
    if (tasks->len > MAX_LISTED_TASKS)
        return g_strdup_printf("%u tasks", tasks->len);
    GString *out = g_string_new(tasks->len == 1 ? "task" : "tasks");
    for (guint i = 0; i < tasks->len; i++)
        g_string_append_printf(out, "%s%d",
                               i == 0               ? " "
                               : i + 1 < tasks->len ? ", "
                                                    : " and ",
                               *ARRAY_AT(int, tasks, i));
    return g_string_free(out, FALSE);
}

static bool has_evidence(const Trace *trace, const Task *task)
{
    return task->knows_run_delay && trace_host(trace, task->host)->processes->len;
}

/* The hosts on which contention could not have been seen or named, or NULL. */
static char *blind_hosts(const Trace *trace)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const Task, task, trace->tasks)
        if (!has_evidence(trace, task) &&
            task_end(task)->time_ns - task_moment(task, 0)->time_ns > 100 * NS_PER_MS)
            g_hash_table_add(names, (void *)trace_host(trace, task->host)->id);
    guint count;
    g_autofree char **sorted = (char **)g_hash_table_get_keys_as_array(names, &count);
    text_sort_natural(sorted, count);
    return count ? hostlist_format(sorted) : NULL;
}

char *words_for_verdict(const Explanation *explanation)
{
    const Trace *trace = explanation->trace;
    g_autofree char *blind = blind_hosts(trace);
    if (!explanation->findings->len && explanation_has_joint_cause(explanation))
        return g_strdup_printf("Several busy hosts together cost the job %s",
                               format_ns(trace->wall_ns - explanation->ideal_ns).text);
    if (!explanation->findings->len)
        return g_strdup_printf(
            blind ? "No busy host was seen to hold up %s" : "No busy host held up %s", trace->name);
    const Finding *finding = ARRAY_AT(Finding, explanation->findings, 0);
    const Culprit *culprit = finding_culprit(explanation, finding);
    const char *host = host_of(explanation, finding);
    if (culprit->cause == CAUSE_CPU_CONTENTION)
        return g_strdup_printf("%s was busy: “%s” cost the job %s", host, culprit->name,
                               format_ns(finding->lost_ns).text);
    if (culprit->cause == CAUSE_OVERSUBSCRIPTION)
        return g_strdup_printf("Too many tasks on %s cost the job %s", host,
                               format_ns(finding->lost_ns).text);
    return g_strdup_printf("Waiting for a CPU on %s cost the job %s, for an unknown reason", host,
                           format_ns(finding->lost_ns).text);
}

char *words_for_duration(const Explanation *explanation)
{
    const Trace *trace = explanation->trace;
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s took %s on %u task%s%s.", trace->name, format_ns(trace->wall_ns).text,
                    trace->tasks->len, plural(trace->tasks->len),
                    trace->is_complete ? "" : ", as far as it was recorded");
    bool is_worth_saying = explanation_has_joint_cause(explanation);
    ARRAY_EACH (const Finding, finding, explanation->findings)
        is_worth_saying |= finding_culprit(explanation, finding)->cause == CAUSE_CPU_CONTENTION;
    /* With one culprit, the figures should add up with its cost. */
    const Finding *only =
        explanation->findings->len == 1 && !explanation_has_joint_cause(explanation)
            ? ARRAY_AT(Finding, explanation->findings, 0)
            : NULL;
    if (is_worth_saying && only)
        g_string_append_printf(out, " Without “%s” it would take %s.",
                               finding_culprit(explanation, only)->name,
                               format_ns(trace->wall_ns - only->lost_ns).text);
    else if (is_worth_saying)
        g_string_append_printf(out, " On quiet hosts it would take %s.",
                               format_ns(explanation->ideal_ns).text);
    return g_string_free(out, FALSE);
}

static char *user_of(const Trace *trace, const Culprit *culprit)
{
    g_autofree char *uid = g_strdup_printf("%u", culprit->uid);
    const char *name = member_text(trace->run->users, uid);
    return g_strdup(name ? name : uid);
}

char *words_for_finding(const Explanation *explanation, const Finding *finding)
{
    const Trace *trace = explanation->trace;
    const Culprit *culprit = finding_culprit(explanation, finding);
    const char *host = host_of(explanation, finding);
    g_autofree char *victims = words_for_tasks(finding->victims);
    g_autofree char *when =
        g_strdup_printf("from %s to %s", format_within_run(trace, finding->from_ns).text,
                        format_within_run(trace, finding->to_ns).text);
    Short share = format_percent(finding->share);
    if (culprit->cause == CAUSE_OVERSUBSCRIPTION)
        return g_strdup_printf(
            "%s was oversubscribed: the job's own processes took %s of the CPU time of %s %s.",
            host, share.text, victims, when);
    if (culprit->cause == CAUSE_UNEXPLAINED)
        return g_strdup_printf(
            "On %s, %s waited for a CPU %s of the time %s. The cause is unknown: %s.", host,
            victims, share.text, when,
            trace_host(trace, culprit->host)->processes->len
                ? "no process that pmond saw there accounts for it"
                : "the run has no record of that host's processes");
    g_autofree char *user = user_of(trace, culprit);
    g_autofree char *who = culprit->pids->len == 1
                               ? g_strdup_printf("pid %d", *ARRAY_AT(int, culprit->pids, 0))
                               : g_strdup_printf("%u processes", culprit->pids->len);
    return g_strdup_printf("%s was busy: “%s” (%s, user %s) took %s of the CPU time of %s %s.",
                           host, culprit->name, who, user, share.text, victims, when);
}

char *words_for_waiters(const Explanation *explanation, const Finding *finding)
{
    if (!finding->waiters->len || finding->wait_region == COMPUTING)
        return NULL;
    g_autofree char *waiters = words_for_tasks(finding->waiters);
    waiters[0] = g_ascii_toupper(waiters[0]);
    return g_strdup_printf(
        "%s waited for %s in %s.", waiters, finding->victims->len == 1 ? "it" : "them",
        ARRAY_AT(TraceRegion, explanation->trace->regions, finding->wait_region)->name);
}

static char *words_for_advice(const Explanation *explanation, const Finding *finding)
{
    const Culprit *culprit = finding_culprit(explanation, finding);
    const char *host = host_of(explanation, finding);
    if (culprit->cause == CAUSE_OVERSUBSCRIPTION)
        return g_strdup_printf("start fewer tasks on %s.", host);
    if (culprit->cause == CAUSE_UNEXPLAINED)
        return g_strdup_printf(
            trace_host(explanation->trace, culprit->host)->processes->len
                ? "look on %s for a CPU quota, another container or many short-lived processes."
                : "run pmond on %s, so that it can name the process.",
            host);
    return g_strdup_printf("leave %s out, or run when “%s” does not (predicted %s).", host,
                           culprit->name,
                           format_ns(explanation->trace->wall_ns - finding->lost_ns).text);
}

static GPtrArray *remarks(const Explanation *explanation)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    bool is_joint = explanation_has_joint_cause(explanation);
    if (is_joint)
        g_ptr_array_add(lines, g_strdup("Several outside processes overlapped, so removing any one "
                                        "alone gains less than removing all."));
    ARRAY_EACH (const Finding, finding, explanation->harmless) {
        g_autofree char *victims = words_for_tasks(finding->victims);
        const Culprit *culprit = finding_culprit(explanation, finding);
        g_ptr_array_add(lines,
                        g_strdup_printf("“%s” on %s took %s from %s, but %s.", culprit->name,
                                        host_of(explanation, finding),
                                        format_ns(culprit->taken_ns).text, victims,
                                        is_joint ? "the job was held up elsewhere too"
                                                 : "that cost next to nothing: there was slack"));
    }
    g_autofree char *blind = blind_hosts(explanation->trace);
    if (blind)
        g_ptr_array_add(lines, g_strdup_printf("Whether other processes took CPU time on %s is "
                                               "unknown: the run lacks the samples to tell.",
                                               blind));
    return lines;
}

static json_t *integers_to_json(const GArray *integers)
{
    json_t *array = json_array();
    ARRAY_EACH (const int, integer, integers)
        json_array_append_new(array, json_integer(*integer));
    return array;
}

static json_t *finding_to_json(const Explanation *explanation, const Finding *finding)
{
    const Culprit *culprit = finding_culprit(explanation, finding);
    g_autofree char *what = words_for_finding(explanation, finding),
                    *waiters = words_for_waiters(explanation, finding);
    g_autofree char *evidence = g_strjoin(" ", what, waiters, NULL),
                    *advice = words_for_advice(explanation, finding);
    g_autofree char *user = culprit->name ? user_of(explanation->trace, culprit) : NULL;
    advice[0] = g_ascii_toupper(advice[0]);
    return json_pack(
        "{ss so so so sn so so so so so so so so so}", "cause", cause_names[culprit->cause],
        "lost_s", json_seconds(finding->lost_ns), "host", json_text(host_of(explanation, finding)),
        "process", json_text(culprit->name), "link", "from_s", json_seconds(finding->from_ns),
        "to_s", json_seconds(finding->to_ns), "evidence", json_text(evidence), "advice",
        json_text(advice), "user", json_text(user), "pids", integers_to_json(culprit->pids),
        "taken_s", json_seconds(culprit->taken_ns), "tasks", integers_to_json(finding->victims),
        "waiting_tasks", integers_to_json(finding->waiters));
}

json_t *explanation_to_json(const Explanation *explanation)
{
    const Trace *trace = explanation->trace;
    json_t *findings = json_array(), *notes = json_from_strings(trace->problems);
    ARRAY_EACH (const Finding, finding, explanation->findings)
        json_array_append_new(findings, finding_to_json(explanation, finding));
    g_autoptr(GPtrArray) lines = remarks(explanation);
    POINTERS_EACH (const char, line, lines)
        json_array_append_new(notes, json_text(line));
    g_autofree char *blind = blind_hosts(trace);
    json_t *document = document_new("pmon-explain", 1);
    json_object_update_new(
        document, json_pack("{so so sb so so}", "wall_s", json_seconds(trace->wall_ns), "ideal_s",
                            blind ? json_null() : json_seconds(explanation->ideal_ns), "complete",
                            trace->is_complete, "findings", findings, "notes", notes));
    return document;
}

/* Takes `text`, which may be NULL. */
static void append_line(GString *out, const char *margin, int indent, char *text)
{
    if (!text)
        return;
    g_autofree char *printable = text_printable(text);
    g_string_append_printf(out, "%-*s", indent, margin);
    text_append_wrapped(out, printable, indent, TEXT_WIDTH);
    g_free(text);
}

GString *explanation_to_text(const Explanation *explanation, bool is_brief)
{
    GString *out = g_string_new(NULL);
    append_line(out, "", 0, words_for_duration(explanation));
    ARRAY_EACH (const Finding, finding, explanation->findings) {
        g_autofree char *cost = g_strdup_printf(
            "%9s %5s", format_ns(finding->lost_ns).text,
            format_percent((double)finding->lost_ns / (double)explanation->trace->wall_ns).text);
        g_autofree char *advice = words_for_advice(explanation, finding);
        append_line(g_string_append_c(out, '\n'), cost, TEXT_INDENT,
                    words_for_finding(explanation, finding));
        append_line(out, "", TEXT_INDENT, words_for_waiters(explanation, finding));
        append_line(out, "", TEXT_INDENT, g_strconcat("Try: ", advice, NULL));
        if (is_brief)
            return out;
    }
    if (!explanation->findings->len) {
        g_autofree char *verdict = words_for_verdict(explanation);
        append_line(out, "", 0, g_strconcat(verdict, ".", NULL));
    }
    g_autoptr(GPtrArray) lines = remarks(explanation);
    if (is_brief)
        return out;
    g_string_append_c(out, '\n');
    POINTERS_EACH (const char, line, lines)
        append_line(out, "", 2, g_strdup(line));
    append_line(
        out, "", 2,
        g_strdup("Only waits for a CPU were examined. loadview shows paging and network load."));
    return out;
}
