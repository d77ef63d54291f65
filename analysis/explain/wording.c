#include "analysis/explain/wording.h"

#include "analysis/causes/facts.h"
#include "analysis/explain/checks.h"
#include "analysis/explain/summary.h"
#include "analysis/live/status_document.h"
#include "analysis/prose.h"
#include "analysis/template.h"
#include "common/units.h"

static bool has_any(const json_t *diagnosis, const char *list)
{
    return json_array_size(json_object_get(diagnosis, list)) > 0;
}

static bool is_healthy(const json_t *diagnosis)
{
    MEMBERS_EACH (finding, diagnosis, "findings")
        if (!cause_is_own(facts_cause(finding)))
            return false;
    return !member_flag(diagnosis, "is_joint");
}

static bool verdict_is(const json_t *diagnosis, const char *verdict)
{
    return g_strcmp0(member_text(diagnosis, "verdict"), verdict) == 0;
}

static char *words_for_health(const json_t *diagnosis)
{
    return template_fill("[{has_doubts:if}No host or link was seen to hold up [{is_untraced:if}the "
                         "job|{name}], but not all could be checked|"
                         "[{findings:if}No|The run was healthy: no] host or link held up "
                         "[{is_untraced:if}the job|{name}]]",
                         diagnosis);
}

char *words_for_blame(const json_t *diagnosis)
{
    return g_strdup(member_flag(diagnosis, "was_killed") ? "It ran out of memory."
                    : verdict_is(diagnosis, "cluster")   ? "The cluster slowed it."
                    : verdict_is(diagnosis, "job")       ? "Its greatest loss was its own."
                    : verdict_is(diagnosis, "healthy")
                        ? "Nothing held it up."
                        : "Whether the cluster slowed it is unknown.");
}

char *words_for_verdict(const json_t *diagnosis)
{
    const json_t *hang = json_array_get(json_object_get(diagnosis, "hangs"), 0);
    const char *stuck = member_text(hang, "evidence");
    if (stuck && (finding_is_hang(hang) || !member_flag(diagnosis, "is_running")))
        return g_strndup(stuck, strlen(stuck) - g_str_has_suffix(stuck, "."));
    if (member_flag(diagnosis, "was_killed"))
        return g_strdup("The job ran out of memory");
    MEMBERS_EACH (first, diagnosis, "findings")
        return words_for_headline(first);
    return is_healthy(diagnosis)
               ? words_for_health(diagnosis)
               : g_strdup_printf("Several hosts or links together cost the job %s",
                                 format_seconds((member_number(diagnosis, "wall_ns") -
                                                 member_number(diagnosis, "ideal_ns")) /
                                                1e9)
                                     .text);
}

char *words_for_duration(const json_t *diagnosis)
{
    g_autofree char *took = template_fill(
        "{name} [{is_running:if}has run for|took] {wall_ns:time} on {tasks} "
        "{noun}{tasks:s}[{steps:several} in {steps} steps][{complete:if}|{has_omissions:if}|, as "
        "far as it was recorded][, and ended with status {exit_status}].",
        diagnosis);
    const json_t *outside = NULL;
    bool is_joint = member_flag(diagnosis, "is_joint");
    MEMBERS_EACH (finding, diagnosis, "findings") {
        is_joint |= outside && facts_cause(finding)->is_outside;
        outside = facts_cause(finding)->is_outside ? finding : outside;
    }
    if (json_array_size(json_object_get(diagnosis, "hangs")))
        return g_steal_pointer(&took);
    if (is_joint)
        return g_strdup_printf("%s On quiet hosts and links it would take %s.", took,
                               format_ns(member_integer(diagnosis, "ideal_ns")).text);
    if (!outside)
        return g_steal_pointer(&took);
    /* With one culprit, the figures should add up with its cost. */
    g_autofree char *subject = words_for_culprit(outside);
    return g_strdup_printf("%s Without %s it would take %s.", took, subject,
                           format_ns(member_integer(outside, "predicted_ns")).text);
}

static char *words_for_harmless(const json_t *diagnosis, const json_t *finding)
{
    if (member_flag(finding, "is_monitor"))
        return template_fill(
            "Watching the job cost it {lost_ns:time}, taken by {process} on {host}.", finding);
    g_autofree char
        *subject = as_opening(words_for_culprit(finding)),
        *effect = template_fill(
            "[{link:if}lay between the job's hosts|took {taken_ns:time} from {tasks:tasks}]",
            finding);
    return g_strdup_printf("%s %s, but %s.", subject, effect,
                           member_flag(diagnosis, "is_joint")
                               ? "the job was held up elsewhere too"
                               : "that cost next to nothing: there was slack");
}

/* Adds nothing if its facts are unknown. */
static void add_remark(GPtrArray *lines, const char *template, const json_t *facts)
{
    g_autofree char *choice = g_strconcat("[", template, "]", NULL),
                    *line = template_fill(choice, facts);
    if (line[0])
        g_ptr_array_add(lines, g_steal_pointer(&line));
}

