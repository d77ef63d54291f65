/* The measures that a question about history asks for. */
#pragma once

#include "loadmon/metrics.h"
#include "loadmon/sample.h"

typedef struct {
    SubjectId subject;
    char part[PART_NAME_BYTES];
    const Field *field;
} Series;

/* Each argument is a list such as "cpu,memory.used,interface.rx:eth0". A subject alone is all its
 * fields. With no arguments it gives the main ones, of which cpu.busy is the first. */
GArray *series_parse(char *const *arguments, GError **error);

/* "cpu.busy", and with the unit, for a column: "cpu_busy_percent". */
char *series_name(const Series *series);
char *series_key(const Series *series);
