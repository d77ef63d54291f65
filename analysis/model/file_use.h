/* What a job did with each of its files. */
#pragma once

#include "trace/run/filter.h"

typedef enum { USE_READ, USE_WRITE, USE_SYNC, USE_METADATA, USE_KINDS } FileUseKind;

typedef struct {
    double calls[USE_KINDS], time_ns[USE_KINDS], bytes[USE_KINDS];
    double all_ns;
    double most_ns; /* of one task */
    int busiest;    /* that task */
    int tasks;
    int32_t site; /* that took longest */
} FileUse;

/* One for each of the trace's files, after one for calls whose file is unknown. `filter` may be
 * NULL. */
FileUse *file_uses_of(const Trace *trace, const Filter *filter);

/* "ext4", "NFS" and so on; NULL if it is unknown. */
const char *file_system_name(uint32_t system);
bool file_system_is_remote(uint32_t system);
