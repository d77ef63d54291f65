/* Writes the chosen part of a run in another tool's format. */
#pragma once

#include "common/ordered_map.h"
#include "trace/convert/losses.h"
#include "trace/convert/vocabulary.h"
#include "trace/run/events.h"
#include "trace/run/filter.h"

#include <stdio.h>

typedef struct {
    const Trace *trace;
    const Filter *filter;
    int *ranks; /* of each task's process, from 0 with no gaps */
    int rank_count;
    OrderedMap processes;
    bool *has_host;
    int64_t epoch_ns; /* the wall clock at time 0; or 0 if unknown */
    json_t *losses;
    bool lacks_sizes;
    /* Receives that an earlier call began: the first of each event and the next of each, plus one.
     */
    SideTable first_posted, next_posted;
    HostLoad unknown_load;
} Export;

Export *export_new(const Trace *trace, const Filter *filter);
void export_free(Export *export);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Export, export_free)

/* The first task of the process that `task` knows by this id, or NOBODY. */
int export_peer(const Export *export, int task, int32_t id);

/* Of a message or a collective, for a format that must have a number: -1 if it is unknown. */
static inline int64_t export_size(const Export *export, uint64_t bytes)
{
    return export->lacks_sizes ? -1 : (int64_t)MIN(bytes, INT64_MAX);
}

/* "task 3 cg" */
char *export_task_name(const Export *export, int task);

/* Each region's name, site's source and host's name, as one format writes them. */
typedef struct {
    GStrv regions, sources, hosts;
} ExportNames;

/* `escape` is given NULL for a site with no source. */
ExportNames export_names(const Trace *trace, char *(*escape)(const char *text));
void export_names_clear(ExportNames *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExportNames, export_names_clear)

typedef void TextWriter(Export *export, FILE *file);
TextWriter export_paje, export_sddf, export_perfetto, export_perfetto_json, export_csv_events,
    export_csv_messages, export_csv_load;

/* `path` is a directory to create, or an anchor file that ends in ".otf2". */
MUST_CHECK bool export_otf2(Export *export, const char *path, GError **error);

/* For printf: a time that is not negative, in seconds and exactly. */
#define SECONDS "%" G_GINT64_FORMAT ".%09d"
#define SECONDS_OF(ns) (ns) / NS_PER_S, (int)((ns) % NS_PER_S)
