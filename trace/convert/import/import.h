/* Reads another tool's trace, whose format is told from its content. */
#pragma once

#include "trace/convert/import/builder.h"

typedef struct {
    const char *mapping; /* for SDDF: a file, or the name of one of pmon's; or NULL */
    double unit_s;       /* of Pajé's times */
} ImportOptions;

MUST_CHECK bool import_read(const char *path, const ImportOptions *options, Builder *builder,
                            GError **error);

/* Puts the processes on these hosts in equal blocks, by rank. */
void import_place(Builder *builder, char *const *hosts);
