#include "analysis/index/metadata.h"

#include "analysis/causes/facts.h"
#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "analysis/live/status_document.h"
#include "analysis/untraced/diagnosis.h"
#include "netprobe/parts.h"

enum { PEAKS = 64 };

/* A leader that slept needed none. */
static json_t *cpus_to_json(const Team *team, guint lane)
{
    if (lane < team->threads->len && !team_is_active(team, lane))
        return json_string("");
    g_autofree char *text =
        lane < team->threads->len ? cpus_text(&team_thread(team, lane)->cpus) : NULL;
    return json_text(text && *text ? text : NULL);
}

static json_t *workers_to_json(const IndexBuilder *builder)
{
    json_t *workers = json_array();
    ARRAY_EACH (const Worker, worker, builder->workers) {
        const Team *team = &trace_task(builder->trace, worker->task)->team;
        json_array_append_new(workers, json_pack("{si si so}", "task", worker->task, "thread",
                                                 team_thread(team, worker->lane)->totals.thread,
                                                 "cpus", cpus_to_json(team, worker->lane)));
    }
    return workers;
}

static json_t *places_to_json(const Trace *trace, int index)
{
    json_t *places = json_array();
    ARRAY_EACH (const PlaceRecord, place, trace_host(trace, index)->places)
        if (place->head.type)
            json_array_append_new(
                places, json_pack("[iii]", place->head.subject, place->core, place->package));
    return places;
}

static json_int_t memory_bytes_of(const Host *host)
{
    double most = 0;
    ARRAY_EACH (const HostSample, sample, host->samples)
        most = fmax(most, sample->load.value[LOAD_MEMORY_TOTAL_BYTES]);
    return (json_int_t)fmin(most, 0x1p60);
}

/* While its job runs, a task that has not ended is alive unless the job's status says otherwise. */
static bool was_cut_off(const Trace *trace, const Task *task, const json_t *status)
{
    if (task->has_ended || !trace->is_cut_short)
        return false;
    if (!trace->run->is_snapshot || status_is(status, "ended"))
        return true;
    MEMBERS_EACH (row, status, "tasks")
        if (member_integer(row, "thread") == task->thread &&
            g_strcmp0(member_text(row, "host"), trace_host(trace, task->host)->id) == 0)
            return g_strcmp0(member_text(row, "state"), "dead") == 0;
    return false;
}

static json_t *tasks_to_json(const IndexBuilder *builder)
{
    g_autoptr(json_t) status =
        builder->trace->run->is_snapshot ? status_read_last(builder->trace->run->path) : NULL;
    json_t *tasks = json_array();
    for (int i = 0; i < trace_task_count(builder->trace); i++) {
        const Task *task = trace_task(builder->trace, i);
        json_array_append_new(
            tasks,
            json_pack("{si so si so si si si sI sI sb si}", "step", task->step, "cpus",
                      cpus_to_json(&task->team, 0), "meter", task->meter, "name",
                      json_text(task->name), "host", task->host, "pid", task->pid, "thread",
                      task->thread, "from_ns", (json_int_t)task_event(task, 0)->time_ns, "to_ns",
                      (json_int_t)task_end(task)->time_ns, "ended",
                      !was_cut_off(builder->trace, task, status), "depth", builder->depths[i]));
    }
    return tasks;
}

static json_t *sites_to_json(const Trace *trace)
{
    static const State by_activity[ACTIVITY_COUNT] = {
        [ACTIVITY_COMPUTE] = STATE_COMPUTING, [ACTIVITY_SEND] = STATE_SENDING,
        [ACTIVITY_RECEIVE] = STATE_WAITING,   [ACTIVITY_COLLECTIVE] = STATE_COLLECTIVE,
        [ACTIVITY_MANAGE] = STATE_MANAGING,   [ACTIVITY_PACK] = STATE_SENDING,
        [ACTIVITY_FILE] = STATE_FILE,         [ACTIVITY_UNKNOWN] = STATE_MANAGING};
    json_t *sites = json_array();
    ARRAY_EACH (const TraceSite, site, trace->sites) {
        const TraceRegion *region = ARRAY_AT(TraceRegion, trace->regions, site->region);
        json_array_append_new(sites, json_pack("{so si so si so}", "name", json_text(region->name),
                                               "state", by_activity[region->activity], "file",
                                               json_text(site->file), "line", site->line,
                                               "function", json_text(site->function)));
    }
    return sites;
}

