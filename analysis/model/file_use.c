#include "analysis/model/file_use.h"

#include "common/ordered_map.h"
#include "trace/run/events.h"

#include <string.h>

typedef struct {
    uint64_t site;
    double calls, time_ns, bytes;
} SiteUse;

static FileUseKind kind_of(const char *call)
{
    return strstr(call, "read") || strstr(call, "gets") ? USE_READ
           : strstr(call, "write") || strstr(call, "puts") || strstr(call, "print") ||
                   strstr(call, "flush")
               ? USE_WRITE
           : strstr(call, "sync") ? USE_SYNC
                                  : USE_METADATA;
}

static OrderedMap sum_sites(const Trace *trace, const Task *task, const Filter *filter)
{
    OrderedMap sites = ORDERED_MAP_OF(SiteUse);
    for (guint i = 1; i < task->events->len; i++) {
        const Event *event = task_event(task, i);
        if (event->activity != ACTIVITY_FILE ||
            (filter && !filter_has_time(filter, event->time_ns)))
            continue;
        Amount amount = event->has_amount
                            ? *ARRAY_AT(Amount, task->amounts, LIST_FIND(Amount, task->amounts, i))
                            : (Amount){.calls = event->step == STEP_LEAVE};
        SiteUse *use = ordered_map_at(&sites, (uint64_t)event_site(event));
        use->time_ns += (double)(event->time_ns - event[-1].time_ns);
        use->calls += amount.calls;
        use->bytes += (double)amount.bytes;
    }
    ARRAY_EACH (const CountedCalls, total, task->totals) {
        if (trace_site_region(trace, total->site)->activity != ACTIVITY_FILE ||
            (filter && !filter_has_all_time(filter, trace)))
            continue;
        SiteUse *use = ordered_map_at(&sites, (uint64_t)total->site);
        use->time_ns += (double)total->exclusive_ns;
        use->calls += (double)total->calls;
        use->bytes += (double)total->bytes;
    }
    return sites;
}

FileUse *file_uses_of(const Trace *trace, const Filter *filter)
{
    guint count = trace->files->len + 1;
    FileUse *uses = g_new0(FileUse, count);
    g_autofree double *by_site = g_new0(double, trace->sites->len + 1), *own = g_new(double, count);
    bool has_any = false;
    ARRAY_EACH (const TraceRegion, region, trace->regions)
        has_any |= region->activity == ACTIVITY_FILE;
    for (int task = 0; has_any && task < trace_task_count(trace); task++) {
        if (filter && !filter->has_task[task])
            continue;
        g_auto(OrderedMap) sites = sum_sites(trace, trace_task(trace, task), filter);
        memset(own, 0, count * sizeof *own);
        ARRAY_EACH (const SiteUse, part, sites.rows) {
            int32_t site = (int32_t)part->site;
            int file = trace_site(trace, site)->data_file;
            FileUse *use = &uses[file];
            FileUseKind kind = kind_of(trace_site_region(trace, site)->name);
            use->calls[kind] += part->calls;
            use->time_ns[kind] += part->time_ns;
            use->bytes[kind == USE_READ ? USE_READ : USE_WRITE] += part->bytes; /* fclose writes */
            use->tasks += own[file] == 0;
            by_site[site] += part->time_ns;
            use->site = use->all_ns == 0 || by_site[site] > by_site[use->site] ? site : use->site;
            use->all_ns += part->time_ns;
            own[file] += MAX(part->time_ns, 1);
            use->busiest = own[file] > use->most_ns ? task : use->busiest;
            use->most_ns = MAX(use->most_ns, own[file]);
        }
    }
    return uses;
}

/* The numbers are statfs's, from linux/magic.h or from each system's own headers. */
static const struct FileSystem {
    const char *name;
    uint32_t number;
    bool is_remote;
} systems[] = {
    {"ext4", 0xef53, false},          {"XFS", 0x58465342, false},      {"Btrfs", 0x9123683e, false},
    {"ZFS", 0x2fc12fc1, false},       {"F2FS", 0xf2f52010, false},     {"tmpfs", 0x01021994, false},
    {"overlayfs", 0x794c7630, false}, {"SquashFS", 0x73717368, false}, {"NFS", 0x6969, true},
    {"Lustre", 0x0bd00bd0, true},     {"GPFS", 0x47504653, true},      {"BeeGFS", 0x19830326, true},
    {"CephFS", 0x00c36400, true},     {"PanFS", 0xaad7aaea, true},     {"SMB", 0xfe534d42, true},
    {"CIFS", 0xff534d42, true},       {"FUSE", 0x65735546, true},      {NULL, 0, false}};

static const struct FileSystem *system_of(uint32_t number)
{
    const struct FileSystem *system = systems;
    while (system->name && system->number != number)
        system++;
    return system;
}

const char *file_system_name(uint32_t system)
{
    return system_of(system)->name;
}

bool file_system_is_remote(uint32_t system)
{
    return system_of(system)->is_remote;
}
