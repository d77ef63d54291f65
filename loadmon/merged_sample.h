/* Successive samples of a host for a run, merged into one that spans them all. A sample is a load
 * record, and the records of processes, sockets, probes, ports and interfaces that follow it. */
#pragma once

#include "common/base.h"
#include "trace/format/records.h"

#define RECORDS_EACH(head, records)                                                                \
    for (const RecordHead *head = (const void *)(records)->data;                                   \
         (const uint8_t *)head < (records)->data + (records)->len; head += head->words)

/* All zeros is an empty one. */
typedef struct {
    int64_t end_ns, span_ns;
    double sums[LOAD_COUNT], known_ns[LOAD_COUNT];
    uint64_t stopped; /* a sum of the pids of the job's tasks that are stopped */
    GArray *processes, *sockets, *probes, *ports;
    GHashTable *places; /* of the first */
    GByteArray *interfaces;
} MergedSample;

/* Is given a whole sample, and its time. */
typedef void SampleWriter(void *data, GByteArray *records, int64_t time_ns);

/* Writes what it has whenever that spans `step_ns`, and when a task is stopped or goes on, since a
 * state is only that of a moment. */
void merged_sample_add(MergedSample *merged, GByteArray *records, int64_t time_ns, int64_t step_ns,
                       SampleWriter *write, void *data);
void merged_sample_flush(MergedSample *merged, SampleWriter *write, void *data);