static int compare_longest_first(const void *first, const void *second)
{
    const WaitState *a = first, *b = second;
    return COMPARE(b->to_ns - b->from_ns, a->to_ns - a->from_ns);
}

/* The longest wait of each part of the run, so that any wide window has one. */
static json_t *peaks_to_json(const Trace *trace, const Finding *finding)
{
    WaitState longest[PEAKS] = {0};
    ARRAY_EACH (const WaitState, wait_state, finding->wait_states) {
        WaitState *rival =
            &longest[CLAMP(wait_state->to_ns / (trace->wall_ns / PEAKS + 1), 0, PEAKS - 1)];
        *rival = compare_longest_first(wait_state, rival) < 0 ? *wait_state : *rival;
    }
    qsort(longest, PEAKS, sizeof *longest, compare_longest_first);
    json_t *peaks = json_array();
    for (int i = 0; i < PEAKS && longest[i].to_ns; i++)
        json_array_append_new(peaks, json_integer((longest[i].from_ns + longest[i].to_ns) / 2));
    return peaks;
}

/* The fabric's guesses are left out. A host that the map lacks hangs from an unresolved node. */
static Topology *map_to_show(const Trace *trace, const Fabric *fabric, const int *link_places)
{
    g_autoptr(Topology) map =
        trace->run->topology ? topology_part(trace->run->topology, NULL, NULL) : topology_new();
    int unmapped = NOBODY;
    for (guint i = map->nodes->len; i < fabric->topology->nodes->len; i++) {
        const Node *node = topology_node(fabric->topology, (int)i);
        topology_add_node(map, node->kind == NODE_HOST ? node->id : "not mapped", node->kind);
        unmapped = node->kind == NODE_HOST ? unmapped : (int)i;
    }
    for (guint i = map->links->len; i < fabric->topology->links->len; i++) {
        unmapped =
            unmapped == NOBODY ? topology_add_node(map, "not mapped", NODE_UNRESOLVED) : unmapped;
        topology_add_link(map, NULL, topology_link(fabric->topology, (int)i)->a, unmapped);
    }
    g_autofree bool *has_node = g_new0(bool, map->nodes->len),
                    *has_link = g_new0(bool, map->links->len + 1);
    ARRAY_EACH (const int, node, fabric->nodes)
        has_node[*node] = true;
    for (int i = 0; i < (int)map->links->len; i++)
        if ((has_link[i] = link_places[i] != NOBODY))
            has_node[topology_link(map, i)->a] = has_node[topology_link(map, i)->b] = true;
    ARRAY_EACH (Node, node, map->nodes)
        node->may_be_several = false; /* the views have no key for that */
    return topology_part(map, has_node, has_link);
}

json_t *metadata_to_json(const IndexBuilder *builder)
{
    const Trace *trace = builder->trace;
    const Explanation *explanation = builder->explanation;
    const Fabric *fabric = explanation_model(explanation)->fabric;
    g_autoptr(Topology) map = map_to_show(trace, fabric, builder->link_places);
    json_t *hosts = json_array(), *call_paths = json_array(), *marks = json_array();
    for (int i = 0; i < (int)trace->hosts->len; i++)
        json_array_append_new(
            hosts,
            json_pack(
                "{sb so sI so si}", "knows_processes", trace_host(trace, i)->processes->len > 0,
                "places", places_to_json(trace, i), "memory_bytes",
                memory_bytes_of(trace_host(trace, i)), "id", json_text(trace_host(trace, i)->id),
                "node",
                topology_find(
                    map, topology_node(fabric->topology, *ARRAY_AT(int, fabric->nodes, i))->id)));
    ARRAY_EACH (const KnownCallPath, known, builder->call_paths.rows)
        json_array_append_new(call_paths,
                              json_pack("{si si si sb}", "site", known->call_path.site, "parent",
                                        known->call_path.parent, "depth", known->call_path.depth,
                                        "recursive", known->call_path.is_recursive));
    ARRAY_EACH (const TraceRegion, region, trace->regions)
        json_array_append_new(marks, json_text(region->name));
    g_autofree char *untraced = g_build_filename(trace->run->path, UNTRACED_FILE, NULL);
    json_t *given = json_load_file(untraced, 0, NULL),
           *diagnosis = given ? given : diagnosis_of(explanation);
    for (guint i = 0; !given && i < explanation->findings->len; i++)
        json_object_set_new(json_array_get(json_object_get(diagnosis, "findings"), i), "peaks",
                            peaks_to_json(trace, ARRAY_AT(Finding, explanation->findings, i)));
    MEMBERS_EACH (finding, diagnosis, "findings") {
        int64_t link = member_integer(finding, "link_index");
        json_object_set_new((json_t *)finding, "link_index",
                            json_integer(link >= 0 && link < fabric->topology->links->len
                                             ? builder->link_places[link]
                                             : NOBODY));
    }
    return json_pack("{so so sb sb sf so so so so so so}", "workers", workers_to_json(builder),
                     "diagnosis", diagnosis, "damaged", trace->is_damaged, "knows_foreign",
                     builder->knows_foreign, "unsampled_share", trace->unsampled_share, "tasks",
                     tasks_to_json(builder), "hosts", hosts, "sites", sites_to_json(trace),
                     "call_paths", call_paths, "marks", marks, "topology", topology_to_json(map));
}

