/* A sample in Prometheus's text exposition format. */
#pragma once

#include "loadmon/sample.h"

/* Unknown values are left out. `peaks` is kept from scrape to scrape: a table with string keys
 * that frees its keys and values. */
void prometheus_append_sample(GString *out, const Sample *sample, GHashTable *peaks);
