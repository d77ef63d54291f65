/* What pmond does with its rights at the start, and how it gives them up. */
#pragma once

#include "pmond/config.h"

/* Makes a directory that the daemon's user owns, and locks it against a second pmond for as long
 * as the returned descriptor is open. Returns -1 on failure. */
int directory_claim(const char *path, const Config *config, GError **error);

/* Changes to the configured user, if any, and keeps only the capabilities that are needed. */
MUST_CHECK bool privileges_drop(const Config *config, GError **error);
