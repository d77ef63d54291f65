/* Who made the host busy: a file of fixed size in which the newest entries replace the oldest. */
#pragma once

#include "loadmon/processes.h"

typedef struct {
    uint64_t serial;
    int64_t time_s; /* the end of the span */
    int64_t resident_bytes;
    float span_s, cpu_s, major_faults;
    int32_t pid;
    uint32_t uid;
    uint32_t count; /* of its processes at one time, of which `pid` is the busiest; 0 is one too */
    char name[16];
} BusyEntry;

typedef struct BusyLog BusyLog;

/* Trouble with the file is logged once, and is not fatal. */
BusyLog *busy_log_open(const char *path);
void busy_log_close(BusyLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BusyLog, busy_log_close)

/* Whether these rates are worth a look at the processes. */
bool host_is_under_pressure(const Sample *rates);

/* What each program of each user did over some scans. */
typedef struct {
    GHashTable *programs;
    double span_s, unseen_s;
    unsigned scans;
} BusyTally;

BusyTally *busy_tally_new(void);
void busy_tally_free(BusyTally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BusyTally, busy_tally_free)

/* Adds the table's last scan. A blind sampler gives all the host's busy time, so that what the
 * table lacks is listed as one; else 0. */
void busy_tally_add(BusyTally *tally, const ProcessTable *table, double span_s,
                    double unseen_busy_s);

/* The first few by CPU, by memory and by faults. The tally then begins anew. */
GArray *busy_tally_take(BusyTally *tally, int64_t time_s);

void busy_log_append(BusyLog *log, const GArray *entries);

/* One entry for each program and user between the times, with its CPU time, faults and span summed
 * and its greatest resident size, in descending order of CPU time. */
GArray *busy_log_read(const BusyLog *log, int64_t from_s, int64_t to_s);

/* The same, with other users' processes as one that has no name. */
GArray *busy_entries_mask(const GArray *entries, uid_t user);
