/* The events of one location of an OTF2 archive. */
#pragma once

#include "trace/convert/import/otf2_definitions.h"

typedef struct {
    Builder *builder;
    const Definitions *definitions;
    uint32_t attributes[ATTRIBUTE_COUNT]; /* their ids in this archive */
    int32_t rank;
    const char *name;      /* of its task, unless an event gives the program's */
    const char *program;   /* that an event gave, or NULL */
    const char *stream;    /* its name, if it is an accelerator's; or NULL */
    Track *host, *task;    /* either may be NULL: the task, until it has an event */
    OrderedMap *sequences; /* of collectives, by process and communicator */
    GHashTable *requests;  /* an id to the SpoolEvent that began it */
    int64_t last_posted_ns;
    uint64_t understood; /* how many events */
    const char *fault;   /* why it stopped, or NULL */
} Location;

/* Their user data is a Location. */
OTF2_EvtReaderCallbacks *otf2_event_callbacks(void);
