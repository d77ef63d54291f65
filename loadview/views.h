/* The list of views. */
#pragma once

#include "loadview/charts/charts.h"

typedef struct {
    const char *name;
    const char *bookmark; /* of its page in the report, or NULL */
    bool has_timeline, has_cluster;
    Chart *chart; /* if it has neither */
    ChartCheck *check;
} View;

/* Ends with a NULL name. The first is the default. */
extern const View views[];

/* Or NULL and an error. */
const View *view_named(const char *name, GError **error);

char *view_names(void);
