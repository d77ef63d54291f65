#include "pmond/host_stream.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_PROCESSES = 512,
    MAX_ANCESTORS = 32,
    /* Past the first size only every 20th sample is kept, and past the second none. */
    THIN_FROM_BYTES = 64 << 20,
    MAX_BYTES = 256 << 20,
};

static void write_header(HostStream *stream)
{
    if (pwrite(stream->fd, &stream->header, sizeof stream->header, 0) != sizeof stream->header)
        stream->header.flags |= STREAM_CUT_SHORT;
}

void host_stream_open(HostStream *stream, int fd, const char *directory, const char *host,
                      const char *root)
{
    if (fd >= 0) {
        /* The gap makes the next record give its time in full. */
        *stream = (HostStream){.fd = fd, .quotas = quotas_new(root), .last_ns = -10 * NS_PER_S};
        if (pread(fd, &stream->header, sizeof stream->header, 0) != sizeof stream->header)
            stream->header.flags |= STREAM_CUT_SHORT;
        return;
    }
    g_autofree char *path = g_build_filename(directory, "run.XXXXXX", NULL);
    *stream = (HostStream){.fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600),
                           .quotas = quotas_new(root),
                           .header = {.magic = STREAM_MAGIC,
                                      .version = STREAM_VERSION,
                                      .kind = STREAM_HOST,
                                      .start_ns = clock_now_ns()}};
    unlink(path);
    stream->last_ns = stream->header.start_ns;
    g_strlcpy(stream->header.host, host, sizeof stream->header.host);
    write_header(stream);
}

void host_stream_close(HostStream *stream)
{
    fd_close(&stream->fd);
    g_clear_pointer(&stream->quotas, quotas_free);
}

/* The tasks may be under a quota that the daemon is not under. */
static float throttled_share(HostStream *stream, const HostLoad *load, const JobProcesses *job)
{
    GHashTableIter tasks;
    g_hash_table_iter_init(&tasks, job->tasks);
    for (void *pid; g_hash_table_iter_next(&tasks, &pid, NULL);)
        quotas_watch(stream->quotas, GPOINTER_TO_INT(pid));
    return (float)fmax(load->value[LOAD_CPU_THROTTLED],
                       quotas_throttled_s(stream->quotas) / seconds_of(load->span_ns));
}

static ProcessRole role_of(const Process *process, const ProcessTable *processes,
                           const JobProcesses *job)
{
    static const char *const runtime_daemons[] = {"pvmd", "pvmd3", "pvmgs", NULL};
    if (g_hash_table_contains(job->tasks, GINT_TO_POINTER(process->pid)))
        return ROLE_TASK;
    if (process->pid == getpid() || process->stat.parent == getpid() ||
        process->pid == job->launcher)
        return ROLE_MONITOR;
    if (process->uid == job->uid && g_strv_contains(runtime_daemons, process->stat.name))
        return ROLE_HELPER;
    for (int i = 0; process && i < MAX_ANCESTORS; i++) {
        int parent = process->stat.parent;
        if (parent &&
            (parent == job->launcher || g_hash_table_contains(job->tasks, GINT_TO_POINTER(parent))))
            return ROLE_HELPER;
        process = process_table_find(processes, parent);
    }
    return ROLE_OUTSIDER;
}

/* Returns the outsiders' CPU time. */
static int64_t append_processes(GByteArray *records, Lately *lately, const ProcessTable *processes,
                                const JobProcesses *job)
{
    int count = 0;
    int64_t outside_ns = 0;
    POINTERS_EACH (const Process, process, processes->all) {
        if ((process->recent_cpu_ns < NS_PER_MS / 5 && !process->recent_major_faults) ||
            count++ >= MAX_PROCESSES)
            continue;
        ProcessRecord record = {
            RECORD_HEAD(RECORD_PROCESS, ProcessRecord, role_of(process, processes, job)),
            process->pid,
            process->uid,
            process->recent_cpu_ns,
            (uint32_t)process->recent_major_faults,
            (uint16_t)process->stat.last_cpu,
            (uint16_t)MIN(process->stat.threads, UINT16_MAX),
            ""};
        memcpy(record.name, process->stat.name, sizeof record.name);
        g_byte_array_append(records, (uint8_t *)&record, sizeof record);
        if (record.head.subject == ROLE_OUTSIDER)
            lately_add_outsider(lately, &record);
        outside_ns += record.head.subject == ROLE_OUTSIDER ? record.cpu_ns : 0;
    }
    return outside_ns;
}

/* `records` begin with the sample's head. */
static void store(HostStream *stream, GByteArray *records, int64_t clock_ns)
{
    uint64_t size = stream->header.record_bytes;
    if (stream->header.flags & STREAM_CUT_SHORT ||
        (size > THIN_FROM_BYTES && clock_ns - stream->last_ns < NS_PER_S))
        return;
    TimeRecord jump;
    if (record_date((RecordHead *)(void *)records->data, clock_ns, &stream->last_ns, &jump))
        g_byte_array_prepend(records, (uint8_t *)&jump, sizeof jump);
    if (size < MAX_BYTES && pwrite(stream->fd, records->data, records->len,
                                   (off_t)(STREAM_HEADER_BYTES + size)) == (ssize_t)records->len)
        stream->header.record_bytes += records->len;
    else
        stream->header.flags |= STREAM_CUT_SHORT;
    write_header(stream);
}

bool host_stream_add(HostStream *stream, const HostLoad *load, int64_t clock_ns,
                     const ProcessTable *processes, const JobProcesses *job)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    LoadRecord record = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0), *load};
    record.load.value[LOAD_CPU_THROTTLED] = throttled_share(stream, load, job);
    lately_add_load(&stream->lately, &record.load);
    g_byte_array_append(records, (uint8_t *)&record, sizeof record);
    int64_t outside_ns = append_processes(records, &stream->lately, processes, job);
    store(stream, records, clock_ns);
    return load->value[LOAD_CPU_BUSY] >= 0.85F && outside_ns < load->span_ns / 20 &&
           !(record.load.value[LOAD_CPU_THROTTLED] > 0) &&
           !(load->value[LOAD_MAJOR_FAULTS_PER_S] > 0);
}
