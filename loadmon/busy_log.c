#include "loadmon/busy_log.h"

#include "common/files.h"
#include "trace/format/records.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 8 MiB. Slot 0 names the format, and entry n lies in slot 1 + n % (SLOTS - 1). */
enum {
    SLOTS = 1 << 17,
    SLOTS_PER_READ = 256,
    TOP_COUNT = 3,
    LONGEST_ENTRY_S = 60,
    LEAST_BYTES = 64 << 20
};

_Static_assert(sizeof(BusyEntry) == 64, "the entry's size is part of the format");

static const char label[sizeof(BusyEntry)] = "pmon-busy-log 1\n";

struct BusyLog {
    char *path;
    int fd;
    uint64_t last_serial;
    GArray *open_entries; /* as last written, of the scan before */
    bool is_failing;
};

static void visit_entries(const BusyLog *log, void (*visit)(const BusyEntry *, void *), void *data)
{
    BusyEntry entries[SLOTS_PER_READ];
    ssize_t size;
    for (off_t slot = 1; slot < SLOTS && (size = pread(log->fd, entries, sizeof entries,
                                                       slot * (off_t)sizeof *entries)) > 0;
         slot += SLOTS_PER_READ)
        for (size_t i = 0; i < (size_t)size / sizeof *entries; i++)
            if (entries[i].serial &&
                (off_t)(1 + entries[i].serial % (SLOTS - 1)) == slot + (off_t)i)
                visit(&entries[i], data);
}

static void note_serial(const BusyEntry *entry, void *data)
{
    BusyLog *log = data;
    log->last_serial = MAX(log->last_serial, entry->serial);
}