/* A line for those that are clear, and one for each reason why others are unknown. */
static void add_checks(const json_t *diagnosis, GPtrArray *lines)
{
    const json_t *checks = json_object_get(diagnosis, "checked");
    bool is_told[CHECK_COUNT] = {false};
    for (Check first = 0; first < CHECK_COUNT; first++) {
        bool is_clear = check_is(checks, first, "clear");
        if (is_told[first] || (!is_clear && !check_is(checks, first, "unknown")))
            continue;
        g_autofree char *why = words_for_check(json_array_get(checks, first));
        GString *line = g_string_new(is_clear ? "Checked and clear:" : "Unknown:");
        for (Check check = first; check < CHECK_COUNT; check++) {
            g_autofree char *own = words_for_check(json_array_get(checks, check)),
                            *subject = template_fill("{subject}", json_array_get(checks, check));
            if (is_clear ? !check_is(checks, check, "clear") : !g_str_equal(own, why))
                continue;
            is_told[check] = true;
            g_string_append_printf(line, "%s %s", check == first ? "" : ",", subject);
        }
        g_string_append_printf(line, ".%s%s", is_clear ? "" : " ", is_clear ? "" : why);
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
}

GPtrArray *words_for_summary(const json_t *diagnosis)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    summary_add_lines(diagnosis, lines);
    add_checks(diagnosis, lines);
    g_autofree char *advice = summary_best_advice(diagnosis);
    if (!has_any(diagnosis, "hangs"))
        g_ptr_array_add(lines, g_strconcat("Try first: ", advice, NULL));
    return lines;
}

GPtrArray *words_for_remarks(const json_t *diagnosis)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    add_remark(lines,
               "{is_joint:if}Several outside causes overlapped, so removing any one alone gains "
               "less than removing all.",
               diagnosis);
    MEMBERS_EACH (finding, diagnosis, "harmless")
        g_ptr_array_add(lines, words_for_harmless(diagnosis, finding));
    add_remark(lines,
               "{findings:if}Task {master} hands out work to whoever is free, so these costs come "
               "from the rate of all its workers.",
               diagnosis);
    MEMBERS_EACH (task, diagnosis, "slow_tasks")
        add_remark(lines,
                   "Task {task} on {host} did the same instructions as its peers in {cycles:times} "
                   "times the cycles[, with {misses:times} times the cache misses].",
                   task);
    MEMBERS_EACH (line, diagnosis, "false_sharing")
        add_remark(lines,
                   "False sharing: tasks {one} and {other} work on different bytes of one cache "
                   "line of {data_object}, from its byte {offset}. It changed hands "
                   "{takeovers:count} times. Keep their parts {line_bytes} bytes apart.",
                   line);
    add_remark(lines,
               "{is_untraced:if}It was not traced, so nothing says who waited for whom. 'pmon run' "
               "would narrow the costs, and show where "
               "its own time goes: computing, messages, uneven work and files.",
               diagnosis);
    add_remark(
        lines,
        "Tracing itself took about {overhead_ns:time} of one {noun}'s time, which counts above as "
        "the job's own. The usual reason is very frequent calls, which 'pmon tally' counts.",
        diagnosis);
    MEMBERS_EACH (remark, diagnosis, "remarks")
        if (json_is_string(remark))
            g_ptr_array_add(lines, g_strdup(json_string_value(remark)));
    add_remark(lines,
               "{blames_unmapped:if}The run has no map, so it cannot say which link of a path was "
               "at fault. "
               "With pmond, 'netprobe map' makes one.|"
               "{lacks_link_load:if}Other traffic on the links is unknown: the run has no sound "
               "record of it.",
               diagnosis);
    return lines;
}

static json_t *seconds_in(const json_t *facts, const char *key)
{
    return json_seconds(member_integer(facts, key));
}

static json_t *finding_to_json(const json_t *facts)
{
    g_autofree char *what = words_for_evidence(facts), *waiters = words_for_waiters(facts),
                    *evidence = g_strjoin(" ", what, waiters, NULL),
                    *advice = as_opening(words_for_advice(facts));
    const json_t *hosts = json_object_get(facts, "hosts");
    json_t *finding = json_pack(
        "{sO sO? so sO? sO? sO? so so so so sO? sO so sO sO}", "cause",
        json_object_get(facts, "cause"), "data", json_object_get(facts, "data"), "lost_s",
        seconds_in(facts, "lost_ns"), "host",
        json_array_size(hosts) == 1 ? json_array_get(hosts, 0) : NULL, "process",
        json_object_get(facts, "process"), "link", json_object_get(facts, "link_id"), "from_s",
        seconds_in(facts, "from_ns"), "to_s", seconds_in(facts, "to_ns"), "evidence",
        json_text(evidence), "advice", json_text(advice), "user", json_object_get(facts, "user"),
        "pids", json_object_get(facts, "pids"), "taken_s",
        cause_is_on_host(facts_cause(facts)) ? seconds_in(facts, "taken_ns") : json_null(), "tasks",
        json_object_get(facts, "tasks"), "waiting_tasks", json_object_get(facts, "waiters"));
    json_object_update_new(finding,
                           json_pack("{sO? so so sO sO}", "file", json_object_get(facts, "file"),
                                     "lost_low_s", seconds_in(facts, "lost_low_ns"), "lost_high_s",
                                     seconds_in(facts, "lost_high_ns"), "hosts", hosts, "links",
                                     json_object_get(facts, "links")));
    return finding;
}

