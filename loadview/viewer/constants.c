#include "loadview/viewer/constants.h"

#include "loadview/panels/states.h"
#include "loadview/panels/strips.h"
#include "loadview/query/longest.h"
#include "loadview/viewer/slice.h"

#define NAMED(constant) .name = #constant, .value = (constant)

typedef struct {
    const char *name;
    int value;
} Constant;

static const Constant numbers[] = {
    {NAMED(INTERVAL_EXACT)},     {NAMED(INTERVAL_BINNED)},    {NAMED(INTERVAL_GROUPED)},
    {NAMED(INTERVAL_COLUMNS)},   {NAMED(STATE_COMPUTING)},    {NAMED(GAUGE_CPU)},
    {NAMED(GAUGE_MEMORY)},       {NAMED(GAUGE_PAGING)},       {NAMED(GAUGE_NETWORK)},
    {NAMED(GAUGE_JOB_CPU)},      {NAMED(GAUGE_CULPRIT_CPU)},  {NAMED(TRAFFIC_JOB)},
    {NAMED(TRAFFIC_FOREIGN)},    {NAMED(TRAFFIC_SOURCES)},    {NAMED(METER_HARDWARE)},
    {NAMED(LEAST_WINDOW_NS)},    {NAMED(SLICE_MOST_COLUMNS)}, {NAMED(CONTEXT_LINES)},
    {NAMED(LONGEST_MOST_CALLS)}, {NAMED(SENT_BYTES)}};

static const Constant colours[] = {
    {"paper", COLOUR_PAPER},       {"ink", COLOUR_INK},       {"quiet", COLOUR_QUIET_INK},
    {"rule", COLOUR_RULE},         {"well", COLOUR_WELL},     {"wire", COLOUR_WIRE},
    {"switch", COLOUR_SWITCH},     {"region", COLOUR_REGION}, {"highlight", COLOUR_HIGHLIGHT},
    {"tint", COLOUR_TROUBLE_TINT}, {"job", COLOUR_JOB_LOAD},  {"others", COLOUR_OTHER_LOAD}};

char *constants_for_scripts(void)
{
    json_t *states = json_array(), *factors = json_array(), *strips = json_array();
    for (State state = 0; state < STATE_COUNT; state++)
        json_array_append_new(states, json_string(part_names[state]));
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        json_array_append_new(factors, json_real(gauge_factors[gauge]));
    for (const GaugeKind *kind = gauge_kinds; kind < gauge_kinds + STRIP_COUNT; kind++)
        json_array_append_new(
            strips, json_pack("{ss sf}", "name", kind->name, "leastScale", kind->least_scale));
    g_autoptr(json_t) all =
        json_pack("{so so so so ss ss}", "STATES", states, "GAUGE_FACTORS", factors, "STRIPS",
                  strips, "ROW_KINDS", json_from_strv((char *const *)row_kind_names),
                  "PAUSED_GAP_NAME", PAUSED_GAP_NAME, "COUNTED_GAP_NAME", COUNTED_GAP_NAME);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        json_object_set_new(all, numbers[i].name, json_integer(numbers[i].value));
    return json_dumps(all, JSON_COMPACT);
}

static void add_colour(GString *rule, const char *name, Colour colour)
{
    g_autofree char *variable = g_ascii_strdown(name, -1);
    g_string_append_printf(rule, "  --%s: #%06x;\n", variable, colour);
}

char *constants_for_style(void)
{
    GString *rule = g_string_new(":root {\n");
    for (size_t i = 0; i < G_N_ELEMENTS(colours); i++)
        add_colour(rule, colours[i].name, (Colour)colours[i].value);
    for (State state = 0; state < STATE_COUNT; state++)
        add_colour(rule, part_names[state], state_colours[state]);
    for (int strip = 0; strip < STRIP_COUNT; strip++)
        add_colour(rule, gauge_kinds[strip].name, gauge_kinds[strip].colour);
    return g_string_free(g_string_append(rule, "}"), FALSE);
}
