/* The links between a job's hosts, and the fewest hosts whose packets show the load on those. */
#pragma once

#include "netprobe/link_load.h"

typedef struct {
    bool *is_used;    /* for each link */
    bool *is_witness; /* for each node */
    int witness_count;
} JobLinks;

/* For each link, whether it lies between any of the hosts, which are an array of nodes. */
bool *job_links_between(const Topology *topology, const GArray *hosts);

JobLinks job_links_find(const Topology *topology, const GArray *hosts);
void job_links_clear(JobLinks *links);

/* A document with those links only, and no address from outside the map. */
json_t *job_links_to_json(const JobLinks *links, const LinkLoad *load);
