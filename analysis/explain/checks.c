#include "analysis/explain/checks.h"

#include "analysis/causes/port_signs.h"
#include "analysis/explain/pricing.h"
#include "analysis/model/file_use.h"
#include "analysis/template.h"
#include "common/hostlist.h"
#include "common/text.h"

/* Each sets the facts that stand in the way of "clear", and returns whether there are any. */
typedef bool Doubt(const Explanation *explanation, json_t *facts);

/* Sets the hosts of the tasks that the test picks, if there are any. One that lived too briefly to
 * matter does not count. */
static bool list_hosts(const Trace *trace, bool (*picks)(const Trace *, const Task *),
                       const char *key, json_t *facts)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const Task, task, trace->tasks)
        if ((trace->run->source ||
             task_end(task)->time_ns - task_event(task, 0)->time_ns > noise_ns(trace)) &&
            picks(trace, task))
            g_hash_table_add(names, (void *)trace_host(trace, task->host)->id);
    guint count;
    g_autofree char **sorted = (char **)g_hash_table_get_keys_as_array(names, &count);
    text_sort_natural(sorted, count);
    g_autofree char *list = count ? hostlist_format(sorted) : NULL;
    json_object_set_new(facts, key, json_text(list));
    return count > 0;
}

static bool lacks_counters(const Trace *trace, const Task *task)
{
    return !task->knows_run_delay;
}

static bool doubt_counters(const Explanation *explanation, json_t *facts)
{
    json_object_set_new(facts, "imported", json_boolean(explanation->trace->run->source));
    return list_hosts(explanation->trace, lacks_counters, "no_counters", facts);
}

/* To a task's counters, being stopped or waiting for a file server is a sleep like any other. Only
 * its host's samples tell them apart. */
static bool slept_unwatched(const Trace *trace, const Task *task)
{
    int64_t asleep_ns = 0;
    if (trace_host(trace, task->host)->knows_states)
        return false;
    SPARSE_EACH (const Stall, stall, task->stalls) {
        Activity activity = task_event(task, stall->event)->activity;
        asleep_ns += stall->slept && (activity == ACTIVITY_COMPUTE || activity == ACTIVITY_FILE ||
                                      activity == ACTIVITY_UNKNOWN)
                         ? stall->absent_ns
                         : 0;
    }
    return asleep_ns >= serious_ns(trace);
}

static bool doubt_sleeps(const Explanation *explanation, json_t *facts)
{
    return doubt_counters(explanation, facts) ||
           list_hosts(explanation->trace, slept_unwatched, "sleepers", facts);
}

static bool set_flag(json_t *facts, const char *key, bool value)
{
    json_object_set_new(facts, key, json_boolean(value));
    return value;
}

static bool doubt_cpu(const Explanation *explanation, json_t *facts)
{
    const Baseline *baseline = explanation->baseline;
    const ProcessRecord *other = baseline->untried_neighbour;
    if (other)
        json_object_update_new(
            facts, json_pack("{so so}", "shared_host",
                             json_text(trace_host(baseline->trace, baseline->untried_host)->id),
                             "process", json_text(other->pid ? other->name : NULL)));
    return doubt_sleeps(explanation, facts) || other;
}

/* A file server is shared, and no host of the job's can see how busy it was. */
static bool doubt_storage(const Explanation *explanation, json_t *facts)
{
    const Trace *trace = explanation->trace;
    g_autofree FileUse *uses = file_uses_of(trace, NULL);
    for (guint i = 0; i < trace->files->len; i++) {
        uint32_t system = ARRAY_AT(TraceFile, trace->files, i)->system;
        if (file_system_is_remote(system) && uses[i + 1].most_ns >= (double)serious_ns(trace))
            return !json_object_set_new(facts, "server", json_string(file_system_name(system)));
    }
    return doubt_sleeps(explanation, facts);
}

/* Each task's waits are summed, and of two that exchange messages only one need be waiting. */
static bool is_short_of_map(const Explanation *explanation)
{
    return explanation->baseline->lateness_ns /
               fmax(trace_task_count(explanation->trace) / 2.0, 1) >=
           (double)serious_ns(explanation->trace);
}

