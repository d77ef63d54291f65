/* What a run's host has been doing in the last second, for those who watch the run. */
#pragma once

#include "common/json.h"
#include "trace/format/records.h"

enum { LATELY_OUTSIDERS = 32 };

typedef struct {
    int64_t span_ns;
    double weighted[LOAD_COUNT];
    ProcessRecord outsiders[LATELY_OUTSIDERS];
    int outsider_count;
} LatelySums;

/* All zeros is an empty one. */
typedef struct {
    LatelySums earlier, current;
} Lately;

/* The sample's outsiders follow it. */
void lately_add_load(Lately *lately, const HostLoad *load);
void lately_add_outsider(Lately *lately, const ProcessRecord *process);

json_t *lately_to_json(const Lately *lately);
