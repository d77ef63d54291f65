#include "configview/marks.h"

#include "common/quantile.h"
#include "common/text.h"
#include "common/units.h"
#include "netprobe/slow_links.h"

#include <math.h>

enum { MAX_SENTENCES = 8 };

static const double full_from = 0.85, idle_below = 0.02;

static void set_text(char **text, char *fresh)
{
    g_free(*text);
    *text = fresh;
}

static void add_key(Marks *marks, Colour colour, const char *meaning)
{
    ARRAY_EACH (const Key, key, marks->keys)
        if (g_str_equal(key->meaning, meaning))
            return;
    g_array_append_vals(marks->keys, &(Key){colour, meaning}, 1);
}

/* `nth` counts from 1. */
static void add_sentence(Marks *marks, guint nth, guint count, const char *sentence)
{
    if (nth <= MAX_SENTENCES)
        g_ptr_array_add(marks->sentences, g_strdup(sentence));
    else if (nth == count)
        g_ptr_array_add(marks->sentences, g_strdup_printf("And %u more.", count - MAX_SENTENCES));
}

static void flag_slow_links(Marks *marks)
{
    const Topology *topology = marks->topology;
    g_autofree double *peers_bps = slow_links_find(topology);
    guint count = 0, nth = 0;
    for (guint i = 0; i < topology->links->len; i++)
        count += peers_bps[i] > 0;
    for (int i = 0; i < (int)topology->links->len; i++) {
        if (peers_bps[i] <= 0)
            continue;
        g_autofree char *sentence = slow_link_sentence(topology, i, peers_bps[i]),
                        *name = link_name(topology, topology_link(topology, i)),
                        *rate = capacity_text(topology_link(topology, i)->capacity_bps);
        marks->links[i].colour = COLOUR_TROUBLE;
        add_sentence(marks, ++nth, count, sentence);
        add_key(marks, COLOUR_TROUBLE, "slow link");
        set_text(&marks->finding, count == 1
                                      ? g_strdup_printf("The link %s is slow, at %s", name, rate)
                                      : g_strdup_printf("%u links are slow", count));
    }
}

Marks *marks_new(const Topology *topology)
{
    g_autoptr(GArray) capacities = ARRAY_OF(double);
    ARRAY_EACH (const Link, link, topology->links)
        if (link->capacity_bps > 0)
            g_array_append_val(capacities, link->capacity_bps);
    Marks *marks = g_new(Marks, 1);
    *marks = (Marks){.topology = topology,
                     .links = g_new0(Mark, topology->links->len + 1),
                     .nodes = g_new0(Mark, topology->nodes->len + 1),
                     .usual_bps = quantile_of(capacities, 0.5),
                     .sentences = g_ptr_array_new_with_free_func(g_free),
                     .keys = ARRAY_OF(Key)};
    flag_slow_links(marks);
    return marks;
}

void marks_free(Marks *marks)
{
    for (guint i = 0; i < marks->topology->links->len; i++)
        g_free(marks->links[i].caption);
    for (guint i = 0; i < marks->topology->nodes->len; i++)
        g_free(marks->nodes[i].caption);
    g_free(marks->links);
    g_free(marks->nodes);
    g_free(marks->finding);
    g_ptr_array_unref(marks->sentences);
    g_array_unref(marks->keys);
    g_free(marks);
}

double marks_line_width(const Marks *marks, double capacity_bps)
{
    return capacity_bps > 0 ? fmin(fmax(2.2 * pow(capacity_bps / marks->usual_bps, 0.45), 1), 9)
                            : 1.2;
}

Colour marks_load_colour(double share)
{
    return share >= full_from   ? COLOUR_TROUBLE
           : share < idle_below ? COLOUR_RULE
                                : colour_for_load(0.35 + 0.65 * share / full_from);
}

static int compare_fullest_first(const void *a, const void *b, void *load)
{
    return COMPARE(link_load_share(load, *(const int *)b), link_load_share(load, *(const int *)a));
}

