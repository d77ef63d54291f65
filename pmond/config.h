/* pmond's settings, from its file and its command line. etc/pmond.conf describes each. */
#pragma once

#include "common/address.h"
#include "loadmon/sampler.h"

#include <sys/socket.h>

typedef struct {
    char *name, *key_path, *state_directory;
    char *user;      /* or NULL */
    char *rrdcached; /* or NULL */
    char *root, *cgroup;
    char *spool_directory;            /* or NULL */
    double spool_cap_bytes;           /* or 0 */
    gid_t probe_group, process_group; /* or -1 */
    Address listen;
    Address metrics; /* port 0 if off */
    GArray *peers;   /* Subnet; empty allows all */
    double interval_s, batch_s;
    Scope scope;
    bool has_own_name, allow_learning, capture, path_probes;
} Config;

/* A setting from the command line, which outranks the file. */
typedef struct {
    const char *key, *option;
    char *value; /* NULL if not given */
} Override;

/* With `path` NULL, reads the system's file if there is one. `overrides` ends with a NULL key. */
Config *config_load(const char *path, const Override *overrides, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Checks the command line's values alone. */
MUST_CHECK bool config_check_overrides(const Override *overrides, GError **error);

/* Unless the settings give a name. A host may get its own after pmond has started. */
void config_follow_hostname(Config *config);

bool config_allows_peer(const Config *config, const Address *address);

/* Whether the user at the other end of a local connection may know all processes. */
bool config_shows_all(const Config *config, int connection, const struct ucred *user);
