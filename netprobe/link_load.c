#include "netprobe/link_load.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define FORMAT "pmon-link-load"

enum { LOAD_VERSION = 1, KEPT_TALKERS = 64 };

static const char *const load_keys[] = {"a_to_b_bps", "b_to_a_bps"};
static const char *const unattributed_keys[] = {"unattributed_a_to_b_bps",
                                                "unattributed_b_to_a_bps"};

static void talker_clear(void *data)
{
    Talker *talker = data;
    g_free(talker->from);
    g_free(talker->to);
}

LinkLoad *link_load_new(const Topology *topology, double seconds)
{
    LinkLoad load = {topology, g_new0(LinkUse, topology->links->len + 1), seconds,
                     g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < topology->links->len; i++)
        load.links[i] =
            (LinkUse){.talkers = ARRAY_OWNING(Talker, talker_clear), .health = {NAN, NAN}};
    return g_memdup2(&load, sizeof load);
}

void link_load_free(LinkLoad *load)
{
    for (guint i = 0; i < load->topology->links->len; i++)
        g_array_unref(load->links[i].talkers);
    g_free(load->links);
    g_ptr_array_unref(load->unmeasured);
    g_free(load);
}

static void add_talker(GArray *talkers, int way, const char *from, const char *to, double bps)
{
    for (guint i = 0; i < talkers->len; i++) {
        const Talker *known = ARRAY_AT(Talker, talkers, i);
        if (known->way == way && strcmp(known->from, from) == 0 && strcmp(known->to, to) == 0) {
            bps += known->bps;
            g_array_remove_index(talkers, i);
            break;
        }
    }
    guint place = talkers->len;
    while (place && ARRAY_AT(Talker, talkers, place - 1)->bps < bps)
        place--;
    g_array_insert_vals(talkers, place, &(Talker){g_strdup(from), g_strdup(to), way, bps}, 1);
    g_array_set_size(talkers, MIN(talkers->len, KEPT_TALKERS));
}

void link_load_add(LinkLoad *load, int link, int way, const char *from, const char *to, double bps)
{
    load->links[link].bps[way] = fmax(load->links[link].bps[way], 0) + bps;
    add_talker(load->links[link].talkers, way, from, to, bps);
}

double link_load_share(const LinkLoad *load, int link)
{
    double capacity_bps = topology_link(load->topology, link)->capacity_bps;
    double bps = fmax(load->links[link].bps[0], load->links[link].bps[1]);
    return capacity_bps > 0 && bps >= 0 ? fmin(bps / capacity_bps, 1) : NAN;
}

static json_t *use_to_json(const Topology *topology, const Link *link, const LinkUse *use)
{
    json_t *talkers = json_array();
    for (guint i = 0; i < MIN(use->talkers->len, TOP_TALKERS); i++) {
        const Talker *talker = ARRAY_AT(Talker, use->talkers, i);
        json_array_append_new(
            talkers, json_pack("{ss ss ss sf}", "from", talker->from, "to", talker->to, "way",
                               talker->way ? "b_to_a" : "a_to_b", "bps", round(talker->bps)));
    }
    json_t *object = json_pack(
        "{ss ss ss so so sf sf so so}", "id", link->id, "a", topology_node(topology, link->a)->id,
        "b", topology_node(topology, link->b)->id, load_keys[0], json_measure(round(use->bps[0])),
        load_keys[1], json_measure(round(use->bps[1])), unattributed_keys[0],
        round(use->unattributed_bps[0]), unattributed_keys[1], round(use->unattributed_bps[1]),
        "capacity_bps", json_measure(round(link->capacity_bps)), "talkers", talkers);
    if (!isnan(use->health.delay_s))
        json_object_update_new(object,
                               json_pack("{so so}", "delay_s", json_measure(use->health.delay_s),
                                         "loss_percent", json_measure(100 * use->health.loss)));
    return object;
}

json_t *link_load_to_json(const LinkLoad *load, const bool *is_listed)
{
    json_t *document = document_new(FORMAT, LOAD_VERSION), *links = json_array();
    for (int i = 0; i < (int)load->topology->links->len; i++)
        if (!is_listed || is_listed[i])
            json_array_append_new(
                links,
                use_to_json(load->topology, topology_link(load->topology, i), &load->links[i]));
    json_object_update_new(document,
                           json_pack("{so so so}", "span_s", json_measure(load->seconds), "links",
                                     links, "unmeasured", json_from_strings(load->unmeasured)));
    if (is_listed)
        json_object_set_new(document, "others_unknown", json_true());
    return document;
}

/* While documents are summed, the load holds bits and not bits per second. */
typedef struct {
    LinkLoad *load;
    GHashTable *links; /* id to index, plus one */
    double *unknown_s; /* for each way of each link */
    const char *path;
    bool lists_some; /* the document in hand does, and the others are unknown and not idle */
} Sum;

