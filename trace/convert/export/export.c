#include "trace/convert/export/export.h"

#include <math.h>

#include "trace/run/lacks.h"

typedef struct {
    uint64_t key;
    int rank_plus_one, first_task;
} RankedProcess;

static void number_ranks(Export *export)
{
    const Trace *trace = export->trace;
    for (int i = 0; i < trace_task_count(trace); i++) {
        const Task *task = trace_task(trace, i);
        RankedProcess *process = ordered_map_at(
            &export->processes, task->runtime ? key_of_pair(task->job, task->runtime_id)
                                              : key_of_pair(-1 - task->host, task->pid));
        if (!process->rank_plus_one)
            *process = (RankedProcess){process->key, ++export->rank_count, i};
        export->ranks[i] = process->rank_plus_one - 1;
        export->has_host[task->host] |= export->filter->has_task[i];
    }
}

static int64_t epoch_of(const Trace *trace)
{
    const Task *first = trace_task(trace, 0);
    g_autoptr(StreamReader) reader = run_read_stream(trace->run, first->stream, NULL);
    const StreamHeader *header = reader ? stream_reader_header(reader) : NULL;
    if (header && header->wall_offset_ns > 0 && header->wall_offset_ns < INT64_MAX - TIME_LIMIT_NS)
        return header->start_ns + header->wall_offset_ns - task_event(first, 0)->time_ns;
    return !trace->run->source && trace->run->started_s > 0 && trace->run->started_s < 9e9
               ? ns_of(trace->run->started_s)
               : 0;
}

/* Those that one call began stay in the order in which they were asked for. */
static void link_posted(Export *export, int index, uint32_t receipt)
{
    const Task *task = trace_task(export->trace, index);
    uint32_t *link =
        SIDE_TABLE_AT(uint32_t, export->first_posted, index, task_receipt(task, receipt)->posted);
    while (*link && task_receipt(task, *link - 1)->order_ns < task_receipt(task, receipt)->order_ns)
        link = SIDE_TABLE_AT(uint32_t, export->next_posted, index, *link - 1);
    *SIDE_TABLE_AT(uint32_t, export->next_posted, index, receipt) = *link;
    *link = receipt + 1;
}

static void find_posted(Export *export, int index)
{
    const Task *task = trace_task(export->trace, index);
    for (uint32_t i = task->receipts->len; i--;)
        if (task_receipt(task, i)->is_posted)
            link_posted(export, index, i);
}

static void count_losses(Export *export, int index)
{
    const Task *task = trace_task(export->trace, index);
    uint64_t counted = 0, freed = 0;
    ARRAY_EACH (const Send, send, task->sends)
        freed += send->went_to_freed;
    ARRAY_EACH (const VolumeRecord, volume, task->volumes)
        counted += volume->head.subject == RECORD_SEND ? volume->messages : 0;
    losses_add(export->losses, "readings of time off the CPU", task->stalls->len);
    losses_add(export->losses, "sampled lines", task->samples->len);
    losses_add(export->losses, "readings of the processor's counters", task->readings->len);
    losses_add(export->losses, "tasks' records of memory", task->has_memory);
    losses_add(export->losses, "messages that were only counted", counted);
    losses_add(export->losses, "receives whose request was freed", freed);
    losses_add(export->losses, "times of sites whose calls were only counted", task->totals->len);
}

Export *export_new(const Trace *trace, const Filter *filter)
{
    Export *export = g_new(Export, 1);
    *export = (Export){trace,
                       filter,
                       g_new(int, trace->tasks->len),
                       0,
                       ORDERED_MAP_OF(RankedProcess),
                       g_new0(bool, trace->hosts->len),
                       epoch_of(trace),
                       json_object(),
                       trace_lacks_sizes(trace),
                       SIDE_TABLE_OF(uint32_t, trace, events),
                       SIDE_TABLE_OF(uint32_t, trace, receipts),
                       .unknown_load = {0}};
    for (int i = 0; i < LOAD_COUNT; i++)
        export->unknown_load.value[i] = NAN;
    number_ranks(export);
    bool has_all = true;
    for (int i = 0; i < trace_task_count(trace); i++) {
        has_all &= filter->has_task[i];
        if (filter->has_task[i]) {
            find_posted(export, i);
            count_losses(export, i);
        }
    }
    for (int i = 0; i < (int)trace->hosts->len; i++) {
        export->has_host[i] |= has_all && trace_host(trace, i)->samples->len;
        losses_add(export->losses, "records of hosts' processes",
                   export->has_host[i] ? trace_host(trace, i)->processes->len : 0);
    }
    return export;
}

void export_free(Export *export)
{
    g_free(export->ranks);
    ordered_map_clear(&export->processes);
    g_free(export->has_host);
    json_decref(export->losses);
    side_table_clear(&export->first_posted);
    side_table_clear(&export->next_posted);
    g_free(export);
}

int export_peer(const Export *export, int task, int32_t id)
{
    const RankedProcess *process =
        ordered_map_find(&export->processes, key_of_pair(trace_task(export->trace, task)->job, id));
    return process ? process->first_task : NOBODY;
}

char *export_task_name(const Export *export, int task)
{
    return g_strdup_printf("task %d %s", task, trace_task(export->trace, task)->name);
}

ExportNames export_names(const Trace *trace, char *(*escape)(const char *text))
{
    ExportNames names = {g_new0(char *, trace->regions->len + 1),
                         g_new0(char *, trace->sites->len + 1),
                         g_new0(char *, trace->hosts->len + 1)};
    for (guint i = 0; i < trace->regions->len; i++)
        names.regions[i] = escape(ARRAY_AT(TraceRegion, trace->regions, i)->name);
    for (guint i = 0; i < trace->sites->len; i++)
        names.sources[i] = escape(ARRAY_AT(TraceSite, trace->sites, i)->source);
    for (guint i = 0; i < trace->hosts->len; i++)
        names.hosts[i] = escape(ARRAY_AT(Host, trace->hosts, i)->id);
    return names;
}

void export_names_clear(ExportNames *names)
{
    g_strfreev(names->regions);
    g_strfreev(names->sources);
    g_strfreev(names->hosts);
}