json_t *diagnosis_to_document(const json_t *diagnosis)
{
    json_t *findings = json_array(), *notes = json_copy(json_object_get(diagnosis, "problems"));
    MEMBERS_EACH (finding, diagnosis, "findings")
        json_array_append_new(findings, finding_to_json(finding));
    g_autoptr(GPtrArray) lines = words_for_remarks(diagnosis);
    add_checks(diagnosis, lines);
    json_t *document = document_new("pmon-explain", 1);
    POINTERS_EACH (const char, line, lines)
        json_array_append_new(notes, json_text(line));
    json_t *checked = json_array();
    MEMBERS_EACH (check, diagnosis, "checked") {
        g_autofree char *why = words_for_check(check);
        json_array_append_new(
            checked, json_pack("{sO sO so}", "subject", json_object_get(check, "subject"), "status",
                               json_object_get(check, "status"), "why", json_text(why)));
    }
    const json_t *checks = json_object_get(diagnosis, "checked");
    bool is_sick = has_any(diagnosis, "hangs") || member_flag(diagnosis, "is_joint");
    for (Check check = 0; check < CHECK_COUNT; check++)
        is_sick |= check_is(checks, check, "at-fault");
    json_object_update_new(document,
                           json_pack("{so sO so sb so sO so so so}", "wall_s",
                                     seconds_in(diagnosis, "wall_ns"), "hangs",
                                     json_object_get(diagnosis, "hangs"), "ideal_s",
                                     check_is(checks, CHECK_CPU, "unknown") && !is_sick
                                         ? json_null()
                                         : seconds_in(diagnosis, "ideal_ns"),
                                     "complete", member_flag(diagnosis, "complete"), "healthy",
                                     is_sick                                ? json_false()
                                     : member_flag(diagnosis, "has_doubts") ? json_null()
                                                                            : json_true(),
                                     "verdict", json_object_get(diagnosis, "verdict"), "checked",
                                     checked, "findings", findings, "notes", notes));
    json_object_set_new(document, "network", json_text(member_text(diagnosis, "network")));
    summary_add_to_document(diagnosis, document);
    return document;
}

GString *diagnosis_to_text(const json_t *diagnosis, bool is_brief)
{
    GString *out = g_string_new(NULL);
    const json_t *first = json_array_get(json_object_get(diagnosis, "findings"), 0);
    prose_add(out, "", 0, words_for_duration(diagnosis));
    if (has_any(diagnosis, "hangs")) {
        g_string_append(
            out, member_flag(diagnosis, "is_running")
                     ? "\nIt has come to a standstill. This is how it stands:\n"
                     : "\nIt had come to a standstill when it ended. This is how it stood:\n");
        status_append_findings(out, json_object_get(diagnosis, "hangs"));
        if (is_brief)
            return out;
    } else if (first && facts_cause(first)->ends_job) {
        prose_add(out, "", 0, g_strdup("It ended with tasks still waiting."));
    } else if (!first || is_healthy(diagnosis)) {
        g_autofree char *verdict =
            is_healthy(diagnosis) ? words_for_health(diagnosis) : words_for_verdict(diagnosis);
        prose_add(out, "", 0, g_strconcat(verdict, ".", NULL));
    } else {
        prose_add(out, "", 0, words_for_blame(diagnosis));
    }
    g_autoptr(GPtrArray) summary = words_for_summary(diagnosis);
    g_string_append_c(out, '\n');
    for (guint i = 0; i < (is_brief ? 1 : summary->len); i++)
        prose_add(out, "", 2, g_strdup(summary->pdata[i]));
    MEMBERS_EACH (finding, diagnosis, "findings") {
        g_autofree char *advice = words_for_advice(finding);
        prose_add_cost(g_string_append_c(out, '\n'), member_integer(finding, "lost_ns"),
                       member_integer(diagnosis, "wall_ns"), words_for_evidence(finding));
        prose_add(out, "", PROSE_INDENT, words_for_waiters(finding));
        prose_add(out, "", PROSE_INDENT, words_for_range(finding));
        prose_add(out, "", PROSE_INDENT, g_strconcat("Try: ", advice, NULL));
        if (is_brief)
            break;
    }
    g_autoptr(GPtrArray) lines = is_brief ? g_ptr_array_new() : words_for_remarks(diagnosis);
    g_string_append(out, lines->len ? "\n" : "");
    POINTERS_EACH (const char, line, lines)
        prose_add(out, "", 2, g_strdup(line));
    return out;
}
