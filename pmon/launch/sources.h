/* Finds the source lines of a run's call sites, through libdw, while the programs are still there.
 */
#pragma once

#include "trace/run/run.h"

typedef struct Sources Sources;

Sources *sources_new(Run *run);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* Adds the site to the run's, if anything is known of it. */
void sources_resolve(Sources *sources, const SiteRecord *site);

/* Likewise for where a block was allocated, or for a program's globals. */
void sources_resolve_block(Sources *sources, const BlockRecord *block);

/* Puts the text of the sites' files into the run. */
MUST_CHECK bool sources_save(const Sources *sources, GError **error);