/* Wording. It is done at each opening, so a kept index speaks as `pmon explain` does. */

static json_t *take_text(char *text)
{
    g_autofree char *owned = text;
    return json_text(owned);
}

static json_t *word_finding(const json_t *facts)
{
    const Cause *cause = facts_cause(facts);
    return json_pack(
        "{sI sI sb sI sI sI so so so so sO? so sO?}", "host",
        (json_int_t)(cause_is_on_host(cause) ? member_integer(facts, "host_index") : NOBODY),
        "link", (json_int_t)member_integer(facts, "link_index"), "own", cause_is_own(cause),
        "lost_ns", (json_int_t)member_integer(facts, "lost_ns"), "from_ns",
        (json_int_t)member_integer(facts, "from_ns"), "to_ns",
        (json_int_t)member_integer(facts, "to_ns"), "culprit", take_text(words_for_culprit(facts)),
        "evidence", take_text(words_for_evidence(facts)), "waiters",
        take_text(words_for_waiters(facts)), "advice", take_text(words_for_advice(facts)), "peaks",
        json_object_get(facts, "peaks"), "range", take_text(words_for_range(facts)), "hosts",
        cause_is_on_host(cause) ? json_object_get(facts, "host_indices") : NULL);
}

static json_t *with_diagnosis_worded(json_t *stored)
{
    const json_t *diagnosis = json_object_get(stored, "diagnosis");
    json_t *metadata = json_copy(stored), *findings = json_array();
    MEMBERS_EACH (facts, diagnosis, "findings")
        json_array_append_new(findings, word_finding(facts));
    g_autoptr(GPtrArray) remarks = words_for_remarks(diagnosis),
                         summary = words_for_summary(diagnosis);
    g_autofree char *took = words_for_duration(diagnosis), *blame = words_for_blame(diagnosis);
    json_object_del(metadata, "diagnosis");
    json_object_set_new(metadata, "summary", json_from_strings(summary));
    json_object_update_new(
        metadata, json_pack("{sO? sO? sO? so so so so}", "name", json_object_get(diagnosis, "name"),
                            "wall_ns", json_object_get(diagnosis, "wall_ns"), "problems",
                            json_object_get(diagnosis, "problems"), "verdict",
                            take_text(words_for_verdict(diagnosis)), "duration",
                            take_text(g_strjoin(" ", took, blame, NULL)), "remarks",
                            json_from_strings(remarks), "findings", findings));
    return metadata;
}

/* Reading. Whatever the file says, indices and times are brought within range. */

static const char *text_of(const json_t *object, const char *key)
{
    return member_text(object, key) ? member_text(object, key) : "";
}

static int64_t within(const json_t *object, const char *key, int64_t least, int64_t below)
{
    return CLAMP(member_integer(object, key), least, MAX(below - 1, least));
}

static int64_t time_of(const json_t *object, const char *key)
{
    return within(object, key, 0, TIME_LIMIT_NS);
}

static void read_host(RunIndex *index, const json_t *item)
{
    IndexHost host = {
        text_of(item, "id"), (int)within(item, "node", 0, index->topology->nodes->len),
        json_object_get(item, "places"), (double)within(item, "memory_bytes", 0, INT64_MAX),
        json_is_true(json_object_get(item, "knows_processes"))};
    g_array_append_val(index->hosts, host);
}

