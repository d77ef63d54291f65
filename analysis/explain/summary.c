#include "analysis/explain/summary.h"

#include "analysis/causes/facts.h"
#include "analysis/live/status_document.h"
#include "analysis/model/time_split.h"
#include "analysis/template.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"
#include "trace/run/endings.h"
#include "trace/run/lacks.h"

enum { MOST_LISTED_STEPS = 8 };

const struct ShareName share_names[] = {
    [SHARE_COMPUTE] = {"compute_s", "computing"},
    [SHARE_COMMUNICATION] = {"communication_s", "communication"},
    [SHARE_FILE] = {"file_s", "files"},
    [SHARE_STARTUP] = {"startup_s", "start-up"},
    [SHARE_SLEEP] = {"sleep_s", "asleep"},
    [SHARE_LOST] = {"lost_s", "lost"},
    [SHARE_UNRECORDED] = {"unrecorded_s", "not recorded"},
    [SHARE_STUCK] = {"stuck_s", "stuck"},
    [SHARE_BETWEEN_STEPS] = {"between_steps_s", "between steps"}};

static int64_t stuck_ns(const Explanation *explanation)
{
    bool is_stuck = finding_is_hang(json_array_get(explanation->hangs, 0));
    ARRAY_EACH (const Finding, finding, explanation->findings)
        is_stuck |= finding_culprit(explanation, finding)->cause->ends_job;
    return is_stuck ? trace_standstill_ns(explanation->trace) : 0;
}

static json_t *time_to_json(const Explanation *explanation)
{
    double shares_ns[SHARE_COUNT];
    time_split(explanation_model(explanation), (double)explanation->lost_ns,
               (double)stuck_ns(explanation), shares_ns);
    json_t *time = json_object();
    for (TimeShare share = 0; share < SHARE_COUNT; share++)
        if (share < SHARE_UNRECORDED || shares_ns[share] >= 1e3)
            json_object_set_new(time, share_names[share].key,
                                json_seconds(llround(shares_ns[share])));
    return time;
}

static json_t *steps_to_json(const Trace *trace)
{
    json_t *steps = json_array();
    ARRAY_EACH (const TraceStep, step, trace->steps)
        json_array_append_new(steps,
                              json_pack("{so so so si}", "command",
                                        json_text(trace_task(trace, step->first_task)->name),
                                        "from_s", json_seconds(step->from_ns), "to_s",
                                        json_seconds(step->to_ns), "tasks", step->processes));
    return steps;
}

static char *list_hosts(const Trace *trace)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const Task, task, trace->tasks)
        g_hash_table_add(names, (void *)trace_host(trace, task->host)->id);
    guint count;
    g_autofree char **sorted = (char **)g_hash_table_get_keys_as_array(names, &count);
    text_sort_natural(sorted, count);
    return hostlist_format(sorted);
}

static json_t *job_to_json(const Trace *trace)
{
    const Run *run = trace->run;
    g_autoptr(GDateTime) start = run->started_s > 0 && run->started_s < 1e11
                                     ? g_date_time_new_from_unix_utc((gint64)run->started_s)
                                     : NULL;
    g_autofree char *date = start ? g_date_time_format(start, "%F %R UTC") : NULL,
                    *command = run->command ? g_strjoinv(" ", run->command) : NULL,
                    *hosts = list_hosts(trace);
    return json_pack("{so so so so so}", "date", json_text(date), "command", json_text(command),
                     "slurm_job_id", json_text(run->slurm_job_id), "hosts", json_text(hosts), "mpi",
                     json_text(trace->library));
}

void summary_add_facts(const Explanation *explanation, json_t *diagnosis)
{
    const Trace *trace = explanation->trace;
    double peak_bytes = NAN;
    bool is_sampled = false;
    ARRAY_EACH (const Task, task, trace->tasks) {
        peak_bytes = task->peak_bytes ? fmax(peak_bytes, (double)task->peak_bytes) : peak_bytes;
        is_sampled |= task->was_sampled || task->samples->len > 0;
    }
    json_object_update_new(
        diagnosis,
        json_pack(
            "{so so so so sb so}", "time", time_to_json(explanation), "steps", steps_to_json(trace),
            "peak_bytes", json_measure(peak_bytes), "job", job_to_json(trace), "is_sampled",
            is_sampled, "exit_status",
            json_measure(trace->run->exit_status > 0 ? (double)trace->run->exit_status : NAN)));
    json_object_set_new(diagnosis, "lacks",
                        json_pack("{sb sb sb}", "stalls", trace_lacks_stalls(trace), "sizes",
                                  trace_lacks_sizes(trace), "load", trace_lacks_load(trace)));
}

static double share_in(const json_t *diagnosis, TimeShare share)
{
    return 1e9 * member_number(json_object_get(diagnosis, "time"), share_names[share].key) /
           fmax(member_number(diagnosis, "wall_ns"), 1);
}

static char *words_for_time(const json_t *diagnosis)
{
    GString *line = g_string_new("Time:");
    const char *between = " ";
    for (TimeShare share = 0; share < SHARE_COUNT; share++) {
        if (!(share_in(diagnosis, share) >= 0.005))
            continue;
        g_string_append_printf(line, "%s%s %s", between,
                               format_percent(share_in(diagnosis, share)).text,
                               share_names[share].words);
        between = ", ";
    }
    return g_string_free(g_string_append_c(line, '.'), FALSE);
}

