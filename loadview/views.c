#include "loadview/views.h"

const View views[] = {
    {"combined", NULL, .has_timeline = true, .has_cluster = true},
    {"cluster", "Map", .has_cluster = true},
    {"timeline", "Timeline", .has_timeline = true},
    {"overview", "Overview", .chart = overview_draw},
    {"surface", "Load", .chart = surface_draw, .check = surface_check},
    {"cores", "Cores", .chart = cores_draw},
    {"profile", "Profile", .chart = profile_draw},
    {"matrix", "Messages", .chart = matrix_draw, .check = matrix_check},
    {"histogram", "Durations", .chart = histogram_draw, .check = histogram_check},
    {"scatter", NULL, .chart = scatter_draw, .check = scatter_check},
    {"source", "Source", .chart = source_draw},
    {"counters", NULL, .chart = counters_draw, .check = counters_check},
    {"memory", NULL, .chart = addresses_draw},
    {.name = NULL},
};

const View *view_named(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(views)];
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        names[i] = views[i].name;
    int index = choose_among("--view", name, names, error);
    return index == NOBODY ? NULL : &views[index];
}

char *view_names(void)
{
    GString *names = g_string_new(views->name);
    for (const View *view = views + 1; view->name; view++)
        g_string_append_printf(names, "%s%s", view[1].name ? ", " : " or ", view->name);
    return g_string_free(names, FALSE);
}