BusyLog *busy_log_open(const char *path)
{
    BusyLog *log = g_new(BusyLog, 1);
    *log = (BusyLog){.path = g_strdup(path),
                     .open_entries = ARRAY_OF(BusyEntry),
                     .fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    char found[sizeof label] = "";
    if (log->fd >= 0 && pread(log->fd, found, sizeof found, 0) > 0 &&
        memcmp(found, label, sizeof label) != 0) {
        fd_close(&log->fd);
        if (file_set_aside(path))
            log->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    }
    fchmod(log->fd, 0600); /* it names processes, which /proc may hide */
    visit_entries(log, note_serial, log);
    return log;
}

void busy_log_close(BusyLog *log)
{
    fd_close(&log->fd);
    g_array_unref(log->open_entries);
    g_free(log->path);
    g_free(log);
}

bool host_is_under_pressure(const Sample *rates)
{
    const double *cpu = sample_values(rates, SUBJECT_CPU),
                 *memory = sample_values(rates, SUBJECT_MEMORY);
    const double *stalled = sample_values(rates, SUBJECT_PRESSURE);
    /* Half of one CPU counts, however many there are: it is enough to hold up a task. */
    return cpu[CPU_BUSY] * fmax(cpu[CPU_ONLINE], 1) >= 50 ||
           memory[MEMORY_AVAILABLE] < memory[MEMORY_TOTAL] / 10 ||
           sample_values(rates, SUBJECT_PAGING)[PAGING_MAJOR_FAULTS] >= 50 ||
           stalled[PRESSURE_MEMORY] >= 10 || stalled[PRESSURE_IO] >= 25;
}

typedef struct {
    BusyEntry entry;
    float most_cpu_s; /* of one process in one scan */
    unsigned scan;    /* the last that had it, with so many processes and bytes */
    uint32_t count;
    int64_t resident_bytes;
} Program;

BusyTally *busy_tally_new(void)
{
    BusyTally tally = {.programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return g_memdup2(&tally, sizeof tally);
}

void busy_tally_free(BusyTally *tally)
{
    g_hash_table_unref(tally->programs);
    g_free(tally);
}

static char *key_of(uint32_t uid, const char *name)
{
    return g_strdup_printf("%u %.15s", uid, name);
}

static void add_process(BusyTally *tally, const Process *process, float cpu_s)
{
    g_autofree char *key = key_of(process->uid, process->stat.name);
    Program *program = g_hash_table_lookup(tally->programs, key);
    if (!program)
        g_hash_table_insert(tally->programs, g_steal_pointer(&key), program = g_new0(Program, 1));
    BusyEntry *entry = &program->entry;
    if (program->scan != tally->scans)
        *program = (Program){*entry, program->most_cpu_s, .scan = tally->scans};
    program->resident_bytes += process->stat.resident_bytes;
    program->count++;
    entry->resident_bytes = MAX(entry->resident_bytes, program->resident_bytes);
    entry->count = MAX(entry->count, program->count);
    entry->cpu_s += cpu_s;
    entry->major_faults += (float)process->recent_major_faults;
    entry->pid = cpu_s >= program->most_cpu_s ? process->pid : entry->pid;
    entry->uid = process->uid;
    memcpy(entry->name, process->stat.name, sizeof entry->name);
    program->most_cpu_s = MAX(program->most_cpu_s, cpu_s);
}

void busy_tally_add(BusyTally *tally, const ProcessTable *table, double span_s,
                    double unseen_busy_s)
{
    tally->scans++;
    tally->span_s += span_s;
    tally->unseen_s += unseen_busy_s;
    POINTERS_EACH (const Process, process, table->all) {
        double cpu_s = seconds_of(process->recent_cpu_ns + process->recent_children_ns);
        tally->unseen_s -= cpu_s;
        if (cpu_s > 0 || process->recent_major_faults ||
            process->stat.resident_bytes >= LEAST_BYTES)
            add_process(tally, process, (float)cpu_s);
    }
}

typedef enum { BY_CPU, BY_MEMORY, BY_FAULTS, RANKINGS } Ranking;

static double score(const BusyEntry *entry, Ranking ranking)
{
    return ranking == BY_CPU      ? entry->cpu_s
           : ranking == BY_MEMORY ? (double)entry->resident_bytes
                                  : entry->major_faults;
}

static int compare_scores(const void *a, const void *b, void *ranking)
{
    return COMPARE(score(b, *(Ranking *)ranking), score(a, *(Ranking *)ranking));
}

GArray *busy_tally_take(BusyTally *tally, int64_t time_s)
{
    const double least[RANKINGS] = {tally->span_s / 50, LEAST_BYTES, 5};
    GArray *entries = ARRAY_OF(BusyEntry);
    g_array_append_vals(entries, &(BusyEntry){.cpu_s = (float)tally->unseen_s, .uid = UID_UNSEEN},
                        tally->unseen_s >= least[BY_CPU]);
    g_autoptr(GList) ranked = g_hash_table_get_values(tally->programs);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (Ranking ranking = 0; ranking < RANKINGS; ranking++) {
        const GList *each = ranked = g_list_sort_with_data(ranked, compare_scores, &ranking);
        for (int i = 0; each && i < (ranking == BY_CPU ? 2 : 1) * TOP_COUNT; i++, each = each->next)
            if (score(each->data, ranking) >= least[ranking] &&
                g_hash_table_add(chosen, each->data))
                g_array_append_vals(entries, each->data, 1);
    }
    ARRAY_EACH (BusyEntry, entry, entries) {
        entry->time_s = time_s;
        entry->span_s = (float)tally->span_s;
    }
    g_hash_table_remove_all(tally->programs);
    *tally = (BusyTally){.programs = tally->programs};
    return entries;
}

static void merge(BusyEntry *total, const BusyEntry *entry)
{
    total->time_s = MAX(total->time_s, entry->time_s);
    total->resident_bytes = MAX(total->resident_bytes, entry->resident_bytes);
    total->count = MAX(total->count, entry->count);
    total->span_s += entry->span_s;
    total->cpu_s += entry->cpu_s;
    total->major_faults += entry->major_faults;
}

/* A program that stays busy extends its entry, or a busy node would fill the file in a day. */
static BusyEntry entry_to_write(const BusyLog *log, const BusyEntry *fresh)
{
    ARRAY_EACH (const BusyEntry, open, log->open_entries) {
        if (open->uid == fresh->uid && strcmp(open->name, fresh->name) == 0 &&
            open->span_s < LONGEST_ENTRY_S &&
            fabs((double)(fresh->time_s - open->time_s) - fresh->span_s) < 2) {
            BusyEntry longer = *open;
            merge(&longer, fresh);
            return longer;
        }
    }
    BusyEntry entry = *fresh;
    entry.serial = log->last_serial + 1;
    return entry;
}

void busy_log_append(BusyLog *log, const GArray *entries)
{
    bool written = log->last_serial || pwrite(log->fd, label, sizeof label, 0) == sizeof label;
    GArray *open_entries = ARRAY_OF(BusyEntry);
    ARRAY_EACH (const BusyEntry, fresh, entries) {
        BusyEntry entry = entry_to_write(log, fresh);
        written = written &&
                  pwrite(log->fd, &entry, sizeof entry,
                         (off_t)((1 + entry.serial % (SLOTS - 1)) * sizeof entry)) == sizeof entry;
        if (!written)
            break;
        log->last_serial = MAX(log->last_serial, entry.serial);
        g_array_append_val(open_entries, entry);
    }
    g_array_unref(log->open_entries);
    log->open_entries = open_entries;
    if (!written && !log->is_failing)
        g_message("cannot write %s: %s", log->path, g_strerror(errno));
    log->is_failing = !written;
}

typedef struct {
    int64_t from_s, to_s;
    GArray *totals;
    GHashTable *places; /* "uid name" to its index in totals, plus one */
} Summary;

/* An entry that reaches beyond the times counts by its share. */
static void add_to_summary(const BusyEntry *whole, void *data)
{
    Summary *summary = data;
    double within_s = (double)MIN(whole->time_s, summary->to_s) -
                      fmax((double)whole->time_s - whole->span_s, (double)summary->from_s);
    if (!(within_s > 0))
        return;
    BusyEntry clipped = *whole, *entry = &clipped;
    clipped.cpu_s *= (float)within_s / whole->span_s;
    clipped.major_faults *= (float)within_s / whole->span_s;
    clipped.span_s = (float)within_s;
    char *key = key_of(entry->uid, entry->name);
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(summary->places, key));
    if (!place) {
        g_array_append_val(summary->totals, *entry);
        g_hash_table_insert(summary->places, key, GUINT_TO_POINTER(summary->totals->len));
        return;
    }
    g_free(key);
    merge(ARRAY_AT(BusyEntry, summary->totals, place - 1), entry);
}

static int compare_cpu(const void *a, const void *b)
{
    return COMPARE(((const BusyEntry *)b)->cpu_s, ((const BusyEntry *)a)->cpu_s);
}

GArray *busy_log_read(const BusyLog *log, int64_t from_s, int64_t to_s)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Summary summary = {from_s, to_s, ARRAY_OF(BusyEntry), places};
    visit_entries(log, add_to_summary, &summary);
    ARRAY_EACH (BusyEntry, total, summary.totals)
        total->name[sizeof total->name - 1] = '\0';
    g_array_sort(summary.totals, compare_cpu);
    return summary.totals;
}

GArray *busy_entries_mask(const GArray *entries, uid_t user)
{
    GArray *shown = ARRAY_OF(BusyEntry);
    BusyEntry others = {.uid = UID_HIDDEN};
    ARRAY_EACH (const BusyEntry, entry, entries) {
        if (entry->uid == user || entry->uid == UID_UNSEEN) {
            g_array_append_val(shown, *entry);
            continue;
        }
        float longest_s = MAX(others.span_s, entry->span_s);
        merge(&others, entry);
        others.span_s = longest_s;
    }
    g_array_append_vals(shown, &others, others.span_s > 0);
    g_array_sort(shown, compare_cpu);
    return shown;
}
