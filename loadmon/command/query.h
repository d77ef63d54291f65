/* Asks all hosts for their history at once. */
#pragma once

#include "loadmon/command/series.h"
#include "loadmon/command/span.h"
#include "loadmon/fleet.h"

typedef struct {
    const Fleet *fleet;
    const GArray *series;
    Span span;
    GArray *calls;  /* by host, then by series */
    GQueue waiting; /* hosts that query_next_host has not given yet */
    const char **failures;
    bool *is_fully_asked;
    int64_t started_ns;
} Query;

/* If no host was named and a link's series is wanted, asks that link's watcher, and by its name for
 * it. */
void series_go_to_watcher(GArray *series, Fleet *fleet);

/* With `wants_maximum`, each point is the greatest second in it, and not the mean. */
Query *query_start(const Fleet *fleet, const GArray *series, const Span *span, bool wants_maximum);
void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)

/* Waits for a host that has answered, or returns -1 when there is none left. Hosts come in their
 * order, except that one that stays silent is passed over, so that it delays no other. */
int query_next_host(Query *query);

/* Waits for all, and says what failed. Returns whether any host answered. */
bool query_finish(Query *query);

/* NaN if it is unknown. */
double query_value(const Query *query, guint host, guint series, size_t point);
