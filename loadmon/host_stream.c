#include "loadmon/host_stream.h"

#include "loadmon/cpu_places.h"
#include "loadmon/rdma.h"

#include <errno.h>
#include <ifaddrs.h>
#include <math.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Each time that the stream has grown by so much, samples are merged over twice as long. */
    DOUBLING_BYTES = 8 << 20,
    MOST_DOUBLINGS = 24,
    MAX_ADDRESSES = 64,
    /* The step grows with the job, so that these hold however wide it is. */
    MAX_SOCKET_READINGS_PER_S = 500,
    MAX_SOCKET_RECORDS_PER_S = 100,
};

/* A little short of one, two and five of the host's steps. */
static const int64_t first_step_ns = 45 * NS_PER_MS, sockets_step_ns = 90 * NS_PER_MS,
                     interfaces_step_ns = 230 * NS_PER_MS;

HostLoad host_load(const Sample *rates)
{
    const double *cpu = sample_values(rates, SUBJECT_CPU),
                 *memory = sample_values(rates, SUBJECT_MEMORY);
    const double *paging = sample_values(rates, SUBJECT_PAGING),
                 *disk = sample_values(rates, SUBJECT_DISK);
    const double *network = sample_values(rates, SUBJECT_NETWORK);
    const double values[LOAD_COUNT] = {
        [LOAD_CPU_COUNT] = cpu[CPU_ONLINE],
        [LOAD_CPU_BUSY] = cpu[CPU_BUSY] / 100,
        [LOAD_CPU_IOWAIT] = cpu[CPU_IOWAIT] / 100,
        [LOAD_CPU_STEAL] = cpu[CPU_STEAL] / 100,
        [LOAD_MEMORY_USED_BYTES] = memory[MEMORY_USED],
        [LOAD_MEMORY_TOTAL_BYTES] = memory[MEMORY_TOTAL],
        [LOAD_MAJOR_FAULTS_PER_S] = paging[PAGING_MAJOR_FAULTS],
        [LOAD_SWAP_PAGES_PER_S] = paging[PAGING_SWAP_IN] + paging[PAGING_SWAP_OUT],
        [LOAD_RX_BYTES_PER_S] = network[NET_RX_BYTES],
        [LOAD_TX_BYTES_PER_S] = network[NET_TX_BYTES],
        [LOAD_DISK_BYTES_PER_S] = disk[DISK_READ_BYTES] + disk[DISK_WRITE_BYTES],
        [LOAD_CPU_THROTTLED] = sample_values(rates, SUBJECT_CGROUP)[CGROUP_THROTTLED] / 100,
    };
    HostLoad load = {.span_ns = rates->span_ns};
    for (int i = 0; i < LOAD_COUNT; i++)
        load.value[i] = (float)values[i];
    return load;
}

static bool write_at(HostStream *stream, const void *bytes, size_t size, uint64_t offset)
{
    ssize_t written = stream->fd < 0 ? -1 : pwrite(stream->fd, bytes, size, (off_t)offset);
    if (written == (ssize_t)size)
        return true;
    stream->error = stream->error ? stream->error : written < 0 ? errno : ENOSPC;
    stream->header.flags |= STREAM_CUT_SHORT;
    return false;
}

static void write_header(HostStream *stream)
{
    write_at(stream, &stream->header, sizeof stream->header, 0);
}

/* `records` begin with the sample's head. */
static void store(void *data, GByteArray *records, int64_t clock_ns)
{
    HostStream *stream = data;
    if (stream->header.flags & STREAM_CUT_SHORT || !records->len)
        return;
    TimeRecord jump;
    if (record_date((RecordHead *)(void *)records->data, clock_ns, &stream->last_ns, &jump))
        g_byte_array_prepend(records, (uint8_t *)&jump, sizeof jump);
    if (write_at(stream, records->data, records->len,
                 STREAM_HEADER_BYTES + stream->header.record_bytes))
        stream->header.record_bytes += records->len;
    write_header(stream);
}

static void add_address(GByteArray *records, const Address *address)
{
    AddressRecord record = {.head = RECORD_HEAD(RECORD_ADDRESS, AddressRecord, 0)};
    address_pack(address, record.address);
    if (!address_is_wildcard(address) && records->len < MAX_ADDRESSES * sizeof record)
        g_byte_array_append(records, (const uint8_t *)&record, sizeof record);
}