static bool add_link(Sum *sum, const json_t *object, double seconds, GError **error)
{
    const char *id = member_text(object, "id");
    int link = id ? GPOINTER_TO_INT(g_hash_table_lookup(sum->links, id)) - 1 : -1;
    if (link < 0)
        return FAIL(error, "the map has no link \"%s\". Was the load measured on another map?",
                    id ? id : "");
    LinkUse *use = &sum->load->links[link];
    use->health =
        (LinkHealth){member_number(object, "delay_s"), member_number(object, "loss_percent") / 100};
    for (int way = 0; way < 2; way++) {
        double bps = member_number(object, load_keys[way]);
        sum->unknown_s[2 * link + way] +=
            (bps >= 0 ? 0 : seconds) - (sum->lists_some ? seconds : 0);
        use->bps[way] += fmin(fmax(bps, 0), 1e18) * seconds;
        use->unattributed_bps[way] +=
            fmin(fmax(member_number(object, unattributed_keys[way]), 0), 1e18) * seconds;
    }
    const json_t *talker;
    size_t i;
    json_array_foreach (json_object_get(object, "talkers"), i, talker)
        if (member_text(talker, "from") && member_text(talker, "to") &&
            member_number(talker, "bps") > 0)
            add_talker(use->talkers, g_strcmp0(member_text(talker, "way"), "b_to_a") == 0,
                       member_text(talker, "from"), member_text(talker, "to"),
                       fmin(member_number(talker, "bps"), 1e18) * seconds);
    return true;
}

static bool add_document(void *data, const json_t *document, GError **error)
{
    Sum *sum = data;
    const char *path = sum->path;
    double span_s = member_number(document, "span_s"), seconds = span_s > 0 ? fmin(span_s, 1e9) : 1;
    sum->load->seconds += seconds;
    const json_t *links = json_object_get(document, "links"), *link;
    size_t i;
    if (!json_is_array(links))
        return FAIL(error, "%s: \"links\" must be a list", path);
    sum->lists_some = member_flag(document, "others_unknown");
    for (i = 0; sum->lists_some && i < 2 * (size_t)sum->load->topology->links->len; i++)
        sum->unknown_s[i] += seconds;
    json_array_foreach (links, i, link) {
        if (!add_link(sum, link, seconds, error)) {
            g_prefix_error(error, "%s: links[%zu]: ", path, i);
            return false;
        }
    }
    g_ptr_array_set_size(sum->load->unmeasured, 0);
    return member_strings(document, "unmeasured", sum->load->unmeasured, error);
}

/* A last line without its end was cut short when the run was, and is left out. */
bool link_load_each(const char *path, LinkLoadReader *read, void *data, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL_ERRNO(error, "cannot read %s", path);
    g_autofree char *line = NULL;
    bool is_sound = true;
    size_t room = 0;
    ssize_t size;
    for (int number = 1; is_sound && (size = getline(&line, &room, file)) > 0; number++) {
        json_error_t fault;
        g_autoptr(json_t) document = json_loads(line, 0, &fault);
        if (document)
            is_sound = document_check(document, path, FORMAT, LOAD_VERSION, error) &&
                       read(data, document, error);
        else if (line[size - 1] == '\n' && *g_strstrip(line))
            is_sound = FAIL(error, "%s:%d: %s", path, number, fault.text);
    }
    fclose(file);
    return is_sound;
}

LinkLoad *link_load_mean(const json_t *documents, const char *path, const Topology *topology,
                         GError **error)
{
    g_autoptr(LinkLoad) load = link_load_new(topology, 0);
    g_autoptr(GHashTable) links = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree double *unknown_s = g_new0(double, 2 * (size_t)topology->links->len + 1);
    for (int i = 0; i < (int)topology->links->len; i++)
        g_hash_table_insert(links, topology_link(topology, i)->id, GINT_TO_POINTER(i + 1));
    Sum sum = {load, links, unknown_s, path, false};
    if (!documents && !link_load_each(path, add_document, &sum, error))
        return NULL;
    for (size_t i = 0; i < json_array_size(documents); i++)
        if (!add_document(&sum, json_array_get(documents, i), error))
            return NULL;
    if (!(load->seconds > 0))
        return FAIL_NULL(error, "%s holds no load", path);
    for (guint i = 0; i < topology->links->len; i++) {
        LinkUse *use = &load->links[i];
        for (guint way = 0; way < 2; way++) {
            double known_s = load->seconds - unknown_s[2 * i + way];
            use->bps[way] = known_s > 1e-6 ? use->bps[way] / known_s : NAN;
            known_s = known_s > 1e-6 ? known_s : load->seconds;
            use->unattributed_bps[way] /= known_s;
            ARRAY_EACH (Talker, talker, use->talkers)
                talker->bps /= talker->way == (int)way ? known_s : 1;
        }
    }
    return g_steal_pointer(&load);
}

LinkLoad *link_load_read(const char *path, const Topology *topology, GError **error)
{
    if (g_str_has_suffix(path, ".jsonl"))
        return link_load_mean(NULL, path, topology, error);
    json_t *document = document_read(path, FORMAT, LOAD_VERSION, error);
    g_autoptr(json_t) documents = document ? json_pack("[o]", document) : NULL;
    return document ? link_load_mean(documents, path, topology, error) : NULL;
}