static char *words_for_steps(const json_t *steps)
{
    GString *line = g_string_new("Steps:");
    for (size_t i = 0; i < MIN(json_array_size(steps), MOST_LISTED_STEPS); i++) {
        const json_t *step = json_array_get(steps, i);
        g_autofree char *what = template_fill("{command}[{tasks:several} × {tasks}]", step);
        g_string_append_printf(
            line, "%s %s (%s)", i ? "," : "", what,
            format_seconds(member_number(step, "to_s") - member_number(step, "from_s")).text);
    }
    if (json_array_size(steps) > MOST_LISTED_STEPS)
        g_string_append_printf(line, " and %zu more", json_array_size(steps) - MOST_LISTED_STEPS);
    return g_string_free(g_string_append_c(line, '.'), FALSE);
}

static void add_use(const json_t *diagnosis, GPtrArray *lines)
{
    const json_t *asked = json_object_get(diagnosis, "requested");
    g_autoptr(json_t) facts = json_copy(json_object_get(diagnosis, "used"));
    json_object_update(facts, json_object_get(diagnosis, "job"));
    json_object_update_new(facts, json_pack("{sO? sO? sO? sb}", "asked_cpus",
                                            json_object_get(asked, "cpus"), "asked_bytes",
                                            json_object_get(asked, "memory_bytes"), "state",
                                            json_object_get(diagnosis, "state"), "was_killed",
                                            member_number(facts, "oom_kills") > 0));
    g_ptr_array_add(lines,
                    template_fill("Started: {date} on {hosts}.[ Slurm says {state}.]", facts));
    g_ptr_array_add(lines,
                    template_fill("CPUs: [asked for {asked_cpus}, ]used {cpus:times}.", facts));
    g_ptr_array_add(
        lines,
        template_fill(
            "Memory: [asked for {asked_bytes:bytes}, ]used at most {memory_bytes:bytes}."
            "[{was_killed:if} The kernel killed {oom_kills} of its processes for want of more.]",
            facts));
    if (member_number(facts, "rdma_bytes") > 0)
        g_ptr_array_add(lines, template_fill("RDMA: its hosts sent {rdma_bytes:bytes}.", facts));
}

void summary_add_lines(const json_t *diagnosis, GPtrArray *lines)
{
    if (member_flag(diagnosis, "is_untraced")) {
        add_use(diagnosis, lines);
        return;
    }
    g_ptr_array_add(lines, words_for_time(diagnosis));
    if (json_array_size(json_object_get(diagnosis, "steps")) > 1)
        g_ptr_array_add(lines, words_for_steps(json_object_get(diagnosis, "steps")));
    if (member_number(diagnosis, "peak_bytes") > 0)
        g_ptr_array_add(lines,
                        template_fill("Memory: at most {peak_bytes:bytes} a {noun}.", diagnosis));
}

char *summary_best_advice(const json_t *diagnosis)
{
    if (member_flag(diagnosis, "was_killed"))
        return g_strdup("ask for more memory, or spread the job over more hosts.");
    MEMBERS_EACH (first, diagnosis, "findings")
        return words_for_advice(first);
    if (member_flag(diagnosis, "is_untraced"))
        return g_strdup("put 'pmon run' before its command, to see inside it.");
    TimeShare most = SHARE_COMPUTE;
    for (TimeShare share = 0; share < SHARE_COUNT; share++)
        most = share_in(diagnosis, share) > share_in(diagnosis, most) ? share : most;
    return g_strdup(
        most == SHARE_SLEEP     ? "find out why it sleeps, since its CPUs stand idle meanwhile."
        : most == SHARE_STARTUP ? "give it more work, since most of this run is its start."
        : most == SHARE_BETWEEN_STEPS
            ? "look at what the script does between its steps, which was not traced."
        : share_in(diagnosis, SHARE_FILE) > share_in(diagnosis, most) / 2
            ? "'pmon tally --by file' shows which files take the time."
        : most != SHARE_COMPUTE ? "'pmon tally' shows which calls take the time."
        : member_flag(diagnosis, "is_sampled")
            ? "'pmon tally --by line' shows where it computes."
            : "'pmon run --sample' shows which lines take the computing.");
}

/* Scripts add up the shares that are always there. So a rare one counts within one of those, and
 * is given beside them. */
static void move_beside(json_t *document, TimeShare part, TimeShare whole)
{
    json_t *time = json_object_get(document, "time");
    const char *part_key = share_names[part].key, *whole_key = share_names[whole].key;
    if (!json_object_get(time, part_key))
        return;
    double sum_s = member_number(time, whole_key) + member_number(time, part_key);
    json_object_set_new(time, whole_key, json_seconds(llround(1e9 * sum_s)));
    json_object_set(document, part_key, json_object_get(time, part_key));
    json_object_del(time, part_key);
}

void summary_add_to_document(const json_t *diagnosis, json_t *document)
{
    json_object_update_new(document,
                           json_pack("{so? sO? sO?}", "time",
                                     json_deep_copy(json_object_get(diagnosis, "time")), "steps",
                                     json_object_get(diagnosis, "steps"), "peak_memory_bytes",
                                     json_object_get(diagnosis, "peak_bytes")));
    move_beside(document, SHARE_STUCK, SHARE_COMMUNICATION);
    move_beside(document, SHARE_BETWEEN_STEPS, SHARE_STARTUP);
}
