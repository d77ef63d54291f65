/* The hosts that a command asks, through the local pmond. */
#pragma once

#include "common/client.h"
#include "common/hostlist.h"
#include "loadmon/sample.h"

typedef struct {
    Client *client;
    GStrv names;
    GStrv addresses; /* NULL if it is only this host */
    guint count;
} Fleet;

/* The local pmond's last map, as a pmon-topology document; or NULL. */
json_t *fleet_map(Client *client);

/* With no hosts chosen it is this host, or with `defaults_to_map` those of pmond's last map. */
Fleet *fleet_open(HostOptions *chosen, bool defaults_to_map, GError **error);
void fleet_free(Fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

/* If no hosts were chosen, makes it the host that watches this link of pmond's last map. The
 * link's ends may come in either order: `link` is given its id. */
void fleet_go_to_watcher(Fleet *fleet, char link[PART_NAME_BYTES]);

/* Takes the request. */
Call fleet_call(const Fleet *fleet, guint host, json_t *request);

/* Says what went wrong, once for all hosts that fared alike. `failures` has a sentence or NULL for
 * each host. Returns whether any host answered. */
bool fleet_report(const Fleet *fleet, const char *const *failures);

/* Asks every host, and says what went wrong. Returns the replies by host, and appends the names of
 * the others to `silent`. */
json_t *fleet_ask_all(const Fleet *fleet, const json_t *request, json_t *silent);

/* The user of a process in a reply. */
char *process_user(const json_t *process);
