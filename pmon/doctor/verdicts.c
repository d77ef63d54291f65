#include "pmon/doctor/checks.h"

#include "common/hostlist.h"
#include "common/text.h"

#include <stdio.h>

enum { INDENT = 18, WIDTH = 80 };

static const char *const health_names[] = {"ok", "unknown", "warning", "fault"};

void verdict(Verdicts *verdicts, const char *check, Health health, const char *mend,
             const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *found = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(verdicts->list,
                          json_pack("{so ss ss so so}", "host", json_text(verdicts->host), "check",
                                    check, "status", health_names[health], "found",
                                    json_text(found), "mend", json_text(health ? mend : NULL)));
}

int verdicts_count(const json_t *list, Health health)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        count += g_str_equal(member_text(json_array_get(list, i), "status"), health_names[health]);
    return count;
}

/* The first of each kind, with the hosts of all. */
static json_t *groups_of(const json_t *list)
{
    json_t *groups = json_object(), *item;
    size_t i;
    json_array_foreach (list, i, item) {
        g_autofree char *key =
            g_strconcat(member_text(item, "check"), member_text(item, "found"), NULL);
        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_pack("{sO s[]}", "first", item, "hosts"));
        json_array_append(json_object_get(json_object_get(groups, key), "hosts"),
                          json_object_get(item, "host"));
    }
    return groups;
}

static void append_group(GString *out, const json_t *group)
{
    const json_t *first = json_object_get(group, "first");
    g_auto(GStrv) hosts = NULL;
    g_autofree char *names =
        member_strv(group, "hosts", &hosts, NULL) ? hostlist_format(hosts) : g_strdup("?");
    g_autofree char *line = g_strconcat(names, ": ", member_text(first, "found"), NULL),
                    *printable = text_printable(line);
    g_string_append_printf(out, "%-8s %-9s", member_text(first, "status"),
                           member_text(first, "check"));
    text_append_wrapped(out, printable, INDENT, WIDTH);
    if (member_text(first, "mend")) {
        g_autofree char *mend = text_printable(member_text(first, "mend"));
        g_string_append_printf(out, "%*s", INDENT, "");
        text_append_wrapped(out, mend, INDENT, WIDTH);
    }
}

/* The worst come last, where they are seen. */
void verdicts_print(const json_t *list)
{
    g_autoptr(json_t) groups = groups_of(list);
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t health = 0; health < G_N_ELEMENTS(health_names); health++) {
        const char *key;
        json_t *group;
        json_object_foreach (groups, key, group)
            if (g_str_equal(member_text(json_object_get(group, "first"), "status"),
                            health_names[health]))
                append_group(out, group);
    }
    fputs(out->str, stdout);
}
