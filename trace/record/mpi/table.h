/* A map from words to pointers. The tracer may use nothing but libc, which has none that deletes.
 */
#pragma once

#include "trace/record/mpi/abi.h"

typedef struct {
    struct Slot {
        Word key;
        void *value; /* NULL in an empty one */
    } * slots;
    size_t size, used;
} Table;

/* Each returns the value that the key had, or NULL. Out of memory, table_put returns `value`. */
void *table_get(const Table *table, Word key);
void *table_put(Table *table, Word key, void *value);
void *table_take(Table *table, Word key);
