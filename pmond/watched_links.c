#include "pmond/watched_links.h"

#include "netprobe/watch_plan.h"
#include "pmond/targets.h"

#include <math.h>
#include <string.h>

#define FORMAT "pmon-link-watch"

enum {
    FORMAT_VERSION = 1,
    ROUND_S = 5,
    /* For each witness in a round: while all is well, and for a while after a ping was lost. */
    CALM_PINGS = 4,
    CLOSE_PINGS = 32,
    /* The time over which loss is averaged, and for which a loss is looked into. */
    MEMORY_S = 60,
    MAX_WITNESSES = MAX_WATCHED_LINKS * (FAR_WITNESSES + 1),
};

/* From a round's pings until they are counted: long enough to call a missing one lost. */
static const double echo_wait_s = 0.3;

typedef struct {
    Target *target;
    AddressText address;
    double mapped_s, excess_s;
    double sent, lost; /* fading with time */
} Witness;

typedef struct {
    char id[PART_NAME_BYTES];
    double latency_s;
    const Witness *near, *far[FAR_WITNESSES];
    int far_count;
    LinkHealth health;
} WatchedLink;

struct WatchedLinks {
    Daemon *daemon;
    Peers *peers;
    struct event *tick;
    WatchedLink links[MAX_WATCHED_LINKS];
    Witness witnesses[MAX_WITNESSES];
    int link_count, witness_count;
    unsigned ticks; /* an even one pings, and an odd one counts */
    int64_t close_until_ns;
};

void watched_links_look_closer(WatchedLinks *watch)
{
    watch->close_until_ns = clock_now_ns() + MEMORY_S * NS_PER_S;
}

static void count_echoes(WatchedLinks *watch, Witness *witness)
{
    TripTally tally = target_settle(witness->target);
    double kept = exp(-(double)ROUND_S / MEMORY_S);
    witness->sent = kept * witness->sent + tally.sent;
    witness->lost = kept * witness->lost + tally.lost;
    witness->excess_s = tally.mean_ns / 1e9 - witness->mapped_s;
    if (tally.lost)
        watched_links_look_closer(watch);
}

static PathHealth health_of(const Witness *witness)
{
    return (PathHealth){witness->excess_s,
                        isnan(witness->excess_s) ? NAN : witness->lost / witness->sent};
}

static void judge(WatchedLink *link)
{
    PathHealth near = link->near ? health_of(link->near) : (PathHealth){0}, far[FAR_WITNESSES];
    for (int i = 0; i < link->far_count; i++)
        far[i] = health_of(link->far[i]);
    link->health =
        link_health_from(link->near ? &near : NULL, far, link->far_count, link->latency_s);
}

static void on_tick(int fd, short what, void *data)
{
    WatchedLinks *watch = data;
    if (watch->ticks++ % 2 == 0) {
        for (int i = 0; i < watch->witness_count; i++)
            target_ping(watch->witnesses[i].target,
                        clock_now_ns() < watch->close_until_ns ? CLOSE_PINGS : CALM_PINGS);
        timer_start(watch->tick, echo_wait_s);
        return;
    }
    for (int i = 0; i < watch->witness_count; i++)
        count_echoes(watch, &watch->witnesses[i]);
    for (int i = 0; i < watch->link_count; i++)
        judge(&watch->links[i]);
    /* The first round only greets. The others are uneven, so that hosts do not fall into step. */
    timer_start(watch->tick,
                watch->ticks == 2 ? 0 : ROUND_S * g_random_double_range(0.9, 1.1) - echo_wait_s);
}

/* NULL if it has no address. */
static const Witness *add_witness(WatchedLinks *watch, const json_t *about)
{
    Address address;
    if (!address_parse(member_text(about, "address"), &address))
        return NULL;
    AddressText text = address_text(&address);
    for (int i = 0; i < watch->witness_count; i++)
        if (strcmp(watch->witnesses[i].address.text, text.text) == 0)
            return &watch->witnesses[i];
    watch->witnesses[watch->witness_count] =
        (Witness){target_new(watch->daemon, watch->peers, &address), text,
                  fmax(member_number(about, "round_trip_s"), 0), .excess_s = NAN};
    return &watch->witnesses[watch->witness_count++];
}

static void add_link(WatchedLinks *watch, const json_t *about)
{
    const char *id = member_text(about, "id");
    if (!id || !*id)
        return;
    WatchedLink link = {.latency_s = member_number(about, "latency_s"),
                        .near = add_witness(watch, json_object_get(about, "near")),
                        .health = {NAN, NAN}};
    g_strlcpy(link.id, id, sizeof link.id);
    for (size_t i = 0; i < FAR_WITNESSES; i++)
        if ((link.far[link.far_count] =
                 add_witness(watch, json_array_get(json_object_get(about, "far"), i))))
            link.far_count++;
    watch->links[watch->link_count++] = link;
}

static void take_up(WatchedLinks *watch, const json_t *links)
{
    for (int i = 0; i < watch->witness_count; i++)
        target_free(watch->witnesses[i].target);
    *watch = (WatchedLinks){watch->daemon, watch->peers, .tick = watch->tick};
    for (size_t i = 0; i < MAX_WATCHED_LINKS; i++)
        add_link(watch, json_array_get(links, i));
    if (watch->link_count)
        timer_start(watch->tick, 0);
    else
        event_del(watch->tick);
}

static char *kept_path(const WatchedLinks *watch)
{
    return g_build_filename(watch->daemon->config->state_directory, "link-watch.json", NULL);
}

WatchedLinks *watched_links_new(Daemon *daemon, Peers *peers)
{
    WatchedLinks *watch = g_new(WatchedLinks, 1);
    *watch = (WatchedLinks){daemon, peers, .tick = evtimer_new(daemon->loop, on_tick, watch)};
    g_autoptr(GError) error = NULL;
    g_autofree char *path = kept_path(watch);
    g_autoptr(json_t) kept = g_file_test(path, G_FILE_TEST_EXISTS)
                                 ? document_read(path, FORMAT, FORMAT_VERSION, &error)
                                 : NULL;
    if (error)
        g_message("no link is watched until the next 'netprobe map': %s", error->message);
    take_up(watch, json_object_get(kept, "links"));
    return watch;
}

void watched_links_free(WatchedLinks *watch)
{
    take_up(watch, NULL);
    event_free(watch->tick);
    g_free(watch);
}

bool watched_links_assign(WatchedLinks *watch, const json_t *links, GError **error)
{
    if (!json_is_array(links) || json_array_size(links) > MAX_WATCHED_LINKS)
        return FAIL(error, "a host watches a list of at most %d links", MAX_WATCHED_LINKS);
    take_up(watch, links);
    g_autofree char *path = kept_path(watch);
    g_autoptr(json_t) document = document_new(FORMAT, FORMAT_VERSION);
    json_object_set_new(document, "links", json_deep_copy(links));
    return document_write(document, path, error);
}

void watched_links_sample(const WatchedLinks *watch, Sample *sample)
{
    for (const WatchedLink *link = watch->links; link < watch->links + watch->link_count; link++) {
        Reading *reading = sample_add_part(sample, SUBJECT_LINK, link->id);
        reading->value[LINK_DELAY] = link->health.delay_s;
        reading->value[LINK_LOSS] = 100 * link->health.loss;
    }
}
