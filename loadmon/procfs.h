/* Parsers for the text of /proc. What the text lacks stays unknown in the sample. */
#pragma once

#include "loadmon/sample.h"

void procfs_parse_stat(const char *text, Sample *sample);
void procfs_parse_loadavg(const char *text, Sample *sample);
void procfs_parse_meminfo(const char *text, Sample *sample);
void procfs_parse_vmstat(const char *text, Sample *sample);
void procfs_parse_diskstats(const char *text, Sample *sample);
void procfs_parse_net_dev(const char *text, Sample *sample);
void procfs_parse_snmp(const char *text, Sample *sample);

/* The total in seconds on the "some" or "full" line of a pressure file. */
double procfs_pressure(const char *text, const char *line);

/* The whole number that begins the text, or that follows `key` at the start of a line; else NaN. */
double procfs_number(const char *text);
double procfs_keyed(const char *text, const char *key);

/* The number under `name` in a pair of lines that begin with `key`, as in /proc/net/netstat. */
double procfs_column(const char *text, const char *key, const char *name);

typedef struct {
    char name[16], state;
    int parent, threads, last_cpu;
    int64_t cpu_ns, major_faults, resident_bytes, start_ticks;
    int64_t system_ns;   /* of its CPU time */
    int64_t children_ns; /* of those that it has waited for */
} ProcessStat;

MUST_CHECK bool procfs_parse_process(const char *text, ProcessStat *process);