static void read_task(RunIndex *index, const json_t *item)
{
    IndexTask task = {text_of(item, "name"),
                      (int)within(item, "host", 0, index->hosts->len),
                      (int)member_integer(item, "pid"),
                      (int)member_integer(item, "thread"),
                      time_of(item, "from_ns"),
                      time_of(item, "to_ns"),
                      member_flag(item, "ended"),
                      (int)within(item, "depth", 0, MAX_REGION_DEPTH + 2),
                      (MeterKind)within(item, "meter", 0, METER_SOFTWARE + 1),
                      (int)within(item, "step", 0, INT_MAX),
                      member_text(item, "cpus"),
                      .leader = (int)index->task_count++};
    g_array_append_val(index->tasks, task);
}

/* Those of one task come together. */
static void read_worker(RunIndex *index, const json_t *item)
{
    if (!index->task_count)
        return;
    IndexTask *leader = index_task(index, within(item, "task", 0, index->task_count)),
              worker = *leader;
    leader->first_worker = leader->workers++ ? leader->first_worker : (int)index->tasks->len;
    worker.thread = (int)member_integer(item, "thread");
    worker.cpus = member_text(item, "cpus");
    worker.has_ended = true;
    worker.depth = worker.workers = 0;
    g_array_append_val(index->tasks, worker);
}

static void read_site(RunIndex *index, const json_t *item)
{
    IndexSite site = {text_of(item, "name"), member_text(item, "file"),
                      member_text(item, "function"), (int)within(item, "line", 0, INT_MAX),
                      (State)within(item, "state", 0, STATE_COUNT)};
    g_array_append_val(index->sites, site);
}

static void read_call_path(RunIndex *index, const json_t *item)
{
    CallPath call_path = {(int32_t)within(item, "site", 0, index->sites->len),
                          (int32_t)within(item, "parent", NOBODY, index->sites->len),
                          (int32_t)within(item, "depth", 0, MAX_REGION_DEPTH + 1),
                          member_flag(item, "recursive")};
    if (index->sites->len)
        g_array_append_val(index->call_paths, call_path);
}

static void read_finding(RunIndex *index, const json_t *item)
{
    IndexFinding finding = {(int)within(item, "host", NOBODY, index->hosts->len),
                            (int)within(item, "link", NOBODY, index->topology->links->len),
                            member_flag(item, "own"),
                            time_of(item, "lost_ns"),
                            time_of(item, "from_ns"),
                            time_of(item, "to_ns"),
                            text_of(item, "culprit"),
                            text_of(item, "evidence"),
                            member_text(item, "waiters"),
                            text_of(item, "range"),
                            text_of(item, "advice"),
                            ARRAY_OF(int),
                            ARRAY_OF(int64_t)};
    MEMBERS_EACH (host, item, "hosts")
        g_array_append_vals(finding.hosts, &(int){(int)json_integer_value(host)}, 1);
    MEMBERS_EACH (peak, item, "peaks")
        g_array_append_vals(finding.peaks, &(int64_t){json_integer_value(peak)}, 1);
    g_array_append_val(index->findings, finding);
}

bool metadata_read(RunIndex *index, const char *text, size_t size)
{
    static const struct {
        const char *key;
        void (*read)(RunIndex *index, const json_t *item);
    } lists[] = {{"hosts", read_host}, {"tasks", read_task},           {"workers", read_worker},
                 {"sites", read_site}, {"call_paths", read_call_path}, {"findings", read_finding}};
    index->stored = json_loadb(text, size, 0, NULL);
    if (!json_is_object(json_object_get(index->stored, "diagnosis")))
        return false;
    const json_t *metadata = index->metadata = with_diagnosis_worded(index->stored);
    if (!(index->topology = topology_from_json(json_object_get(metadata, "topology"), "", NULL)))
        return false;
    index->name = text_of(metadata, "name");
    index->verdict = text_of(metadata, "verdict");
    index->duration = text_of(metadata, "duration");
    index->wall_ns = time_of(metadata, "wall_ns");
    index->is_damaged = member_flag(metadata, "damaged");
    index->knows_foreign = member_flag(metadata, "knows_foreign");
    index->unsampled_share = fmin(fmax(member_number(metadata, "unsampled_share"), 0), 1);
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        MEMBERS_EACH (item, metadata, lists[list].key)
            lists[list].read(index, item);
    return index->topology->nodes->len && index->hosts->len && index->tasks->len &&
           member_strings(metadata, "summary", index->summary, NULL) &&
           member_strings(metadata, "problems", index->problems, NULL) &&
           member_strings(metadata, "remarks", index->remarks, NULL) &&
           member_strings(metadata, "marks", index->marks, NULL);
}
