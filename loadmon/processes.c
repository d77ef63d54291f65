#include "loadmon/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Listings take one part in so many of a CPU as a matter of course, and at most the second. */
enum { ROUTINE_PARTS = 1000, URGENT_PARTS = 400, SAVED_LISTINGS = 4 };

static const int64_t rarest_listing_ns = 5 * NS_PER_S, watched_for_ns = 2 * NS_PER_S;

/* Several ticks of the clock by which the kernel counts the host's busy time. */
static const int64_t telling_unseen_ns = 30 * NS_PER_MS;

ProcessTable *process_table_new(const char *root)
{
    ProcessTable *table = g_new0(ProcessTable, 1);
    g_autofree char *absolute = g_canonicalize_filename(root, NULL);
    table->proc = g_build_filename(absolute, "proc", NULL);
    table->is_live = strcmp(absolute, "/") == 0;
    table->by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    table->all = g_ptr_array_new();
    table->watched = g_ptr_array_new();
    return table;
}

void process_table_free(ProcessTable *table)
{
    g_free(table->proc);
    g_hash_table_unref(table->by_pid);
    g_ptr_array_unref(table->all);
    g_ptr_array_unref(table->watched);
    g_free(table);
}

const Process *process_table_find(const ProcessTable *table, int pid)
{
    return g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
}

bool process_table_is_above(const ProcessTable *table, int pid, int below)
{
    const Process *process = process_table_find(table, below);
    for (int i = 0; process && process->pid != pid && i < MAX_ANCESTORS; i++)
        process = process_table_find(table, process->stat.parent);
    return process && process->pid == pid;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec used;
    return clock_gettime(clock, &used) == 0 ? used.tv_sec * NS_PER_S + used.tv_nsec : -1;
}

int64_t process_cpu_ns(int pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : -1;
}

static bool read_stat(const char *directory, ProcessStat *process)
{
    char path[PATH_MAX], text[1024];
    g_snprintf(path, sizeof path, "%s/stat", directory);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[MAX(size, 0)] = '\0';
    return procfs_parse_process(text, process);
}

static bool read_process(const ProcessTable *table, int pid, ProcessStat *process, uint32_t *uid)
{
    char path[PATH_MAX];
    g_snprintf(path, sizeof path, "%s/%d", table->proc, pid);
    struct stat directory;
    if (stat(path, &directory) != 0)
        return false;
    *uid = directory.st_uid;
    return read_stat(path, process);
}

int process_running_cpus(const ProcessTable *table, int pid, int *cpus, int room)
{
    g_autofree char *tasks = g_strdup_printf("%s/%d/task", table->proc, pid);
    g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
    int count = 0;
    for (const char *name; listing && count < room && (name = g_dir_read_name(listing));) {
        g_autofree char *directory = g_build_filename(tasks, name, NULL);
        ProcessStat thread;
        if (read_stat(directory, &thread) && thread.state == 'R')
            cpus[count++] = thread.last_cpu;
    }
    return count;
}

static bool exists(const ProcessTable *table, int pid)
{
    char path[PATH_MAX];
    g_snprintf(path, sizeof path, "%s/%d", table->proc, pid);
    return access(path, F_OK) == 0;
}

/* The kernel adds all its time to its parent's children's, and on up as the parents end. There it
 * must not count again. */
static void note_gone(const ProcessTable *table, Process *process)
{
    Process *heir = process;
    for (int i = 0; heir && i < MAX_ANCESTORS && (heir == process || !exists(table, heir->pid));
         i++)
        heir = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(heir->stat.parent));
    if (heir && !process->is_gone)
        heir->seen_children_ns +=
            process->stat.cpu_ns + process->stat.children_ns + process->seen_children_ns;
    process->is_gone = true;
}

static void note_gone_below(const ProcessTable *table, int pid)
{
    POINTERS_EACH (Process, child, table->all) {
        if (child->stat.parent != pid || child->is_gone || exists(table, child->pid))
            continue;
        note_gone(table, child);
        note_gone_below(table, child->pid);
    }
}

static void count_children(const ProcessTable *table, Process *parent, int64_t gain_ns)
{
    note_gone_below(table, parent->pid);
    parent->recent_children_ns = MAX(gain_ns - parent->seen_children_ns, 0);
    parent->seen_children_ns = 0;
}

