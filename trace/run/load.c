#include "trace/run/load.h"

#include "common/parallel.h"
#include "trace/run/bridges.h"
#include "trace/run/clock_condition.h"
#include "trace/run/collectives.h"
#include "trace/run/decode.h"
#include "trace/run/drift.h"
#include "trace/run/endings.h"
#include "trace/run/implied_waits.h"
#include "trace/run/match.h"
#include "trace/run/omissions.h"
#include "trace/run/processes.h"
#include "trace/run/remarks.h"
#include "trace/run/steps.h"
#include "trace/run/task_order.h"
#include "trace/run/used_network.h"

#include <string.h>

/* A stream's events are counted in 32 bits, and each takes a word at least. The second is far above
 * what `pmon run` records of 100,000 ranks. */
static const uint64_t max_stream_bytes = UINT64_C(31) << 30, max_run_bytes = UINT64_C(4) << 40;

static void add_damage(Trace *trace, const char *damage)
{
    trace->is_damaged = true;
    trace_add_problem(trace, "%s. Its events from there on are missing.", damage);
}

typedef struct {
    TaskIdentity identity;
    const RunStream *stream;
    int64_t end_ns;
    Census *census;                   /* of a thread */
    bool supplies_load, is_explained; /* the second: it says why it was cut short */
    char *damage;
} Entry;

static void entry_clear(void *entry)
{
    g_free(((Entry *)entry)->census);
    g_free(((Entry *)entry)->damage);
}

typedef struct {
    Trace *trace;
    GArray *entries;
    Entry **of_task;
    Unmatched *unmatched;
    NetworkDecoder *network;
} Reading;

static void read_header(void *data, int index)
{
    const Reading *reading = data;
    Entry *entry = ARRAY_AT(Entry, reading->entries, index);
    const Run *run = reading->trace->run;
    g_autoptr(GError) fault = NULL;
    entry->stream = ARRAY_AT(RunStream, run->streams, index);
    g_autoptr(StreamReader) reader = run_read_stream(run, entry->stream, &fault);
    const RunHost *clock = ARRAY_AT(RunHost, run->hosts, entry->stream->host);
    entry->identity.host = clock->id;
    if (!reader) {
        entry->damage = g_strdup(fault->message);
        return;
    }
    memcpy(&entry->identity.header, stream_reader_header(reader), sizeof entry->identity.header);
    entry->identity.start_ns = run_align(clock, entry->identity.header.start_ns);
}

static void take_census(void *data, int index)
{
    const Reading *reading = data;
    Entry *entry = ARRAY_AT(Entry, reading->entries, index);
    if (entry->identity.header.kind != STREAM_THREAD)
        return;
    entry->census = g_new0(Census, 1);
    g_autoptr(StreamReader) reader = run_read_stream(reading->trace->run, entry->stream, NULL);
    int64_t last_ns = entry->identity.header.start_ns;
    for (TimedRecord timed; reader && stream_reader_next(reader, &timed); last_ns = timed.time_ns)
        census_add(entry->census, &timed.record->head, NULL);
    entry->end_ns =
        run_align(ARRAY_AT(RunHost, reading->trace->run->hosts, entry->stream->host), last_ns);
}

/* A program with no PVM or MPI is a step of the job, unless it ran beside one that had: then it was
 * a wrapper, or a task's helper. */
static void drop_helpers(GArray *entries)
{
    for (guint i = entries->len; i--;) {
        const Entry *own = ARRAY_AT(Entry, entries, i);
        bool is_helper = false;
        for (guint j = 0; own->identity.header.flags & STREAM_UNASKED && j < entries->len; j++) {
            const Entry *other = ARRAY_AT(Entry, entries, j);
            is_helper |= other->census && !(other->identity.header.flags & STREAM_UNASKED) &&
                         other->identity.start_ns < own->end_ns &&
                         own->identity.start_ns < other->end_ns;
        }
        if (is_helper)
            g_array_remove_index(entries, i);
    }
}