static void store_addresses(HostStream *stream, const Address *listen)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    struct ifaddrs *all = NULL;
    if (listen)
        add_address(records, listen);
    for (const struct ifaddrs *own = getifaddrs(&all) == 0 ? all : NULL; own; own = own->ifa_next) {
        int family = own->ifa_addr && !(own->ifa_flags & IFF_LOOPBACK) ? own->ifa_addr->sa_family
                                                                       : AF_UNSPEC;
        if (family == AF_INET)
            add_address(records, &(Address){.v4 = *(struct sockaddr_in *)(void *)own->ifa_addr});
        else if (family == AF_INET6)
            add_address(records, &(Address){.v6 = *(struct sockaddr_in6 *)(void *)own->ifa_addr});
    }
    freeifaddrs(all);
    store(stream, records, stream->last_ns);
}

/* A daemon reads them once, for all its runs. */
static void store_places(HostStream *stream)
{
    static GArray *places;
    places = places ? places : cpu_places_read(NULL);
    g_autoptr(GByteArray) records = g_byte_array_append(g_byte_array_new(), (uint8_t *)places->data,
                                                        places->len * sizeof(PlaceRecord));
    store(stream, records, stream->last_ns);
}

void host_stream_open(HostStream *stream, int fd, const char *host, const char *root, uid_t uid,
                      const Address *listen)
{
    /* The gap makes the next record of an earlier sampler's file give its time in full. */
    *stream = (HostStream){
        .fd = fd, .error = fd < 0 ? errno : 0, .last_ns = -10 * NS_PER_S, .speed_bps = NAN};
    bool is_begun =
        fd >= 0 && pread(fd, &stream->header, sizeof stream->header, 0) == sizeof stream->header;
    stream->quotas = quotas_new(root);
    stream->sockets = socket_sampler_new(uid, is_begun ? clock_now_ns() : 0);
    stream->records = g_byte_array_new();
    if (is_begun)
        return;
    stream->header = (StreamHeader){.magic = STREAM_MAGIC,
                                    .version = STREAM_VERSION,
                                    .kind = STREAM_HOST,
                                    .start_ns = stream->last_ns = clock_now_ns(),
                                    .wall_offset_ns = g_get_real_time() * 1000 - clock_now_ns()};
    g_strlcpy(stream->header.host, host, sizeof stream->header.host);
    write_header(stream);
    store_addresses(stream, listen);
    store_places(stream);
}

void host_stream_close(HostStream *stream)
{
    merged_sample_flush(&stream->merged, store, stream);
    fd_close(&stream->fd);
    g_clear_pointer(&stream->quotas, quotas_free);
    g_clear_pointer(&stream->sockets, socket_sampler_free);
    g_clear_pointer(&stream->records, g_byte_array_unref);
    g_clear_pointer(&stream->unseen.task_cpu_ns, g_hash_table_unref);
}

/* The tasks may be under a quota that the sampler is not under. */
static float throttled_share(HostStream *stream, const HostLoad *load, ProcessTable *processes,
                             const JobProcesses *job)
{
    GHashTableIter tasks;
    g_hash_table_iter_init(&tasks, job->tasks);
    for (void *pid; g_hash_table_iter_next(&tasks, &pid, NULL);) {
        quotas_watch(stream->quotas, GPOINTER_TO_INT(pid));
        process_table_pin(processes, GPOINTER_TO_INT(pid)); /* a frozen one looks idle */
    }
    return (float)fmax(load->value[LOAD_CPU_THROTTLED],
                       quotas_throttled_s(stream->quotas) / seconds_of(load->span_ns));
}

bool host_stream_add(HostStream *stream, const HostLoad *load, ProcessTable *processes,
                     const JobProcesses *job, Hidepid hidepid)
{
    LoadRecord record = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0), *load};
    record.load.value[LOAD_CPU_THROTTLED] = throttled_share(stream, load, processes, job);
    recent_load_add_load(&stream->recent_load, &record.load);
    g_autoptr(GArray) active = process_records(processes, job, stream->quotas, load->span_ns);
    if (hidepid.is_blind)
        hidden_processes_infer(&stream->unseen, active, job, load);
    if (hidepid.hides && !job->sees_all)
        hidden_processes_mask(active, job->uid);
    int64_t outside_ns = 0;
    ARRAY_EACH (const ProcessRecord, process, active) {
        if (process->head.subject != ROLE_OUTSIDER)
            continue;
        recent_load_add_outsider(&stream->recent_load, process);
        outside_ns += process->cpu_ns;
    }
    g_byte_array_append(stream->records, (const uint8_t *)&record, sizeof record);
    g_byte_array_append(stream->records, (uint8_t *)active->data,
                        active->len * sizeof(ProcessRecord));
    return load->value[LOAD_CPU_BUSY] >= 0.85F && outside_ns < load->span_ns / 20 &&
           !(record.load.value[LOAD_CPU_THROTTLED] > 0) &&
           !(load->value[LOAD_MAJOR_FAULTS_PER_S] > 0);
}