static void update(ProcessTable *table, int pid, int64_t now_ns)
{
    Process *process = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
    clockid_t clock = process ? process->clock : 0;
    bool has_clock =
        process ? process->has_clock : table->is_live && clock_getcpuclockid(pid, &clock) == 0;
    int64_t cpu_ns = has_clock ? read_clock(clock) : -1;
    if (process && (process->seen == table->scans || cpu_ns == process->stat.cpu_ns)) {
        process->seen = table->scans;
        return;
    }
    ProcessStat stat;
    uint32_t uid;
    if (!read_process(table, pid, &stat, &uid))
        return;
    stat.cpu_ns = cpu_ns >= 0 ? cpu_ns : stat.cpu_ns;
    if (!process) {
        process = g_new0(Process, 1);
        g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), process);
    }
    /* A process that is new since the baseline, perhaps under an old pid, started from zero. */
    bool is_same = process->pid && process->stat.start_ticks == stat.start_ticks;
    ProcessStat before = is_same ? process->stat : table->scans == 1 ? stat : (ProcessStat){0};
    *process = (Process){pid,
                         uid,
                         stat,
                         MAX(stat.cpu_ns - before.cpu_ns, 0),
                         MAX(stat.major_faults - before.major_faults, 0),
                         MAX(stat.system_ns - before.system_ns, 0),
                         .seen_children_ns = is_same ? process->seen_children_ns : 0,
                         .is_pinned = is_same && process->is_pinned,
                         .has_clock = has_clock,
                         .clock = clock,
                         .seen = table->scans};
    process->active_ns = process->recent_cpu_ns ? now_ns : 0;
    if (stat.children_ns > before.children_ns)
        count_children(table, process, stat.children_ns - before.children_ns);
}

static void begin_scan(ProcessTable *table)
{
    table->scans++;
    table->spent_ns = 0;
    POINTERS_EACH (Process, process, table->watched)
        process->recent_cpu_ns = process->recent_children_ns = process->recent_major_faults =
            process->recent_system_ns = 0;
}

static bool is_worth_watching(const Process *process, int64_t now_ns)
{
    return (process->active_ns && now_ns - process->active_ns < watched_for_ns) ||
           process->is_pinned || process_is_held(process) || process->recent_major_faults ||
           process->recent_children_ns;
}

static gboolean is_gone(void *pid, void *value, void *data)
{
    ProcessTable *table = data;
    Process *process = value;
    if (process->seen == table->scans)
        g_ptr_array_add(table->all, process);
    if (process->seen == table->scans && is_worth_watching(process, table->listed_ns))
        g_ptr_array_add(table->watched, process);
    return process->seen != table->scans;
}

static int64_t own_cpu_ns(void)
{
    return process_cpu_ns(0);
}

static void list_all(ProcessTable *table)
{
    int64_t started_cpu_ns = own_cpu_ns();
    table->listed_ns = table->scanned_ns = clock_now_ns();
    table->unseen_ns = 0;
    DIR *listing = opendir(table->proc);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (g_ascii_isdigit(entry->d_name[0]))
            update(table, (int)strtol(entry->d_name, NULL, 10), table->listed_ns);
    if (listing)
        closedir(listing);
    POINTERS_EACH (Process, process, table->all)
        if (process->seen != table->scans)
            note_gone(table, process);
    g_ptr_array_set_size(table->all, 0);
    g_ptr_array_set_size(table->watched, 0);
    g_hash_table_foreach_remove(table->by_pid, is_gone, table);
    table->spent_ns = table->listing_cost_ns = own_cpu_ns() - started_cpu_ns;
}

void process_table_scan(ProcessTable *table)
{
    begin_scan(table);
    list_all(table);
}

/* Returns the CPU time that they had. */
static int64_t update_watched(ProcessTable *table, int64_t now_ns)
{
    int64_t sum_ns = 0;
    for (guint i = table->watched->len; i-- > 0;) {
        Process *process = table->watched->pdata[i];
        update(table, process->pid, now_ns);
        sum_ns += process->recent_cpu_ns + process->recent_children_ns;
        if (!is_worth_watching(process, now_ns))
            g_ptr_array_remove_index_fast(table->watched, i);
    }
    return sum_ns;
}

void process_table_scan_lightly(ProcessTable *table, int64_t busy_ns)
{
    int64_t now_ns = clock_now_ns(), cost_ns = table->listing_cost_ns;
    table->credit_ns = table->scans < 2
                           ? SAVED_LISTINGS * cost_ns
                           : MIN(table->credit_ns + (now_ns - table->scanned_ns) / URGENT_PARTS,
                                 SAVED_LISTINGS * cost_ns);
    table->scanned_ns = now_ns;
    begin_scan(table);
    /* The first listing, which read every process's files, says nothing of what others cost. */
    bool is_due = table->scans <= 2 ||
                  now_ns - table->listed_ns >= MIN(ROUTINE_PARTS * cost_ns, rarest_listing_ns);
    if (!is_due)
        table->unseen_ns = MAX(table->unseen_ns + busy_ns - update_watched(table, now_ns), 0);
    if (is_due || (table->unseen_ns > telling_unseen_ns && table->credit_ns >= cost_ns)) {
        list_all(table);
        table->credit_ns = MAX(table->credit_ns - table->listing_cost_ns, 0);
    }
}

void process_table_pin(ProcessTable *table, int pid)
{
    Process *process = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
    if (!process || process->is_pinned)
        return;
    process->is_pinned = true;
    if (!g_ptr_array_find(table->watched, process, NULL))
        g_ptr_array_add(table->watched, process);
}