static char *busiest_talker(const LinkUse *use)
{
    const Talker *first = use->talkers->len ? ARRAY_AT(Talker, use->talkers, 0) : NULL;
    double unattributed_bps = fmax(use->unattributed_bps[0], use->unattributed_bps[1]);
    if (first && first->bps > unattributed_bps)
        return g_strdup_printf("%s sends %s to %s", first->from, format_bit_rate(first->bps).text,
                               first->to);
    if (unattributed_bps > 0)
        return g_strdup_printf("hosts with no pmond send about %s",
                               format_bit_rate(unattributed_bps).text);
    return g_strdup_printf("it carries %s", format_bit_rate(fmax(use->bps[0], use->bps[1])).text);
}

static void describe_busy_links(Marks *marks, const LinkLoad *load, GArray *busy)
{
    g_array_sort_with_data(busy, compare_fullest_first, (void *)load);
    guint measured = 0, all = marks->topology->links->len;
    for (guint link = 0; link < all; link++)
        measured += !isnan(link_load_share(load, (int)link));
    set_text(&marks->finding, g_strdup(measured == all ? "No link is busy"
                                       : measured      ? "No measured link is busy"
                                                       : "How full the links are is unknown"));
    for (guint i = 0; i < busy->len; i++) {
        int link = *ARRAY_AT(int, busy, i);
        g_autofree char *name = link_name(marks->topology, topology_link(marks->topology, link)),
                        *talker = busiest_talker(&load->links[link]);
        g_autofree char *sentence = g_strdup_printf(
            "%s is %s full: %s", name, format_percent(link_load_share(load, link)).text, talker);
        add_sentence(marks, i + 1, busy->len, sentence);
        if (i == 0)
            set_text(&marks->finding, g_strdup(sentence));
    }
}

/* "loses 1% of its packets and delays packets by 1.2 ms"; or "1% lost, 1.2 ms delay". */
static char *ailment_of(LinkHealth health, double latency_s, bool is_brief)
{
    GString *text = g_string_new(NULL);
    if (health.loss >= TELLING_LOSS)
        g_string_printf(text, is_brief ? "%s lost" : "loses %s of its packets",
                        format_small_percent(health.loss).text);
    if (link_health_is_bad((LinkHealth){health.delay_s, 0}, latency_s))
        g_string_append_printf(text, is_brief ? "%s%s delay" : "%sdelays packets by %s",
                               !text->len ? ""
                               : is_brief ? ", "
                                          : " and ",
                               format_seconds(health.delay_s).text);
    return g_string_free(text, FALSE);
}

/* A full link queues and drops packets for that reason, which is told already. */
static void flag_ailing_links(Marks *marks, const LinkLoad *load)
{
    const Topology *topology = marks->topology;
    g_autoptr(GArray) ailing = ARRAY_OF(int);
    guint watched = 0;
    for (int i = 0; i < (int)topology->links->len; i++) {
        watched += !isnan(load->links[i].health.delay_s);
        if (link_health_is_bad(load->links[i].health, topology_link(topology, i)->latency_s) &&
            !(link_load_share(load, i) >= full_from))
            g_array_append_val(ailing, i);
    }
    for (guint i = 0; i < ailing->len; i++) {
        int index = *ARRAY_AT(int, ailing, i);
        const Link *link = topology_link(topology, index);
        g_autofree char *name = link_name(topology, link),
                        *ailment = ailment_of(load->links[index].health, link->latency_s, false),
                        *sentence = g_strdup_printf("%s %s", name, ailment);
        marks->links[index].colour = COLOUR_CHANGE;
        set_text(&marks->links[index].caption,
                 ailment_of(load->links[index].health, link->latency_s, true));
        add_key(marks, COLOUR_CHANGE, "loses or delays packets");
        add_sentence(marks, i + 1, ailing->len, sentence);
        set_text(&marks->finding,
                 ailing->len == 1 ? g_strdup(sentence)
                                  : g_strdup_printf("%u links lose or delay packets", ailing->len));
    }
    if (watched)
        g_ptr_array_add(marks->sentences,
                        g_strdup_printf("Delay and loss are known for %u of %u links", watched,
                                        topology->links->len));
}

