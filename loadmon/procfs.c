#include "loadmon/procfs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SECTOR_BYTES = 512 };

static const char *next_line(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return *end ? end + 1 : end;
}

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* Reads up to `count` whole numbers from one line. The rest are NaN. Returns where it stopped. */
static const char *read_numbers(const char *text, double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        text = skip_blanks(text);
        bool is_negative = text[0] == '-' && g_ascii_isdigit(text[1]);
        text += is_negative;
        numbers[i] = g_ascii_isdigit(*text) ? 0 : NAN;
        uint64_t number = 0;
        for (; *text >= '0' && *text <= '9'; text++)
            number = number * 10 + (uint64_t)(*text - '0');
        numbers[i] += is_negative ? -(double)number : (double)number;
    }
    return text;
}

double procfs_number(const char *text)
{
    double number;
    read_numbers(text, &number, 1);
    return number;
}

/* What follows `key` where it is a line's first word, or "". */
static const char *after_key(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == '\t'))
            return at + length;
    return "";
}

double procfs_keyed(const char *text, const char *key)
{
    return procfs_number(after_key(text, key));
}

static void read_cpu_line(const char *text, double *cpu)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS };
    double ticks[COLUMNS], per_second = (double)sysconf(_SC_CLK_TCK);
    read_numbers(text, ticks, COLUMNS);
    /* The kernel already counts guests under user and nice. */
    cpu[CPU_USER] = (ticks[USER] + ticks[NICE]) / per_second;
    cpu[CPU_SYSTEM] = (ticks[SYSTEM] + fmax(ticks[IRQ], 0) + fmax(ticks[SOFTIRQ], 0)) / per_second;
    cpu[CPU_BUSY] = cpu[CPU_USER] + cpu[CPU_SYSTEM];
    cpu[CPU_IDLE] = ticks[IDLE] / per_second;
    cpu[CPU_IOWAIT] = ticks[IOWAIT] / per_second;
    cpu[CPU_STEAL] = ticks[STEAL] / per_second;
}

void procfs_parse_stat(const char *text, Sample *sample)
{
    int cores = 0;
    for (; strncmp(text, "cpu", 3) == 0; text = next_line(text)) {
        char name[8] = "";
        size_t digits = strspn(text + 3, "0123456789");
        memcpy(name, text + 3, MIN(digits, sizeof name - 1));
        cores += digits > 0;
        read_cpu_line(text + 3 + digits, digits ? sample_add_part(sample, SUBJECT_CORE, name)->value
                                                : sample_values(sample, SUBJECT_CPU));
    }
    sample_values(sample, SUBJECT_CPU)[CPU_ONLINE] = cores ? (double)cores : NAN;
    double *load = sample_values(sample, SUBJECT_LOAD),
           running = procfs_keyed(text, "procs_running");
    load[LOADAVG_RUNNING] = running >= 1 ? running - 1 : running;
    load[LOADAVG_BLOCKED] = procfs_keyed(text, "procs_blocked");
}

void procfs_parse_loadavg(const char *text, Sample *sample)
{
    for (int i = LOADAVG_1; i <= LOADAVG_15; i++) {
        char *end;
        double average = g_ascii_strtod(text, &end);
        sample_values(sample, SUBJECT_LOAD)[i] = end > text ? average : NAN;
        text = end;
    }
}

void procfs_parse_meminfo(const char *text, Sample *sample)
{
    double *memory = sample_values(sample, SUBJECT_MEMORY);
    memory[MEMORY_TOTAL] = 1024 * procfs_keyed(text, "MemTotal:");
    memory[MEMORY_AVAILABLE] = 1024 * procfs_keyed(text, "MemAvailable:");
    memory[MEMORY_USED] = memory[MEMORY_TOTAL] - memory[MEMORY_AVAILABLE];
    memory[MEMORY_SWAP_TOTAL] = 1024 * procfs_keyed(text, "SwapTotal:");
    memory[MEMORY_SWAP_FREE] = 1024 * procfs_keyed(text, "SwapFree:");
}

void procfs_parse_vmstat(const char *text, Sample *sample)
{
    double *paging = sample_values(sample, SUBJECT_PAGING);
    paging[PAGING_MAJOR_FAULTS] = procfs_keyed(text, "pgmajfault");
    paging[PAGING_SWAP_IN] = procfs_keyed(text, "pswpin");
    paging[PAGING_SWAP_OUT] = procfs_keyed(text, "pswpout");
}

/* sda has sda1; nvme0n1 has nvme0n1p1, while nvme0n10 is another disk. */
static bool is_partition(const char *name, const char *disk)
{
    size_t length = strlen(disk);
    if (!length || strncmp(name, disk, length) != 0)
        return false;
    return g_ascii_isdigit(disk[length - 1]) ? name[length] == 'p' : g_ascii_isdigit(name[length]);
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes != NULL;
}

/* With multipath, nvme0n1 repeats what its paths, such as nvme0c0n1, have counted. */
static bool has_nvme_paths(const char *name, const char *all)
{
    if (!g_str_has_prefix(name, "nvme") || strchr(name, 'c'))
        return false;
    char path_prefix[40];
    g_snprintf(path_prefix, sizeof path_prefix, " nvme%.*sc", (int)strspn(name + 4, "0123456789"),
               name + 4);
    return strstr(all, path_prefix) != NULL;
}

