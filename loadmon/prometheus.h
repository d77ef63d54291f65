/* A sample in Prometheus's text exposition format. */
#pragma once

#include "loadmon/sample.h"

/* Unknown values are left out. */
void prometheus_append_sample(GString *out, const Sample *sample);
