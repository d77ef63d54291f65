/* Where links and findings go when hosts are moved in time. */
#pragma once

#include "loadview/query/selection.h"

/* A host's own link moves with it. Any other moves only if all hosts move alike. */
int64_t link_shift_ns(const Selection *selection, int link);

/* That of its host or its link. */
int64_t finding_shift_ns(const Selection *selection, const IndexFinding *finding);

/* Whether a finding on this host, or else this link, is under way at a time of the picture. */
bool has_trouble_at(const Selection *selection, int host, int link, int64_t time_ns);