static bool doubt_links(const Explanation *explanation, json_t *facts)
{
    Suspicion suspicion = explanation->baseline->suspicion;
    json_object_update_new(facts, json_pack("{sI sI sI}", "wall_ns",
                                            (json_int_t)explanation->trace->wall_ns, "from_ns",
                                            (json_int_t)suspicion.from_ns, "to_ns",
                                            (json_int_t)suspicion.to_ns));
    return set_flag(facts, "is_suspect", suspicion.most_ns >= noise_ns(explanation->trace)) ||
           set_flag(facts, "short_of_map", is_short_of_map(explanation));
}

static bool doubt_network(const Explanation *explanation, json_t *facts)
{
    const Trace *trace = explanation->trace;
    bool is_spread = false, is_mapped = true, is_measured = true;
    ARRAY_EACH (const Task, task, trace->tasks) {
        const Host *host = trace_host(trace, task->host);
        is_spread |= task->host != trace_task(trace, 0)->host;
        is_mapped &= host->node >= 0;
        is_measured &= host->sockets->len || host->probes->len;
    }
    const Breakdown *parts = &explanation->breakdown;
    if (set_flag(facts, "imported", trace->run->source != NULL))
        return true;
    if (set_flag(facts, "one_host", !is_spread) ||
        set_flag(facts, "is_slight",
                 parts->healthy_ns &&
                     parts->healthy_ns - parts->ideal_network_ns < noise_ns(trace)))
        return false;
    set_flag(facts, "is_measured", is_measured);
    const Fabric *fabric = explanation->baseline->model->fabric;
    set_flag(facts, "has_speeds", fabric->has_speeds);
    if (set_flag(facts, "is_rdma", trace_used_rdma(trace)))
        return set_flag(facts, "is_roce", trace->carrier == CARRIER_ROCE) ||
               set_flag(facts, "no_fabric", !is_mapped) ||
               set_flag(facts, "no_port_counters", !port_signs_are_known(trace)) ||
               doubt_links(explanation, facts);
    return set_flag(facts, "no_fabric", trace->carrier == CARRIER_IPOIB && !is_mapped) ||
           set_flag(facts, "no_probes",
                    !fabric->is_gauged && is_measured && !trace->run->topology) ||
           set_flag(facts, "no_map", !trace->run->topology && !fabric->has_speeds) ||
           set_flag(facts, "unmapped", !is_mapped && !fabric->has_speeds) ||
           set_flag(facts, "other_network", explanation->baseline->used_other_network) ||
           doubt_links(explanation, facts);
}

#define NO_COUNTERS                                                                                \
    "{no_counters:if}The run has no counters of its tasks[{imported:if}| on {no_counters}]. "      \
    "'pmon run' records "                                                                          \
    "them.|"
#define SLEEPERS                                                                                   \
    "{sleepers:if}Tasks on {sleepers} slept for long, and the run does not say whether "

