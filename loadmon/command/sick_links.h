/* The links that lost packets over a period. */
#pragma once

#include "common/client.h"

/* A list of {link, hosts, loss, from_s, to_s, goes_on}, worst first. `hosts` are at its ends. */
json_t *sick_links_find(Client *client, int64_t from_s, int64_t to_s);
