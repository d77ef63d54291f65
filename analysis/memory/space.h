/* What lies where in one process, as of the records that were read so far. */
#pragma once

#include "analysis/memory/memory.h"
#include "trace/run/stream_reader.h"

typedef struct {
    uint64_t start, end;
    int object;
} Plot;

typedef struct {
    const Run *run;
    MemoryUse *use;
    GHashTable *names; /* to the object's index plus one */
    json_t *sources;
    GTree *plots;
    char *program;
} Space;

Space space_new(const Run *run, MemoryUse *use);
void space_clear(Space *space);

/* For the next process. */
void space_empty(Space *space);

void space_add_block(Space *space, const BlockRecord *block);

/* For an address that lies in nothing, the unnamed object with a size of 0. */
Plot space_find(Space *space, uint64_t address);

/* The first that ends after an address, or NULL. */
const Plot *space_next(const Space *space, uint64_t address);