static void add_interfaces(HostStream *stream, const Sample *sample)
{
    const double *totals = sample_values(sample, SUBJECT_NETWORK);
    double drops = totals[NET_RX_DROPS] + totals[NET_TX_DROPS],
           errors = totals[NET_RX_ERRORS] + totals[NET_TX_ERRORS];
    if (isnan(drops + errors))
        return;
    InterfacesRecord record = {RECORD_HEAD(RECORD_INTERFACES, InterfacesRecord, 0), (uint64_t)drops,
                               (uint64_t)errors, stream->speed_bps};
    g_byte_array_append(stream->records, (const uint8_t *)&record, sizeof record);
}

/* Health that was read before the first record stands for that moment. */
static void add_ports(HostStream *stream, const Sample *sample, bool is_due)
{
    RDMA_EACH (port, sample) {
        PortRecord record = rdma_record_of(port);
        bool has_health = !rdma_health_of(port)->is_stale || !stream->interfaces_due_ns;
        for (PortCounter i = PORT_TX_WAIT; i < PORT_COUNTERS && !has_health; i++)
            record.totals[i] = NAN;
        if ((is_due || has_health) && !isnan(record.totals[PORT_TX_BYTES]))
            g_byte_array_append(stream->records, (const uint8_t *)&record, sizeof record);
    }
}

GArray *host_stream_add_network(HostStream *stream, const Sample *sample, const Sample *rates)
{
    ARRAY_EACH (const Reading, reading, rates->readings) {
        double bytes_per_s = reading->value[NET_RX_BYTES] + reading->value[NET_TX_BYTES];
        if (reading->subject == SUBJECT_INTERFACE && reading->in_total &&
            bytes_per_s > stream->most_bytes_per_s) {
            stream->most_bytes_per_s = bytes_per_s;
            stream->speed_bps = reading->limit_bps > 0 ? reading->limit_bps : NAN;
        }
    }
    add_ports(stream, sample, sample->clock_ns >= stream->interfaces_due_ns);
    if (sample->clock_ns >= stream->interfaces_due_ns) {
        stream->interfaces_due_ns = sample->clock_ns + interfaces_step_ns;
        add_interfaces(stream, sample);
    }
    if (!host_stream_wants_sockets(stream, sample))
        return ARRAY_OF(SocketsRecord);
    GArray *peers = socket_sampler_take(stream->sockets, sample->clock_ns);
    g_byte_array_append(stream->records, (uint8_t *)peers->data,
                        peers->len * sizeof(SocketsRecord));
    int64_t reading_ns =
                socket_sampler_count(stream->sockets) * NS_PER_S / MAX_SOCKET_READINGS_PER_S,
            writing_ns = peers->len * NS_PER_S / MAX_SOCKET_RECORDS_PER_S;
    stream->sockets_due_ns = sample->clock_ns + MAX(sockets_step_ns, MAX(reading_ns, writing_ns));
    return peers;
}

void host_stream_add_probes(GByteArray *records, TripTally tally, const uint8_t address[16],
                            int64_t now_ns)
{
    ProbesRecord record = {RECORD_HEAD(RECORD_PROBES, ProbesRecord, 0),
                           {.age_ns = now_ns - tally.to_ns, .span_ns = tally.to_ns - tally.from_ns},
                           tally.sent,
                           tally.lost,
                           (float)tally.least_ns,
                           (float)tally.mean_ns,
                           (float)tally.most_ns,
                           0};
    memcpy(record.path.address, address, sizeof record.path.address);
    g_byte_array_append(records, (const uint8_t *)&record, tally.sent ? sizeof record : 0);
}

void host_stream_commit(HostStream *stream, int64_t clock_ns, bool is_last)
{
    uint64_t doublings = MIN(stream->header.record_bytes / DOUBLING_BYTES, MOST_DOUBLINGS);
    merged_sample_add(&stream->merged, stream->records, clock_ns,
                      doublings ? first_step_ns << doublings : 0, store, stream);
    if (is_last)
        merged_sample_flush(&stream->merged, store, stream);
    g_byte_array_set_size(stream->records, 0);
}