static const struct {
    const char *subject;
    Doubt *doubt;
    const char *why; /* the choices of a template; the last is for "clear" */
} checks[CHECK_COUNT] = {
    [CHECK_CPU] = {"cpu", doubt_cpu,
                   NO_COUNTERS SLEEPERS "they were stopped from outside.|"
                                        "On {shared_host}, [“{process}”|another user's process] "
                                        "shared the job's core, cache or memory, and "
                                        "the run does not show whether that slowed it. 'pmon "
                                        "compare' with a run that had the host to itself would."
                                        "|Waits for a CPU did not hold the job up."},
    [CHECK_MEMORY] = {"memory", doubt_counters,
                      NO_COUNTERS "Major faults did not hold the job up."},
    [CHECK_STORAGE] =
        {"storage", doubt_storage,
         "The job waited long for {server}, whose servers pmon does not see.|" NO_COUNTERS SLEEPERS
         "that was for a file system."
         "|Nobody else's use of a disk held the job up."},
    [CHECK_NETWORK] =
        {"network", doubt_network,
         "{imported:if}An imported trace holds no measurement of the network. 'pmon run' makes "
         "one.|"
         "{is_roce:if}The job used RoCE, whose paths no map shows. Its hosts' ports showed no "
         "fault that cost it time.|"
         "{no_fabric:if}The job used InfiniBand, and the run has no map of that with all its "
         "hosts. 'netprobe import' makes one.|"
         "{no_port_counters:if}The job used InfiniBand, and some of its hosts' ports do not count "
         "their waits.|"
         "{no_probes:if}The run has no map, and its hosts did not ping each other, so nothing says "
         "how fast its paths should be. That takes pmond, or net.ipv4.ping_group_range.|"
         "{no_map:if}The run has no map, so nothing says how fast its links should be. 'netprobe "
         "map' makes one.|"
         "{unmapped:if}The run's map lacks some of its hosts. 'netprobe map' makes a new one.|"
         "{other_network:if}The job's bytes did not cross the mapped interfaces. No RDMA port "
         "counted them either.|"
         "{short_of_map:if}Messages took far longer than [{has_speeds:if}the hosts' interfaces "
         "allow|the map allows]. [{is_rdma:if}The ports' counters point to no link, so the hosts' "
         "own software is the likely limit|{is_measured:if}Probes "
         "found no link at fault, so the hosts' own software is the likely limit|pmond on each "
         "host "
         "would probe for the reason].|"
         "{is_suspect:if}Between {from_ns:clock} and {to_ns:clock}, messages were late as if a "
         "link were at fault, but too briefly to be sure.|"
         "{one_host:if}The job ran on one host.|"
         "{is_slight:if}Even with instant messages the run would hardly be shorter.|"
         "[{is_rdma:if}The job used InfiniBand. Its ports showed no stall or error that cost it "
         "time|{is_measured:if}The job's paths showed no loss, delay or bottleneck that cost it "
         "time|"
         "Messages were as fast as the map allows]."},
    [CHECK_BINDING] = {"binding", doubt_counters,
                       NO_COUNTERS
                       "The job's threads did not hold the job up by taking each other's CPUs."},
};

json_t *checks_of(const Explanation *explanation)
{
    const Trace *trace = explanation->trace;
    json_t *list = json_array();
    for (Check check = 0; check < CHECK_COUNT; check++) {
        bool is_at_fault = false, is_unexplained = false;
        ARRAY_EACH (const Finding, finding, explanation->findings) {
            const Cause *cause = finding_culprit(explanation, finding)->cause;
            is_at_fault |= !cause_is_own(cause) && cause->check == check && !cause->is_unknown;
            is_unexplained |= cause->check == check && cause->is_unknown;
        }
        ARRAY_EACH (const Finding, finding, explanation->harmless)
            is_at_fault |= explanation->is_joint &&
                           finding_culprit(explanation, finding)->cause->check == check &&
                           !finding_culprit(explanation, finding)->is_monitor;
        json_t *facts = json_pack("{ss}", "subject", checks[check].subject);
        bool is_unknown = !set_flag(facts, "at_fault", is_at_fault) &&
                          (set_flag(facts, "unexplained", is_unexplained) ||
                           checks[check].doubt(explanation, facts) ||
                           set_flag(facts, "incomplete",
                                    trace->is_cut_short || json_array_size(explanation->hangs)) ||
                           set_flag(facts, "has_gaps", explanation_has_gaps(explanation)) ||
                           set_flag(facts, "has_omissions", trace->lacks_waits));
        json_object_set_new(facts, "status",
                            json_string(is_at_fault  ? "at-fault"
                                        : is_unknown ? "unknown"
                                                     : "clear"));
        set_flag(facts, "is_open",
                 is_unknown ||
                     (check == CHECK_NETWORK && is_at_fault && is_short_of_map(explanation)));
        json_array_append_new(list, facts);
    }
    return list;
}

const char *check_subject(Check check)
{
    return checks[check].subject;
}

char *words_for_check(const json_t *check)
{
    const char *why = "";
    for (Check i = 0; i < CHECK_COUNT; i++)
        why =
            g_strcmp0(member_text(check, "subject"), checks[i].subject) == 0 ? checks[i].why : why;
    g_autofree char *template =
        g_strconcat("[{at_fault:if}It held the job up.|{unexplained:if}Time was lost "
                    "that no known cause accounts for.|{why}|"
                    "{incomplete:if}The job was not recorded to a normal end, or part of its "
                    "record was lost.|{has_gaps:if}Much of "
                    "the run was not recorded in full.|{has_omissions:if}Some of the job's "
                    "calls or waits are not in the run.|",
                    why, "]", NULL);
    return template_fill(template, check);
}