void procfs_parse_diskstats(const char *text, Sample *sample)
{
    const char *all = text;
    enum { READS, SECTORS_READ = 2, WRITES = 4, SECTORS_WRITTEN = 6, BUSY_MS = 9, COLUMNS };
    static const char *const not_disks[] = {"loop", "ram", "zram", NULL};
    static const char *const stacked[] = {"dm-", "md", "bcache", "drbd", "zd", NULL};
    char disk[32] = "";
    for (; *text; text = next_line(text)) {
        double numbers[COLUMNS];
        const char *start = skip_blanks(read_numbers(text, numbers, 2));
        char name[sizeof disk] = "";
        size_t length = strcspn(start, " \t\n");
        memcpy(name, start, MIN(length, sizeof name - 1));
        if (!length || has_any_prefix(name, not_disks) || is_partition(name, disk))
            continue;
        memcpy(disk, name, sizeof disk);
        read_numbers(start + length, numbers, COLUMNS);
        Reading *device = sample_add_part(sample, SUBJECT_DEVICE, name);
        device->in_total = !has_any_prefix(name, stacked) && !has_nvme_paths(name, all);
        device->value[DISK_READ_BYTES] = numbers[SECTORS_READ] * SECTOR_BYTES;
        device->value[DISK_WRITE_BYTES] = numbers[SECTORS_WRITTEN] * SECTOR_BYTES;
        device->value[DISK_READS] = numbers[READS];
        device->value[DISK_WRITES] = numbers[WRITES];
        device->value[DISK_BUSY] = numbers[BUSY_MS] / 1000;
    }
}

void procfs_parse_net_dev(const char *text, Sample *sample)
{
    static const int columns[NET_SPEED] = {
        [NET_RX_BYTES] = 0, [NET_RX_PACKETS] = 1, [NET_RX_ERRORS] = 2,  [NET_RX_DROPS] = 3,
        [NET_TX_BYTES] = 8, [NET_TX_PACKETS] = 9, [NET_TX_ERRORS] = 10, [NET_TX_DROPS] = 11};
    for (; *text; text = next_line(text)) {
        const char *start = skip_blanks(text), *colon = memrchr(start, ':', strcspn(start, "\n"));
        if (!colon)
            continue;
        g_autofree char *name = g_strndup(start, (size_t)(colon - start));
        double numbers[12];
        read_numbers(colon + 1, numbers, G_N_ELEMENTS(numbers));
        Reading *interface = sample_add_part(sample, SUBJECT_INTERFACE, name);
        interface->in_total = strcmp(name, "lo") != 0;
        for (int i = 0; i < NET_SPEED; i++)
            interface->value[i] = numbers[columns[i]];
    }
}

double procfs_column(const char *text, const char *key, const char *name)
{
    const char *names = after_key(text, key), *values = after_key(next_line(names), key);
    for (size_t length; (length = strcspn(names += strspn(names, " "), " \n")); names += length) {
        values += strspn(values, " ");
        if (length == strlen(name) && strncmp(names, name, length) == 0)
            return procfs_number(values);
        values += strcspn(values, " \n");
    }
    return NAN;
}

void procfs_parse_snmp(const char *text, Sample *sample)
{
    sample_values(sample, SUBJECT_TCP)[TCP_SEGMENTS] = procfs_column(text, "Tcp:", "OutSegs");
    sample_values(sample, SUBJECT_TCP)[TCP_RETRANSMITS] =
        procfs_column(text, "Tcp:", "RetransSegs");
}

double procfs_pressure(const char *text, const char *line)
{
    const char *total = strstr(after_key(text, line), "total=");
    return total ? procfs_number(total + strlen("total=")) / 1e6 : NAN;
}

bool procfs_parse_process(const char *text, ProcessStat *process)
{
    /* Fields as proc(5) numbers them. */
    enum {
        PARENT = 4,
        MAJOR_FAULTS = 12,
        USER = 14,
        SYSTEM,
        CHILDREN_USER,
        CHILDREN_SYSTEM,
        THREADS = 20,
        START = 22,
        RESIDENT = 24,
        PROCESSOR = 39,
        FIELDS
    };
    /* The name may hold anything, so it ends at the last bracket. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    double field[FIELDS] = {0};
    read_numbers(close + 3, field + PARENT, FIELDS - PARENT);
    if (isnan(field[RESIDENT]))
        return false;
    for (int i = PARENT; i < FIELDS; i++)
        field[i] =
            fmin(fmax(field[i], 0), i == PARENT || i == THREADS || i == PROCESSOR ? INT_MAX : 1e11);
    int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
    *process = (ProcessStat){
        .state = close[2],
        .parent = (int)field[PARENT],
        .threads = (int)field[THREADS],
        .last_cpu = (int)field[PROCESSOR],
        .cpu_ns = (int64_t)(field[USER] + field[SYSTEM]) * tick_ns,
        .system_ns = (int64_t)field[SYSTEM] * tick_ns,
        .children_ns = (int64_t)(field[CHILDREN_USER] + field[CHILDREN_SYSTEM]) * tick_ns,
        .major_faults = (int64_t)field[MAJOR_FAULTS],
        .resident_bytes = (int64_t)field[RESIDENT] * sysconf(_SC_PAGESIZE),
        .start_ticks = (int64_t)field[START],
    };
    memcpy(process->name, open + 1, MIN((size_t)(close - open - 1), sizeof process->name - 1));
    return true;
}