/* Lists the streams, and makes room for what they hold. Returns their bytes, or -1. */
static int64_t survey_streams(Reading *reading, GError **error)
{
    Trace *trace = reading->trace;
    parallel_each((int)reading->entries->len, read_header, reading);
    uint64_t bytes = 0, collective_calls = 0;
    size_t room = 0;
    trace->origin_ns = INT64_MAX;
    ARRAY_EACH (const Entry, entry, reading->entries) {
        if (entry->identity.header.record_bytes > max_stream_bytes ||
            (bytes += entry->identity.header.record_bytes) > max_run_bytes) {
            error_set(
                error,
                "%s holds more than the limit of 31 GiB of records in a stream, or 4 TiB in all",
                trace->run->path);
            return -1;
        }
    }
    parallel_each((int)reading->entries->len, take_census, reading);
    drop_helpers(reading->entries);
    ARRAY_EACH (const Entry, entry, reading->entries) {
        if (entry->census && decode_most_events(entry->census) > UINT32_MAX) {
            error_set(error, "%s has more than the limit of 4 billion events", entry->stream->file);
            return -1;
        }
        if (entry->census) {
            room += decode_room(entry->census);
            collective_calls += census_collective_calls(entry->census);
            trace->origin_ns = MIN(trace->origin_ns, entry->identity.start_ns);
        }
    }
    trace->origin_ns = room ? trace->origin_ns : 0;
    trace->is_large = bytes >= store_residence_limit() / 2; /* usually about 13 million events */
    size_t collective_bytes = collectives_room(collective_calls);
    if (!(trace->store =
              store_new(room + store_room(collective_bytes), trace->is_large ? 3 * bytes : 0))) {
        error_set_errno(error, "cannot make room for %s", trace->run->path);
        return -1;
    }
    trace->collectives->data = store_take(trace->store, collective_bytes, false);
    task_order_sort(reading->entries);
    return (int64_t)bytes;
}

/* `task` is NOBODY for a host's stream. */
static void decode_entry(Reading *reading, Entry *entry, int task)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(StreamReader) reader = run_read_stream(reading->trace->run, entry->stream, &fault);
    if (!reader) {
        entry->damage = g_strdup(fault->message);
        return;
    }
    bool is_same =
        stream_reader_header(reader)->record_bytes == entry->identity.header.record_bytes &&
        stream_reader_header(reader)->flags == entry->identity.header.flags;
    if (is_same && task == NOBODY)
        decode_host(reading->trace, entry->stream->host, reader, reading->network);
    else if (is_same)
        is_same = decode_thread(reading->trace, task, reader, entry->census, entry->supplies_load,
                                &reading->unmatched[task]);
    if (!is_same)
        entry->damage = g_strdup_printf("%s changed while it was read", entry->stream->file);
    if (!entry->damage)
        entry->damage = g_strdup(stream_reader_damage(reader));
}

static void decode_task(void *data, int task)
{
    Reading *reading = data;
    decode_entry(reading, reading->of_task[task], task);
    reading->of_task[task]->is_explained = trace_task(reading->trace, task)->limit_bytes > 0;
}

static void decode_streams(Reading *reading)
{
    Trace *trace = reading->trace;
    g_autofree bool *has_supplier = g_new0(bool, trace->hosts->len + 1);
    ARRAY_EACH (Entry, entry, reading->entries) {
        int host = entry->stream->host;
        if (entry->identity.header.kind == STREAM_HOST)
            decode_entry(reading, entry, NOBODY);
        if (entry->identity.header.kind != STREAM_THREAD)
            continue;
        entry->supplies_load = !has_supplier[host] && !trace_host(trace, host)->samples->len;
        has_supplier[host] = true;
        reading->of_task[trace->tasks->len] = entry;
        reading->unmatched[trace->tasks->len] = unmatched_new();
        decode_add_task(trace, &entry->identity.header, entry->census, host, entry->identity.job);
        trace_task(trace, trace_task_count(trace) - 1)->stream = entry->stream;
    }
    parallel_each(trace_task_count(trace), decode_task, reading);
    ARRAY_EACH (const Task, task, trace->tasks)
        trace->event_count += task->events->len;
    ARRAY_EACH (const Entry, entry, reading->entries) {
        if (entry->damage)
            add_damage(trace, entry->damage);
        if (entry->identity.header.flags & STREAM_CUT_SHORT && !entry->is_explained)
            trace_add_problem(trace, "%s on %s stopped early, for lack of space.",
                              entry->identity.header.kind == STREAM_HOST ? "The host's sampling"
                                                                         : "A task's recording",
                              entry->identity.host);
    }
}

