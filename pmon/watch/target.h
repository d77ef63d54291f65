/* Finds the run that a user means: by its directory, or else by asking the daemons. */
#pragma once

#include "common/client.h"
#include "trace/run/run.h"

#include <sys/types.h>

typedef struct {
    char *name, *id;
    char *path; /* NULL if this host cannot see its directory */
    char *home_addresses;
    uid_t owner;
} Target;

/* `name` may be NULL, for the user's only job on this host. Fails for another user's job. */
Target *target_find(const char *name, GError **error);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

json_t *target_request(const Target *target, const char *operation);
