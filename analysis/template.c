#include "analysis/template.h"

#include "analysis/prose.h"
#include "common/text.h"
#include "common/units.h"
#include "netprobe/slow_links.h"

#include <string.h>

static char *format_tasks(const json_t *list, const char *noun)
{
    g_autoptr(GArray) tasks = ARRAY_OF(int);
    for (size_t i = 0; i < json_array_size(list); i++)
        g_array_append_vals(tasks, &(int){(int)json_integer_value(json_array_get(list, i))}, 1);
    return words_for_numbers(noun ? noun : "task", tasks);
}

/* Returns NULL if the fact does not have that form. A list counts as its length. */
static char *format_fact(const json_t *facts, const json_t *fact, const char *format)
{
    double value = json_is_array(fact) ? (double)json_array_size(fact) : measure_of(fact),
           wall_s = member_number(facts, "wall_ns") / 1e9;
    const struct {
        const char *name;
        ShortText (*write)(double);
        double unit;
    } quantities[] = {{"time", format_seconds, 1e9},
                      {"percent", format_percent, 1},
                      {"small_percent", format_small_percent, 1},
                      {"rate", format_bit_rate, 1},
                      {"bytes", format_bytes, 1},
                      {"count", format_count, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(quantities); i++)
        if (g_str_equal(format, quantities[i].name))
            return g_strdup(quantities[i].write(value / quantities[i].unit).text);
    if (g_str_equal(format, "tasks"))
        return format_tasks(fact, member_text(facts, "noun"));
    if (g_str_equal(format, "capacity"))
        return capacity_text(value);
    if (g_str_equal(format, "times"))
        return g_strdup_printf("%.1f", value);
    /* Times within a run share a unit, and as many decimals as its length deserves. */
    if (g_str_equal(format, "clock"))
        return g_strdup_printf("%.*f s", wall_s < 1 ? 3 : wall_s < 300 ? 1 : 0, value / 1e9);
    if (g_str_equal(format, "first"))
        return format_fact(facts, json_array_get(fact, 0), "");
    if (g_str_equal(format, "s"))
        return g_strdup(value == 1 ? "" : "s");
    if (g_str_equal(format, "if") || g_str_equal(format, "several"))
        return g_str_equal(format, "if") || value > 1 ? g_strdup("") : NULL;
    return json_is_string(fact) ? g_strdup(json_string_value(fact))
                                : g_strdup_printf("%.0f", value);
}

static bool append_fact(GString *out, const char **at, const json_t *facts)
{
    size_t length = strcspn(*at, "}");
    g_autofree char *key = g_strndup(*at, length);
    *at += length + 1;
    char *colon = strchr(key, ':');
    if (colon)
        *colon = 0;
    const json_t *fact = json_object_get(facts, key);
    bool is_known = fact && !json_is_null(fact) && !json_is_false(fact) &&
                    (!json_is_array(fact) || json_array_size(fact));
    g_autofree char *text = is_known ? format_fact(facts, fact, colon ? colon + 1 : "") : NULL;
    g_string_append(out, text ? text : "unknown");
    return text != NULL;
}

/* Up to the end of one choice. Returns whether all its facts are known. */
static bool append_choice(GString *out, const char **at, const json_t *facts)
{
    bool is_known = true;
    while (**at && **at != '|' && **at != ']') {
        char next = *(*at)++;
        if (next == '{')
            is_known &= append_fact(out, at, facts);
        else if (next != '[')
            g_string_append_c(out, next);
        for (bool is_open = next == '[', is_chosen = false; is_open; is_open = *(*at)++ == '|') {
            size_t start = out->len;
            if (append_choice(out, at, facts) && !is_chosen)
                is_chosen = true;
            else
                g_string_truncate(out, start);
        }
    }
    return is_known;
}

char *template_fill(const char *template, const json_t *facts)
{
    GString *out = g_string_new(NULL);
    append_choice(out, &template, facts);
    return g_string_free(out, FALSE);
}