static void report_lookups(Trace *trace, const GArray *entries)
{
    ARRAY_EACH (const Entry, entry, entries) {
        if (!(entry->identity.header.flags & STREAM_LOOKED_UP))
            continue;
        trace_add_omission(trace, "The program took functions from the MPI library's own handle, "
                                  "with dlsym. Calls through those are not in the run.");
        return;
    }
}

static void report_runtime_down(Trace *trace, const GArray *entries)
{
    ARRAY_EACH (const Entry, entry, entries) {
        if (!(entry->identity.header.flags & STREAM_RUNTIME_DOWN))
            continue;
        if (entry->identity.header.task)
            trace_add_problem(trace, "The job lost its connection to PVM on %s. Was pvmd stopped?",
                              entry->identity.host);
        else
            trace_add_problem(
                trace,
                "The job could not reach PVM on %s. Is pvmd running? 'pvm HOSTFILE' starts it.",
                entry->identity.host);
        return;
    }
}

/* Another tool's tasks may have names of their own, and then its file gives the job's. */
static char *name_job(const Trace *trace)
{
    const char *first = trace_task(trace, 0)->name;
    char **words = trace->run->command;
    if (trace->steps->len > 1 && words && words[0]) /* it is a script */
        return g_path_get_basename(words[g_str_has_suffix(words[0], "sh") &&
                                         !strchr(words[0], '.') && words[1] && *words[1] != '-']);
    ARRAY_EACH (const Task, task, trace->tasks)
        if (trace->run->source && trace->run->command && trace->run->command[0] &&
            !g_str_equal(task->name, first))
            return g_path_get_basename(trace->run->command[0]);
    return g_strdup(first);
}

Trace *trace_load(const char *path, GError **error)
{
    Run *run = run_open(path, error);
    if (!run)
        return NULL;
    g_autoptr(Trace) trace = trace_new(run);
    g_autoptr(GArray) entries =
        g_array_set_size(ARRAY_OWNING(Entry, entry_clear), run->streams->len);
    g_autofree Entry **of_task = g_new(Entry *, entries->len + 1);
    g_autofree Unmatched *unmatched = g_new(Unmatched, entries->len + 1);
    g_autoptr(NetworkDecoder) network = network_decoder_new(trace);
    Reading reading = {trace, entries, of_task, unmatched, network};
    int64_t bytes = survey_streams(&reading, error);
    if (bytes < 0)
        return NULL;
    G_GNUC_UNUSED g_autoptr(Progress) progress =
        progress_begin("reading", (uint64_t)(bytes + bytes / 3));
    decode_streams(&reading);
    network_decoder_finish(network);
    if (!trace->tasks->len)
        return FAIL_NULL(
            error, "%s holds no task that can be read. %s", path,
            trace->problems->len ? (char *)trace->problems->pdata[trace->problems->len - 1] : "");
    omissions_report(trace, unmatched);
    guint unseen = bridges_resolve(trace, unmatched);
    unseen += match_messages(trace, unmatched);
    for (int task = 0; task < trace_task_count(trace); task++)
        unmatched_clear(&unmatched[task]);
    collectives_match_sure(trace);
    trace->clock_error_ns = -1;
    if (!run->source ||
        clock_condition_is_violated(trace)) /* another tool has aligned its own clocks */
        drift_correct(trace);
    collectives_match_by_time(trace);
    match_direct_routes(trace);
    used_network_choose(trace, network_decoder_used_mapped_addresses(network));
    processes_identify(trace);
    report_runtime_down(trace, entries);
    report_lookups(trace, entries);
    endings_report(trace, unseen);
    omissions_report_lone_receipts(trace);
    find_waits_for_exits(trace);
    clock_condition_restore(trace);
    omissions_report_unasked(trace);
    confirm_polling(trace);
    steps_find(trace);
    remarks_add(trace);
    trace->name = name_job(trace);
    return g_steal_pointer(&trace);
}
