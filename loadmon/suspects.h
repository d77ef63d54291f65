/* Ranks what cost jobs the most, from all hosts' records. */
#pragma once

#include "common/json.h"

/* `harms` has each host's answer to jobs.harm, by its name; `links` lists those that lost packets,
 * as {link, hosts, loss, from_s, to_s, goes_on}. Returns the `suspects` of a pmon-suspects. */
json_t *suspects_rank(const json_t *harms, const json_t *links);
