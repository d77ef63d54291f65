#include "trace/run/decode_network.h"

#include "common/address.h"

#include <math.h>
#include <string.h>

enum { MOST_PORTS = 64 };

/* Who has an address. Many hosts can have the same one, such as that of a bridge for containers. */
typedef struct {
    int host, node;
    bool is_shared, is_probed;
} Owner;

/* Until the end, a sample's `peer` is an index into `owners`. */
struct NetworkDecoder {
    Trace *trace;
    GArray *owners;
    GHashTable *by_address;   /* its text, to that index plus one */
    InterfacesRecord *totals; /* each host's last */
    double bytes[2]; /* of TCP between the hosts: to other addresses, and to the probed ones */
};

NetworkDecoder *network_decoder_new(Trace *trace)
{
    NetworkDecoder *decoder = g_new(NetworkDecoder, 1);
    *decoder = (NetworkDecoder){trace,
                                ARRAY_OF(Owner),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                g_new0(InterfacesRecord, trace->hosts->len),
                                {0}};
    return decoder;
}

void network_decoder_free(NetworkDecoder *decoder)
{
    g_array_unref(decoder->owners);
    g_hash_table_unref(decoder->by_address);
    g_free(decoder->totals);
    g_free(decoder);
}

static int owner_index(NetworkDecoder *decoder, const Address *address)
{
    AddressText key = address_text(address);
    int known = GPOINTER_TO_INT(g_hash_table_lookup(decoder->by_address, key.text));
    if (known)
        return known - 1;
    g_array_append_vals(decoder->owners, &(Owner){NOBODY, -1, false, false}, 1);
    g_hash_table_insert(decoder->by_address, g_strdup(key.text),
                        GUINT_TO_POINTER(decoder->owners->len));
    return (int)decoder->owners->len - 1;
}

static int packed_owner_index(NetworkDecoder *decoder, const uint8_t bytes[16])
{
    Address address = address_unpack(bytes);
    return owner_index(decoder, &address);
}

static float measure(float value)
{
    return value >= 0 && isfinite(value) ? value : NAN;
}

static int64_t duration(int64_t ns, int64_t least_ns)
{
    return CLAMP(ns, least_ns, TIME_LIMIT_NS);
}

static void add_sockets(NetworkDecoder *decoder, Host *host, int64_t time_ns,
                        const SocketsRecord *record)
{
    SocketSample sample = {.time_ns = time_ns - duration(record->path.age_ns, 0),
                           .span_ns = duration(record->path.span_ns, 1),
                           .peer = packed_owner_index(decoder, record->path.address),
                           .least_rtt_ns = measure(record->least_rtt_ns),
                           .rtt_ns = measure(record->rtt_ns),
                           .busy_ns = measure(record->busy_ns),
                           .limited_ns = measure(record->limited_ns),
                           .delivery_bps = measure(record->delivery_bps),
                           .acked_bytes = record->acked_bytes,
                           .segments = record->segments,
                           .resent = record->resent,
                           .needless = record->needless,
                           .timeouts = record->timeouts};
    g_array_append_val(host->sockets, sample);
}

static void add_probes(NetworkDecoder *decoder, Host *host, int64_t time_ns,
                       const ProbesRecord *record)
{
    ProbeSample sample = {.time_ns = time_ns - duration(record->path.age_ns, 0),
                          .span_ns = duration(record->path.span_ns, 1),
                          .peer = packed_owner_index(decoder, record->path.address),
                          .sent = record->sent,
                          .lost = MIN(record->lost, record->sent),
                          .least_ns = measure(record->least_ns),
                          .mean_ns = measure(record->mean_ns),
                          .most_ns = measure(record->most_ns)};
    if (sample.sent)
        g_array_append_val(host->probes, sample);
}

/* A total falls when an interface goes away. */
static void add_growth(double *sum, uint64_t before, uint64_t now)
{
    *sum = isnan(*sum) ? 0 : *sum + (double)(now > before ? now - before : 0);
}

/* A sample stays open until a record brings the counters that are read less often. A total that
 * falls has been reset. */