void marks_add_load(Marks *marks, const LinkLoad *load)
{
    g_autoptr(GArray) busy = ARRAY_OF(int);
    g_array_set_size(marks->keys, 0);
    marks->shows_load = true;
    for (int i = 0; i < (int)marks->topology->links->len; i++) {
        Mark *mark = &marks->links[i];
        double share = link_load_share(load, i),
               bps = fmax(load->links[i].bps[0], load->links[i].bps[1]);
        bool is_slow = mark->colour == COLOUR_TROUBLE;
        mark->colour = isnan(share) ? 0 : marks_load_colour(share);
        mark->caption = isnan(bps)     ? g_strdup("load unknown")
                        : isnan(share) ? g_strdup(format_bit_rate(bps).text)
                        : share >= idle_below
                            ? g_strconcat(format_percent(share).text, " full", NULL)
                        : is_slow ? g_strdup("slow")
                                  : NULL;
        if (share >= 0.1)
            g_array_append_val(busy, i);
    }
    describe_busy_links(marks, load, busy);
    flag_ailing_links(marks, load);
}

void marks_add_changes(Marks *marks, const GArray *changes)
{
    g_ptr_array_set_size(marks->sentences, 0);
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = ARRAY_AT(Change, changes, i);
        Mark *mark = change->link >= 0   ? &marks->links[change->link]
                     : change->node >= 0 ? &marks->nodes[change->node]
                                         : NULL;
        add_sentence(marks, i + 1, changes->len, change->sentence);
        if (!mark || !change->caption || mark->caption)
            continue;
        mark->colour = change->kind == CHANGE_SLOWER ? COLOUR_TROUBLE : COLOUR_CHANGE;
        mark->caption = g_strdup(change->caption);
        add_key(marks, mark->colour, change->kind == CHANGE_SLOWER ? "slow link" : "changed");
    }
    set_text(&marks->finding, changes->len ? g_strdup_printf("%u change%s since the earlier map",
                                                             changes->len, plural(changes->len))
                                           : g_strdup("Nothing changed since the earlier map"));
}

bool marks_add_path(Marks *marks, int from, int to, GError **error)
{
    const Topology *topology = marks->topology;
    const char *start = topology_node(topology, from)->id, *end = topology_node(topology, to)->id;
    g_autoptr(Paths) paths = paths_new(topology);
    g_autoptr(GArray) path = paths_between(paths, from, to);
    if (!path->len)
        return FAIL(error, "the map has no path from %s to %s", start, end);
    g_autoptr(GString) route = g_string_new(start);
    Link narrowest = {.capacity_bps = INFINITY};
    double latency_s = 0;
    marks->nodes[from].is_on_path = true;
    g_autoptr(GArray) all = paths_spread(paths, from, to);
    ARRAY_EACH (const Crossing, crossing, all) {
        const Link *link = topology_link(topology, crossing->link);
        marks->links[crossing->link].is_on_path = marks->nodes[crossing->to].is_on_path = true;
        if (!isnan(narrowest.capacity_bps) && !(link->capacity_bps >= narrowest.capacity_bps))
            narrowest = *link;
    }
    ARRAY_EACH (const Crossing, crossing, path) {
        latency_s += topology_link(topology, crossing->link)->latency_s;
        g_string_append_printf(route, " → %s", topology_node(topology, crossing->to)->id);
    }
    g_autofree char *rate = link_capacity_text(&narrowest);
    if (!isnan(latency_s))
        g_string_append_printf(route, " takes %s one way", format_seconds(latency_s).text);
    if (all->len > path->len)
        g_string_append_printf(
            route, ". That is one of several equal paths, which together take %u links", all->len);
    g_ptr_array_insert(marks->sentences, 0, g_strdup(route->str));
    add_key(marks, COLOUR_PATH, all->len > path->len ? "the paths" : "the path");
    set_text(&marks->finding,
             g_strdup_printf("From %s to %s: %u link%s, %s%s", start, end, path->len,
                             plural(path->len), rate,
                             narrowest.capacity_bps > 0 ? " at the narrowest" : ""));
    return true;
}
