#include "lab/description.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "common/text_file.h"
#include "common/units.h"

#include <math.h>
#include <string.h>

enum { MAX_SUBNETS = 250, MAX_NAME_LENGTH = 40, DEFAULT_SPEED = 1000 };

typedef struct {
    HostSettings host;
    double rate_bps;
} Options;

void lab_free(Lab *lab)
{
    topology_free(lab->wiring);
    g_array_unref(lab->settings);
    g_array_unref(lab->addresses);
    g_free(lab);
}

static bool parse_cpus(const char *text, HostSettings *host, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(*text ? text : "?", "-", 2);
    bool is_valid = parse_integer(ends[0], 0, 9999, &host->first_cpu, NULL);
    host->last_cpu = ends[1] ? INT_MAX : host->first_cpu;
    if (is_valid && ends[1] && *ends[1])
        is_valid = parse_integer(ends[1], host->first_cpu, 9999, &host->last_cpu, NULL);
    return is_valid || FAIL(error, "\"%s\" is not a CPU or a range such as 0, 2-3 or 1-", text);
}

static bool parse_option(const char *word, bool is_host, Options *options, GError **error)
{
    const char *value = strchr(word, '=');
    g_autofree char *key = g_ascii_strdown(word, value ? value++ - word : 0);
    if (!value)
        return FAIL(error, "expected an option such as rate=100Mbit, not \"%s\"", word);
    if (!strcmp(key, "rate"))
        return parse_bit_rate(value, &options->rate_bps, error);
    if (is_host && !strcmp(key, "cpus"))
        return parse_cpus(value, &options->host, error);
    if (is_host && !strcmp(key, "memory"))
        return parse_bytes(value, &options->host.memory_bytes, error) &&
               (options->host.memory_bytes >= 0x1p25 ||
                FAIL(error, "a host needs at least memory=32M"));
    if (is_host && !strcmp(key, "speed"))
        return parse_integer(value, 1, 1000000, &options->host.speed, error);
    if (is_host && !strcmp(key, "clock"))
        return parse_seconds(value, &options->host.clock_offset_s, error) &&
               (options->host.clock_offset_s >= 0 || FAIL(error, "a clock can only be set ahead"));
    return FAIL(error, "unknown option \"%s\"; here there %s", key,
                is_host ? "are rate, cpus, memory, speed and clock" : "is only rate");
}

static bool parse_options(char *const *words, bool is_host, Options *options, GError **error)
{
    *options = (Options){{-1, -1, 0, 0, DEFAULT_SPEED}, NAN};
    for (; *words; words++)
        if (!parse_option(*words, is_host, options, error))
            return false;
    return true;
}

static int find_node(const Lab *lab, const char *name, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    int node = topology_find(lab->wiring, lower);
    if (node < 0)
        error_set(error, "\"%s\" is not declared on an earlier line", name);
    return node;
}

static bool connect_nodes(Lab *lab, int a, int b, double rate_bps, GError **error)
{
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_around_hosts(lab->wiring, a, order);
    bool has_host = topology_node(lab->wiring, a)->kind == NODE_HOST ||
                    topology_node(lab->wiring, b)->kind == NODE_HOST;
    if (a == b || (has_host ? topology_find_link(lab->wiring, a, b) : routes[b]) >= 0)
        return FAIL(error, "this link would close a loop");
    int link = topology_add_link(lab->wiring, NULL, a, b);
    topology_link(lab->wiring, link)->capacity_bps = rate_bps;
    return true;
}

static bool add_node(Lab *lab, const char *name, NodeKind kind, const HostSettings *settings,
                     GError **error)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (!g_ascii_isalpha(name[0]) || strchr(name, ':') || strlen(name) > MAX_NAME_LENGTH ||
        !strcmp(lower, "localhost"))
        return FAIL(error,
                    "\"%s\" cannot be a name here: it must begin with a letter and have at most %d "
                    "characters",
                    name, MAX_NAME_LENGTH);
    if (topology_find(lab->wiring, lower) >= 0)
        return FAIL(error, "\"%s\" is declared twice", name);
    if (lab->wiring->nodes->len == LAB_MAX_NODES)
        return FAIL(error, "more than the limit of %d nodes", LAB_MAX_NODES);
    topology_add_node(lab->wiring, lower, kind);
    g_array_append_val(lab->settings, *settings);
    return true;
}

/* KIND NAMES... [on NODE] [OPTION]... */
static bool declare(Lab *lab, NodeKind kind, char *const *words, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (; *words && g_ascii_strcasecmp(*words, "on") != 0 && !strchr(*words, '='); words++)
        g_string_append_printf(list, "%s ", *words);
    int uplink = -1;
    if (*words && !strchr(*words, '=')) {
        if (!words[1])
            return FAIL(error, "\"on\" needs the name of a switch or router");
        if ((uplink = find_node(lab, words[1], error)) < 0)
            return false;
        words += 2;
    }
    Options options;
    g_auto(GStrv) names = hostlist_parse(list->str, error);
    if (!names || !parse_options(words, kind == NODE_HOST, &options, error))
        return false;
    if (uplink < 0 && !isnan(options.rate_bps))
        return FAIL(error, "a rate needs a link: add \"on SWITCH\"");
    for (char **name = names; *name; name++)
        if (!add_node(lab, *name, kind, &options.host, error) ||
            (uplink >= 0 && !connect_nodes(lab, (int)lab->wiring->nodes->len - 1, uplink,
                                           options.rate_bps, error)))
            return false;
    return true;
}