static void add_port(Host *host, int64_t time_ns, PortRecord record)
{
    record.name[sizeof record.name - 1] = '\0';
    record.speed_bps = record.speed_bps >= 1e3 && record.speed_bps <= 1e15 ? record.speed_bps : NAN;
    HostPort *port = NULL;
    ARRAY_EACH (HostPort, known, host->ports)
        port = g_str_equal(known->last.name, record.name) ? known : port;
    PortSample fresh = {time_ns, 1, {NAN, NAN, NAN, NAN, NAN, NAN, NAN}};
    if (!port) {
        if (host->ports->len < MOST_PORTS)
            g_array_append_vals(
                host->ports,
                &(HostPort){record, -1, g_array_append_val(ARRAY_OF(PortSample), fresh)}, 1);
        return;
    }
    PortSample *sample = ARRAY_AT(PortSample, port->samples, port->samples->len - 1);
    sample->span_ns = duration(sample->span_ns + duration(time_ns - sample->time_ns, 0), 1);
    sample->time_ns = time_ns;
    port->last.speed_bps = fmin(port->last.speed_bps, record.speed_bps);
    bool has_health = false;
    for (PortCounter i = 0; i < PORT_COUNTERS; i++) {
        if (!(record.totals[i] >= 0 && record.totals[i] < 1e22))
            continue;
        if (record.totals[i] >= port->last.totals[i] && port->last.totals[i] >= 0)
            sample->counts[i] =
                fmax(sample->counts[i], 0) + record.totals[i] - port->last.totals[i];
        port->last.totals[i] = record.totals[i];
        has_health |= i >= PORT_TX_WAIT;
    }
    if (has_health || sample->span_ns > 2 * NS_PER_S)
        g_array_append_val(port->samples, fresh);
}

void decode_network(NetworkDecoder *decoder, int index, int64_t time_ns, const Record *record)
{
    Host *host = trace_host(decoder->trace, index);
    if (record->head.type == RECORD_SOCKETS) {
        add_sockets(decoder, host, time_ns, &record->sockets);
    } else if (record->head.type == RECORD_PROBES) {
        add_probes(decoder, host, time_ns, &record->probes);
    } else if (record->head.type == RECORD_PORT) {
        add_port(host, time_ns, record->port);
    } else if (record->head.type == RECORD_INTERFACES) {
        add_growth(&host->nic_drops, decoder->totals[index].drops, record->interfaces.drops);
        add_growth(&host->nic_errors, decoder->totals[index].errors, record->interfaces.errors);
        memcpy(&decoder->totals[index], record, offsetof(InterfacesRecord, speed_bps));
        if (record->head.words >= sizeof(InterfacesRecord) / RECORD_WORD &&
            record->interfaces.speed_bps >= 1e3 && record->interfaces.speed_bps <= 1e15)
            host->speed_bps = fmax(host->speed_bps, record->interfaces.speed_bps);
    } else if (record->head.type == RECORD_ADDRESS) {
        int place = packed_owner_index(decoder, record->address.address);
        Owner *owner = ARRAY_AT(Owner, decoder->owners, place);
        owner->is_shared |= owner->host != NOBODY && owner->host != index;
        owner->host = owner->is_shared ? NOBODY : index;
        owner->node = owner->is_shared ? -1 : host->node;
    }
}

/* The map names the witnesses, and those of the run's hosts that had no pmond. */
static void consult_map(NetworkDecoder *decoder, const Topology *map)
{
    g_autofree int *host_plus_one = g_new0(int, map->nodes->len);
    for (int host = 0; host < (int)decoder->trace->hosts->len; host++)
        if (trace_host(decoder->trace, host)->node >= 0)
            host_plus_one[trace_host(decoder->trace, host)->node] = host + 1;
    for (int node = 0; node < (int)map->nodes->len; node++) {
        for (char **text = topology_node(map, node)->addresses; text && *text; text++) {
            Address address;
            if (!address_parse(*text, &address))
                continue;
            int place = owner_index(decoder, &address);
            Owner *owner = ARRAY_AT(Owner, decoder->owners, place);
            owner->is_probed |= text == topology_node(map, node)->addresses;
            if (owner->node >= 0 || owner->is_shared)
                continue;
            owner->node = node;
            owner->host = owner->host == NOBODY ? host_plus_one[node] - 1 : owner->host;
        }
    }
}

/* Both kinds of sample begin with their time. */
static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void network_decoder_finish(NetworkDecoder *decoder)
{
    if (decoder->trace->run->topology && decoder->owners->len)
        consult_map(decoder, decoder->trace->run->topology);
    ARRAY_EACH (Host, host, decoder->trace->hosts) {
        ARRAY_EACH (SocketSample, sample, host->sockets) {
            const Owner *owner = ARRAY_AT(Owner, decoder->owners, sample->peer);
            decoder->bytes[owner->is_probed] +=
                owner->host != NOBODY ? (double)sample->acked_bytes : 0;
            sample->peer = owner->host;
        }
        ARRAY_EACH (ProbeSample, sample, host->probes) {
            const Owner *owner = ARRAY_AT(Owner, decoder->owners, sample->peer);
            sample->node = owner->node;
            sample->peer = owner->host;
        }
        g_array_sort(host->sockets, compare_times);
        g_array_sort(host->probes, compare_times);
    }
}

bool network_decoder_used_mapped_addresses(const NetworkDecoder *decoder)
{
    return decoder->bytes[true] > decoder->bytes[false];
}
