/* A tally as a pmon-tally document, and that document's tables as text or CSV. */
#pragma once

#include "analysis/tally/tally.h"

/* The tables of pairs and links may be very long. They are left empty unless `with_pairs`. */
json_t *tally_to_json(const Tally *tally, bool with_pairs);

/* The names that --by takes, separated by commas. */
char *tally_table_names(void);
bool tally_has_table(const char *name);
bool tally_table_needs_pairs(const char *name);

void tally_print_table(const json_t *document, const char *name, bool as_csv);

/* The chief tables, cut short, and the efficiencies. */
void tally_print_summary(const json_t *document, const Trace *trace);

/* The parts of tally_to_json. Each adds members to the document. */
void report_calls(const Tally *tally, json_t *document);
void report_messages(const Tally *tally, bool with_pairs, json_t *document);
void report_inside(const Tally *tally, json_t *document);
void report_node(const Tally *tally, json_t *document);
void report_waits(const Tally *tally, json_t *document);

/* Of messages. */
static inline json_t *report_bytes(const Tally *tally, uint64_t bytes)
{
    return tally->lacks_sizes ? json_null() : json_integer((json_int_t)bytes);
}

/* Whether the counters speak for nearly all of that time. */
static inline bool report_is_read(int64_t unread_ns, int64_t all_ns)
{
    return (double)unread_ns <= MOST_UNRECORDED_SHARE * (double)all_ns;
}

/* Each is null for the site NOBODY. */
static inline json_t *report_call(const Trace *trace, int32_t site)
{
    return json_text(site == NOBODY ? NULL : trace_site_region(trace, site)->name);
}

static inline json_t *report_source(const Trace *trace, int32_t site)
{
    return json_text(site == NOBODY ? NULL : trace_site(trace, site)->source);
}
