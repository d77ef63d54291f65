/* What each link of the map carried over time, and when that is unknown. */
#pragma once

#include "loadview/panels/row_layout.h"

typedef struct {
    const Selection *selection;
    Window window;
    float *traffic;     /* by link, source and column, in bits a nanosecond */
    float *gaps;        /* by column: above 0 while some task's messages were not recorded */
    bool *is_on_path;   /* by link: between two of the job's hosts */
    double busiest_bps; /* stands in for a capacity that is unknown */
} LinkLoads;

/* With many links, there may be fewer columns than the window has. */
LinkLoads *link_loads_new(const Selection *selection, Window window);
void link_loads_free(LinkLoads *loads);

/* A link over a short while. */
typedef struct {
    double bps[TRAFFIC_SOURCES], total_bps;
    bool lacks_job;  /* the job may have sent more */
    bool is_watched; /* a run looks only at the mapped links between its hosts */
    bool is_blamed;  /* so it may not have the capacity that the map gives */
} LinkReading;

LinkReading link_loads_read(const LinkLoads *loads, int link, int64_t time_ns, int64_t while_ns);

/* "40%", "idle", "unknown" and so on. With `has_message`, one is drawn on its way across. */
ShortText link_loads_words(const LinkLoads *loads, int link, LinkReading reading, bool has_message);
