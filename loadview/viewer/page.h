/* The interactive viewer as one HTML file, with its scripts and its data inside. */
#pragma once

#include "loadview/query/selection.h"

enum { PAGE_USUAL_BYTES = 5 << 20, PAGE_MOST_BYTES = 100 << 20 };

/* A page whose data is empty asks its server for that. */
GString *page_with(const char *data);

/* With little detail, since the server is asked for more. */
char *page_data_for_server(const Selection *selection);

/* With as much detail as `max_bytes` can hold. */
MUST_CHECK bool page_write_file(const Selection *selection, size_t max_bytes, const char *path,
                                GError **error);
