#include "loadmon/merged_sample.h"

#include "loadmon/process_records.h"

#include <math.h>
#include <string.h>

static uint64_t sum_stopped(const GByteArray *records)
{
    uint64_t sum = 0;
    RECORDS_EACH (head, records) {
        ProcessRecord process;
        if (head->type != RECORD_PROCESS || head->subject != ROLE_TASK)
            continue;
        record_copy(&process, sizeof process, head);
        sum += g_ascii_toupper(process.state) == 'T' ? (uint32_t)process.pid : 0;
    }
    return sum;
}

static void add_load(MergedSample *merged, const HostLoad *load)
{
    int64_t span_ns = CLAMP(load->span_ns, 0, INT64_MAX / 2 - merged->span_ns);
    merged->span_ns += span_ns;
    for (int i = 0; i < LOAD_COUNT; i++) {
        if (isnan(load->value[i]))
            continue;
        merged->sums[i] += load->value[i] * (double)span_ns;
        merged->known_ns[i] += (double)span_ns;
    }
    ARRAY_EACH (ProcessRecord, process, merged->processes)
        process->state = 0;
}

/* Returns the record for that address, or NULL after adding this one. Until they are written, their
 * `age_ns` is the time at which they end. */
static void *join_path(GArray *all, void *record, int64_t time_ns)
{
    PathSpan *path = (PathSpan *)((RecordHead *)record + 1);
    path->age_ns = time_ns - CLAMP(path->age_ns, 0, time_ns);
    path->span_ns = CLAMP(path->span_ns, 0, path->age_ns);
    for (guint i = 0; i < all->len; i++) {
        RecordHead *known = (void *)(all->data + (size_t)i * g_array_get_element_size(all));
        PathSpan *sum = (PathSpan *)(known + 1);
        if (memcmp(sum->address, path->address, sizeof path->address) != 0)
            continue;
        int64_t from_ns = MIN(sum->age_ns - sum->span_ns, path->age_ns - path->span_ns);
        sum->age_ns = MAX(sum->age_ns, path->age_ns);
        sum->span_ns = sum->age_ns - from_ns;
        return known;
    }
    g_array_append_vals(all, record, 1);
    return NULL;
}

static float mean_of(float one, double weight, float other, double other_weight)
{
    return isnan(one) ? other
           : isnan(other)
               ? one
               : (float)((one * weight + other * other_weight) / (weight + other_weight));
}

static void add_sockets(MergedSample *merged, SocketsRecord more)
{
    SocketsRecord *sum = join_path(merged->sockets, &more, merged->end_ns);
    if (!sum)
        return;
    sum->rtt_ns = mean_of(sum->rtt_ns, MAX(sum->segments, 1), more.rtt_ns, MAX(more.segments, 1));
    sum->least_rtt_ns = fminf(sum->least_rtt_ns, more.least_rtt_ns);
    sum->delivery_bps = fmaxf(sum->delivery_bps, more.delivery_bps);
    sum->acked_bytes += more.acked_bytes;
    sum->busy_ns += more.busy_ns;
    sum->limited_ns += more.limited_ns;
    sum->segments += MIN(more.segments, UINT32_MAX - sum->segments);
    sum->resent += more.resent;
    sum->needless += more.needless;
    sum->timeouts += more.timeouts;
}

static void add_probes(MergedSample *merged, ProbesRecord more)
{
    ProbesRecord *sum = join_path(merged->probes, &more, merged->end_ns);
    if (!sum)
        return;
    sum->mean_ns = mean_of(sum->mean_ns, MAX(sum->sent - sum->lost, 1), more.mean_ns,
                           MAX(more.sent - more.lost, 1));
    sum->least_ns = fminf(sum->least_ns, more.least_ns);
    sum->most_ns = fmaxf(sum->most_ns, more.most_ns);
    sum->sent += more.sent;
    sum->lost += more.lost;
}

/* Totals only grow, so the last that is known stands for all. */
static void add_port(MergedSample *merged, PortRecord more)
{
    ARRAY_EACH (PortRecord, known, merged->ports) {
        if (memcmp(known->name, more.name, sizeof more.name) != 0)
            continue;
        known->speed_bps = fmin(known->speed_bps, more.speed_bps);
        for (PortCounter i = 0; i < PORT_COUNTERS; i++)
            known->totals[i] = isnan(more.totals[i]) ? known->totals[i] : more.totals[i];
        return;
    }
    g_array_append_val(merged->ports, more);
}

