/* The global definitions of an OTF2 archive. They may come twice, and in any order. */
#pragma once

#include "trace/convert/import/builder.h"
#include "trace/convert/otf2_common.h"

typedef enum {
    OF_STRINGS,
    OF_NODES,
    OF_PROCESSES,
    OF_LOCATIONS,
    OF_REGIONS,
    OF_GROUPS,
    OF_COMMUNICATORS,
    OF_MEMBERS,
    OF_METRICS,
    OF_ATTRIBUTES,
    OF_PARAMETERS,
    DEFINITION_KINDS
} DefinitionKind;

/* Each kind uses what it needs. */
typedef struct {
    uint64_t key;
    char *text; /* also a process's program, once an event has named it */
    uint32_t name, kind,
        parent; /* the last is also a location's process, and a communicator's group */
    /* A region's file, a node's class, an inter-communicator's second group, or the process that
     * drives an accelerator. */
    uint32_t other;
    uint32_t line, description;
    uint64_t events;
    int64_t exponent;
    GArray *members; /* uint64_t */
    bool is_global;  /* a group's: events name its members by their ranks in the world */
    bool has_task;   /* a process's */
    int32_t made;    /* what the builder calls it, plus one */
} Definition;

typedef struct {
    OrderedMap of[DEFINITION_KINDS];
    GArray *world;                              /* the location of each rank, or NULL */
    uint64_t ticks_per_s, first_tick, epoch_ns; /* the last is that tick's, or undefined */
} Definitions;

MUST_CHECK bool definitions_read(OTF2_Reader *reader, Definitions *definitions);
void definitions_clear(Definitions *definitions);

/* Or NULL. */
static inline Definition *definition_of(const Definitions *definitions, DefinitionKind kind,
                                        uint64_t id)
{
    return ordered_map_find(&definitions->of[kind], id);
}

/* "" if there is none. */
const char *definitions_text(const Definitions *definitions, uint32_t string);
const char *definitions_name(const Definitions *definitions, DefinitionKind kind, uint64_t id);
