/* Copies a stream's records into a run. A host's samples are merged as far as the run's length and
 * its threads' own detail call for, so they take a bounded space. */
#pragma once

#include "pmon/launch/sources.h"

/* What the threads of one host have recorded, on its clock. */
typedef struct {
    int64_t kept_from_ns;    /* 0 unless --last trimmed them all */
    int64_t limited_from_ns; /* when the first began to only count, for lack of room */
    int64_t last_ns;
} Coverage;

#define NO_COVERAGE ((Coverage){INT64_MAX, INT64_MAX, 0})

void stream_copy_thread(StreamReader *reader, StreamWriter *writer, Sources *sources,
                        Coverage *coverage);

/* After its threads. Notes the users that it names in the run. */
void stream_copy_host(StreamReader *reader, StreamWriter *writer, Run *run,
                      const Coverage *coverage);