static void add_record(MergedSample *merged, const RecordHead *head)
{
    union {
        LoadRecord load;
        ProcessRecord process;
        SocketsRecord sockets;
        ProbesRecord probes;
        PortRecord port;
    } copy;
    if (head->type == RECORD_LOAD) {
        record_copy(&copy, sizeof copy.load, head);
        add_load(merged, &copy.load.load);
    } else if (head->type == RECORD_PROCESS) {
        record_copy(&copy, sizeof copy.process, head);
        process_records_merge(merged->processes, merged->places, &copy.process);
    } else if (head->type == RECORD_SOCKETS) {
        record_copy(&copy, sizeof copy.sockets, head);
        add_sockets(merged, copy.sockets);
    } else if (head->type == RECORD_PROBES) {
        record_copy(&copy, sizeof copy.probes, head);
        add_probes(merged, copy.probes);
    } else if (head->type == RECORD_PORT) {
        record_copy(&copy, sizeof copy.port, head);
        add_port(merged, copy.port);
    } else if (head->type == RECORD_INTERFACES) {
        g_byte_array_append(g_byte_array_set_size(merged->interfaces, 0), (const uint8_t *)head,
                            head->words * RECORD_WORD);
    }
}

static void append_all(GByteArray *records, const GArray *all)
{
    g_byte_array_append(records, (uint8_t *)all->data,
                        all->len * g_array_get_element_size((GArray *)all));
}

static void clear(MergedSample *merged)
{
    if (merged->processes) {
        g_array_unref(merged->processes);
        g_array_unref(merged->sockets);
        g_array_unref(merged->probes);
        g_array_unref(merged->ports);
        g_hash_table_unref(merged->places);
        g_byte_array_unref(merged->interfaces);
    }
    *merged = (MergedSample){0};
}

void merged_sample_flush(MergedSample *merged, SampleWriter *write, void *data)
{
    if (!merged->processes)
        return;
    LoadRecord record = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0), {.span_ns = merged->span_ns}};
    for (int i = 0; i < LOAD_COUNT; i++)
        record.load.value[i] =
            merged->known_ns[i] > 0 ? (float)(merged->sums[i] / merged->known_ns[i]) : NAN;
    ARRAY_EACH (SocketsRecord, sockets, merged->sockets)
        sockets->path.age_ns = merged->end_ns - sockets->path.age_ns;
    ARRAY_EACH (ProbesRecord, probes, merged->probes)
        probes->path.age_ns = merged->end_ns - probes->path.age_ns;
    process_records_limit(merged->processes);
    g_autoptr(GByteArray) records =
        g_byte_array_append(g_byte_array_new(), (uint8_t *)&record, sizeof record);
    append_all(records, merged->processes);
    append_all(records, merged->sockets);
    append_all(records, merged->probes);
    append_all(records, merged->ports);
    g_byte_array_append(records, merged->interfaces->data, merged->interfaces->len);
    write(data, records, merged->end_ns);
    clear(merged);
}

void merged_sample_add(MergedSample *merged, GByteArray *records, int64_t time_ns, int64_t step_ns,
                       SampleWriter *write, void *data)
{
    uint64_t stopped = step_ns ? sum_stopped(records) : 0;
    if (!step_ns || stopped != merged->stopped)
        merged_sample_flush(merged, write, data);
    if (!step_ns) {
        write(data, records, time_ns);
        return;
    }
    if (!merged->processes)
        *merged =
            (MergedSample){.stopped = stopped,
                           .processes = ARRAY_OF(ProcessRecord),
                           .sockets = ARRAY_OF(SocketsRecord),
                           .probes = ARRAY_OF(ProbesRecord),
                           .ports = ARRAY_OF(PortRecord),
                           .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           .interfaces = g_byte_array_new()};
    merged->end_ns = time_ns;
    RECORDS_EACH (head, records)
        add_record(merged, head);
    if (merged->span_ns >= step_ns)
        merged_sample_flush(merged, write, data);
}
