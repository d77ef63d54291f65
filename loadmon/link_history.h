/* The delay and loss of the map's links over a time, from the hosts that watch them. */
#pragma once

#include "common/client.h"

/* An object with {from_s, step_s, delay, loss} for each link that answered, by its id; `loss` is in
 * percent. With `wanted`, an object, only for the ids that are its keys. */
json_t *link_history_read(Client *client, const json_t *map, const json_t *wanted, int64_t from_s,
                          int64_t to_s);
