/* What `loadmon top` shows: each host's latest load, sorted and set as lines of text. */
#pragma once

#include "common/units.h"
#include "loadmon/fleet.h"

typedef struct {
    const char *name; /* for --sort; its first letter sorts by it on the screen */
    const char *title;
    int width;
    bool is_optional;                     /* it is shown only if some host has it */
    double (*value)(const json_t *rates); /* NULL for the host's name */
    ShortText (*format)(double value);
} Column;

/* Ends with a NULL name. */
extern const Column dashboard_columns[];

typedef struct {
    const char *name;
    Call call;
    bool is_asking;
    int64_t asked_ns;
    json_t *latest; /* the last reply; NULL before the first, and while the host is down */
    char *failure;  /* while it is down */
} DashboardHost;

typedef struct {
    const Fleet *fleet;
    DashboardHost *hosts;
    GPtrArray *order; /* DashboardHost */
    const Column *sorted_by;
    bool is_reversed;
} Dashboard;

Dashboard *dashboard_new(const Fleet *fleet, const Column *sorted_by);
void dashboard_free(Dashboard *dashboard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dashboard, dashboard_free)

/* Takes in what has come, and asks those again that are due. It never waits, so a dead host delays
 * no other. Returns how many hosts have not been heard of at all. */
guint dashboard_refresh(Dashboard *dashboard, int64_t interval_ns);

bool dashboard_shows(const Dashboard *dashboard, const Column *column);
void dashboard_sort(Dashboard *dashboard);

char *dashboard_summary(const Dashboard *dashboard);

/* A host's line for a screen of this width, or the heading for NULL. */
char *dashboard_line(const Dashboard *dashboard, const DashboardHost *host, int width);
