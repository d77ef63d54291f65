/* The load on each link of a map, and who causes it: the pmon-link-load document. */
#pragma once

#include "netprobe/paths.h"
#include "netprobe/watch_plan.h"

enum { TOP_TALKERS = 5 };

/* The name of the file in which a run keeps one such document on each line. */
#define LINK_LOAD_FILE "link-load.jsonl"

typedef struct {
    char *from, *to; /* hosts' ids, or addresses */
    int way;
    double bps;
} Talker;

/* Way 0 is from the link's `a` to its `b`. */
typedef struct {
    double bps[2];              /* NaN is unknown */
    double unattributed_bps[2]; /* of that, what only delay probes have seen */
    GArray *talkers;            /* the busiest first */
    LinkHealth health;          /* as its watcher last saw it */
} LinkUse;

typedef struct {
    const Topology *topology;
    LinkUse *links;
    double seconds;
    GPtrArray *unmeasured; /* the hosts that told nothing */
} LinkLoad;

/* With no load on any link. */
LinkLoad *link_load_new(const Topology *topology, double seconds);
void link_load_free(LinkLoad *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkLoad, link_load_free)

void link_load_add(LinkLoad *load, int link, int way, const char *from, const char *to, double bps);

/* Of its capacity, in its busier direction; NaN is unknown. */
double link_load_share(const LinkLoad *load, int link);

/* `is_listed` has a flag for each link, or is NULL for all. The load of the others is unknown. */
json_t *link_load_to_json(const LinkLoad *load, const bool *is_listed);

/* Reads one document, or the mean of a run's. */
LinkLoad *link_load_read(const char *path, const Topology *topology, GError **error);

/* The mean of a list of documents, which `path` names in errors; or with NULL, of its lines. */
LinkLoad *link_load_mean(const json_t *documents, const char *path, const Topology *topology,
                         GError **error);

/* Passes on each document of a run's file, until `read` fails. */
typedef bool LinkLoadReader(void *data, const json_t *document, GError **error);
MUST_CHECK bool link_load_each(const char *path, LinkLoadReader *read, void *data, GError **error);