static bool parse_words(Lab *lab, char *const *words, GError **error)
{
    static const char *const kinds[] = {
        [NODE_HOST] = "host", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router"};
    for (NodeKind kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
        if (g_ascii_strcasecmp(words[0], kinds[kind]) == 0)
            return declare(lab, kind, words + 1, error);
    if (g_ascii_strcasecmp(words[0], "ipv6") == 0)
        return (lab->has_ipv6 = !words[1]) || FAIL(error, "ipv6 stands alone on its line");
    if (g_ascii_strcasecmp(words[0], "link") != 0)
        return FAIL(error, "a line begins with host, switch, router, link or ipv6, not \"%s\"",
                    words[0]);
    if (!words[1] || !words[2])
        return FAIL(error, "a link needs the names of its two ends");
    Options options;
    int a = find_node(lab, words[1], error), b = a < 0 ? -1 : find_node(lab, words[2], error);
    return b >= 0 && parse_options(words + 3, false, &options, error) &&
           connect_nodes(lab, a, b, options.rate_bps, error);
}

/* Links that meet at a switch share a subnet. */
static void spread_subnet(Lab *lab, int link, bool *has_subnet)
{
    has_subnet[link] = true;
    ARRAY_AT(LinkAddresses, lab->addresses, link)->subnet = lab->subnet_count - 1;
    const int ends[] = {topology_link(lab->wiring, link)->a, topology_link(lab->wiring, link)->b};
    for (int i = 0; i < 2; i++) {
        const Node *end = topology_node(lab->wiring, ends[i]);
        ARRAY_EACH (const int, other, end->links)
            if (end->kind == NODE_SWITCH && !has_subnet[*other])
                spread_subnet(lab, *other, has_subnet);
    }
}

static bool assign_addresses(Lab *lab, GError **error)
{
    const Topology *wiring = lab->wiring;
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_to(wiring, 0, order),
                   *used = g_new0(int, wiring->links->len);
    g_autofree bool *has_subnet = g_new0(bool, wiring->links->len);
    g_array_set_size(lab->addresses, wiring->links->len);
    for (int node = 1; node < (int)wiring->nodes->len; node++)
        if (routes[node] < 0)
            return FAIL(error, "%s is not connected to %s", topology_node(wiring, node)->id,
                        topology_node(wiring, 0)->id);
    ARRAY_EACH (const int, node, order) {
        ARRAY_EACH (const int, link, topology_node(wiring, *node)->links) {
            if (!has_subnet[*link]) {
                lab->subnet_count++;
                spread_subnet(lab, *link, has_subnet);
            }
        }
    }
    for (int i = 0; i < (int)wiring->links->len; i++) {
        LinkAddresses *addresses = ARRAY_AT(LinkAddresses, lab->addresses, i);
        const int ends[] = {topology_link(wiring, i)->a, topology_link(wiring, i)->b};
        for (int end = 0; end < 2; end++)
            addresses->number[end] = topology_node(wiring, ends[end])->kind == NODE_SWITCH
                                         ? 0
                                         : ++used[addresses->subnet];
    }
    return lab->subnet_count <= MAX_SUBNETS ||
           FAIL(error, "more than the limit of %d subnets", MAX_SUBNETS);
}

static bool parse_line(void *lab, const char *line, GError **error)
{
    g_auto(GStrv) words = text_words(line);
    return !*words || parse_words(lab, words, error);
}

Lab *lab_parse(const char *text, const char *source, GError **error)
{
    g_autoptr(Lab) lab = g_new(Lab, 1);
    *lab = (Lab){topology_new(), ARRAY_OF(HostSettings), ARRAY_OF(LinkAddresses), 0, false};
    if (!text_parse_lines(text, source, parse_line, lab, error))
        return NULL;
    if (!topology_count(lab->wiring, NODE_HOST) || !lab->wiring->links->len)
        error_set(error, "a lab needs a host and a link");
    else if (assign_addresses(lab, error))
        return g_steal_pointer(&lab);
    g_prefix_error(error, "%s: ", source);
    return NULL;
}

char *lab_address(const Lab *lab, int link, int node, bool is_v6)
{
    const LinkAddresses *addresses = ARRAY_AT(LinkAddresses, lab->addresses, link);
    int number = addresses->number[topology_link(lab->wiring, link)->b == node];
    if (is_v6)
        return g_strdup_printf("fd00:%d::%d", addresses->subnet + 1, number);
    return g_strdup_printf("10.%d.%d.%d", addresses->subnet + 1, number / 256, number % 256);
}

char *lab_node_address(const Lab *lab, int node)
{
    return lab_address(lab, *ARRAY_AT(int, topology_node(lab->wiring, node)->links, 0), node,
                       false);
}

int lab_find_node(const Lab *lab, const char *name, bool may_be_switch, GError **error)
{
    int node = find_node(lab, name, NULL);
    if (node >= 0 && (may_be_switch || topology_node(lab->wiring, node)->kind != NODE_SWITCH))
        return node;
    error_set(error, "the lab has no %s \"%s\"", may_be_switch ? "node" : "host or router", name);
    return -1;
}
