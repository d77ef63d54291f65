/* The optional detour of history through rrdcached. While that fails, files are written directly.
 */
#pragma once

#include "common/base.h"

typedef struct {
    char *address; /* NULL if there is none */
    int64_t retry_ns;
} Rrdcached;

/* Returns false if the caller must write the rows itself. */
MUST_CHECK bool rrdcached_update(Rrdcached *daemon, const char *path, const GPtrArray *rows);

/* Has it write what it holds of a file, before that is read. */
void rrdcached_flush(Rrdcached *daemon, const char *path);
