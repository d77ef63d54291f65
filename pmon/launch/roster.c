#include "pmon/launch/roster.h"

#include "common/address.h"
#include "pmon/launch/inbox.h"
#include "trace/format/attach.h"

#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_HOME_ADDRESSES = 8, PATIENCE_FOR_UNSEEN_S = 2 };

json_t *roster_request(const Roster *roster, const char *operation)
{
    return json_pack("{ss ss sI}", "op", operation, "run", roster->run->id, "owner",
                     (json_int_t)roster->owner);
}

/* Its path lets watchers on other hosts find it by name. */
static json_t *opening_at_home(const Roster *roster)
{
    g_autofree char *absolute = g_canonicalize_filename(roster->run->path, NULL);
    json_t *request = roster_request(roster, "run.open");
    json_object_set_new(request, "path", json_text(absolute));
    return request;
}

static void member_clear(void *data)
{
    Member *member = data;
    g_free(member->address);
    g_free(member->instance);
    g_free(member->hostname);
    g_free(member->failure);
}

static Member *find_member(const Roster *roster, const char *instance, const char *address)
{
    ARRAY_EACH (Member, member, roster->members)
        if (g_strcmp0(member->instance, instance) == 0 ||
            (address && g_strcmp0(member->address, address) == 0))
            return member;
    return NULL;
}

/* A host keeps the name that the user gave it, here or to netprobe. */
static void add_member(Roster *roster, const char *given, const char *hostname, const char *address,
                       const char *instance)
{
    const Topology *topology = roster->run->topology;
    int node = topology && !given ? topology_find_host(topology, hostname, address) : -1;
    const char *id = given ? given : node >= 0 ? topology_node(topology, node)->id : hostname;
    Member member = {.host = run_add_host(roster->run, id),
                     .address = g_strdup(address),
                     .instance = g_strdup(instance),
                     .hostname = g_strdup(hostname)};
    g_array_append_val(roster->members, member);
    if (instance)
        ARRAY_AT(RunHost, roster->run->hosts, member.host)->address =
            g_strdup(address ? address : "");
}

static void read_clocks(Roster *roster, guint first)
{
    guint count = roster->members->len - first;
    g_autofree char **addresses = g_new(char *, count + 1);
    g_autofree ClockReading *readings = g_new(ClockReading, count + 1);
    for (guint i = 0; i < count; i++) {
        const Member *member = ARRAY_AT(Member, roster->members, first + i);
        addresses[i] = member->failure ? "" : member->address;
    }
    /* The reference is the clock at home. */
    addresses[count] = ARRAY_AT(Member, roster->members, 0)->address;
    client_read_clocks(roster->client, addresses, count + roster_is_away(roster), readings);
    ClockReading home = roster_is_away(roster) ? readings[count] : (ClockReading){0};
    for (guint i = 0; i < count && home.error_ns >= 0; i++) {
        ClockFix fix = {readings[i].local_ns + readings[i].offset_ns,
                        readings[i].offset_ns - home.offset_ns,
                        readings[i].error_ns + home.error_ns};
        GArray *fixes = ARRAY_AT(RunHost, roster->run->hosts,
                                 ARRAY_AT(Member, roster->members, first + i)->host)
                            ->fixes;
        const ClockFix *last = fixes->len ? ARRAY_AT(ClockFix, fixes, fixes->len - 1) : NULL;
        /* A slow round trip is worth less than the last fix, which drifts by 100 ppm at most. */
        if (readings[i].error_ns >= 0 &&
            (!last || (fix.host_ns > last->host_ns &&
                       fix.error_ns <= last->error_ns + (fix.host_ns - last->host_ns) / 10000)))
            g_array_append_val(fixes, fix);
    }
}

static char *home_addresses(const json_t *hello)
{
    if (member_text(hello, "listen"))
        return g_strdup(member_text(hello, "listen"));
    GString *list = g_string_new(NULL);
    const json_t *subnets = json_object_get(hello, "subnets");
    for (size_t i = 0; i < MIN(json_array_size(subnets), MAX_HOME_ADDRESSES); i++) {
        const char *subnet = json_string_value(json_array_get(subnets, i));
        g_string_append_printf(list, "%s%.*s", i ? "," : "", (int)strcspn(subnet, "/"), subnet);
    }
    return g_string_free(list->len ? list : g_string_append(list, "127.0.0.1"), FALSE);
}

static void open_named_hosts(Roster *roster, char *const *hosts)
{
    g_auto(GStrv) addresses = address_resolve_all(hosts);
    g_autoptr(GArray) calls = calls_new();
    for (size_t i = 0; hosts[i]; i++)
        calls_add(calls, hosts[i], addresses[i], roster_request(roster, "run.open"));
    client_call_all(roster->client, calls);
    ARRAY_EACH (const Call, call, calls) {
        const char *instance = member_text(call->reply.head, "instance");
        const Member *known = instance ? find_member(roster, instance, NULL) : NULL;
        if (call->failure) {
            run_add_note(roster->run, "%s Its load is unknown.", call->failure);
            g_ptr_array_add(roster->strangers, g_strdup(call->host));
        } else if (!known)
            add_member(roster, call->host, member_text(call->reply.head, "host"), call->address,
                       instance);
        else if (!known->address) {
            RunHost *self = ARRAY_AT(RunHost, roster->run->hosts, known->host);
            g_free(self->id);
            self->id = g_strdup(call->host);
        }
    }
    read_clocks(roster, 1);
}

static Roster *roster_new(Run *run, Client *client)
{
    g_autofree char *absolute = g_canonicalize_filename(run->path, NULL);
    Roster *roster = g_new(Roster, 1);
    *roster = (Roster){.run = run,
                       .inbox = g_build_filename(absolute, RUN_INBOX, NULL),
                       .strangers = g_ptr_array_new_with_free_func(g_free),
                       .client = client,
                       .owner = geteuid(),
                       .members = ARRAY_OF(Member),
                       .clocks_read_ns = clock_now_ns()};
    g_array_set_clear_func(roster->members, member_clear);
    return roster;
}

static void add_strangers(Roster *roster, char *const *hosts)
{
    for (; hosts && *hosts; hosts++) {
        bool is_member = g_str_equal(*hosts, g_get_host_name());
        ARRAY_EACH (const Member, member, roster->members)
            is_member |= g_str_equal(*hosts, roster_name(roster, member));
        if (!is_member)
            g_ptr_array_add(roster->strangers, g_strdup(*hosts));
    }
}

/* If this fails, so will the last save, which reports it. */
static void save(const Roster *roster)
{
    g_autoptr(GError) ignored = NULL;
    if (!roster->run->is_finished && !run_save(roster->run, &ignored))
        g_debug("%s", ignored->message);
}

Roster *roster_resume(Run *run, Client *client, char *const *hosts)
{
    Roster *roster = roster_new(run, client);
    g_ptr_array_set_size(run->notes, (int)(run->notes->len - run->passing_notes));
    run->passing_notes = 0;
    for (guint i = 0; i < run->hosts->len; i++) {
        const RunHost *host = ARRAY_AT(RunHost, run->hosts, i);
        Member member = {.host = (int)i,
                         .address = i ? g_strdup(host->address) : NULL,
                         .hostname = g_strdup(host->id)};
        if (!i || host->address)
            g_array_append_val(roster->members, member);
    }
    add_strangers(roster, hosts);
    return roster;
}

bool roster_reach_home(Roster *roster, GError **error)
{
    const Run *run = roster->run;
    g_auto(GStrv) addresses = g_strsplit(run->home_addresses ? run->home_addresses : "", ",", -1);
    Member *home = ARRAY_AT(Member, roster->members, 0);
    for (char **address = addresses; roster->client && *address && !home->address; address++) {
        g_auto(Call) call = {*address, *address, .request = json_pack("{ss}", "op", "hello")};
        if (client_call(roster->client, &call, NULL) &&
            g_strcmp0(member_text(call.reply.head, "instance"),
                      member_text(client_hello(roster->client), "instance")) != 0)
            home->address = g_strdup(*address);
    }
    return home->address ||
           FAIL(error,
                "%s must be gathered on %s, where it was started, or where pmond reaches that host",
                run->path, run->home ? run->home : "the host");
}

Roster *roster_open(Run *run, Client *client, char *const *hosts)
{
    Roster *roster = roster_new(run, client);
    uint8_t id[RUN_ID_LENGTH / 2];
    randombytes_buf(id, sizeof id);
    run->id = sodium_bin2hex(g_malloc(RUN_ID_LENGTH + 1), RUN_ID_LENGTH + 1, id, sizeof id);
    run->home = g_strdup(g_get_host_name());
    mkdir(roster->inbox, 0777);

    g_auto(Call) opening = {.request = opening_at_home(roster)};
    if (client && !client_call(client, &opening, NULL)) {
        run_add_note(run, "%s Host load is unknown.", opening.failure);
        g_clear_pointer(&roster->client, client_free);
    }
    const json_t *hello = roster->client ? client_hello(roster->client) : NULL;
    run->home_addresses = hello ? home_addresses(hello) : g_strdup("");
    add_member(roster, NULL, hello ? member_text(hello, "host") : g_get_host_name(), NULL,
               member_text(hello, "instance"));
    if (roster->client)
        open_named_hosts(roster, hosts);
    else
        add_strangers(roster, hosts);
    save(roster);
    return roster;
}

void roster_free(Roster *roster)
{
    g_clear_pointer(&roster->client, client_free);
    g_array_unref(roster->members);
    g_free(roster->inbox);
    g_ptr_array_unref(roster->strangers);
    g_free(roster);
}

static void admit_newcomers(Roster *roster, const json_t *status)
{
    guint known = roster->members->len;
    const char *instance;
    json_t *joined = json_object_get(status, "joined"), *host;
    json_object_foreach (joined, instance, host)
        if (member_text(host, "host") &&
            !find_member(roster, instance, member_text(host, "address")))
            add_member(roster, NULL, member_text(host, "host"), member_text(host, "address"),
                       instance);
    read_clocks(roster, known);
}

/* A restarted pmond has its streams back from its keeper, but does not know that this is home. */
static void reconnect(Roster *roster)
{
    Client *fresh = client_connect(NULL);
    if (!fresh)
        return;
    client_free(roster->client);
    roster->client = fresh;
    g_auto(Call) opening = {.request = opening_at_home(roster)};
    if (roster->run->is_snapshot || roster_is_away(roster) || !client_call(fresh, &opening, NULL))
        return;
    Member *self = ARRAY_AT(Member, roster->members, 0);
    g_free(self->instance);
    self->instance = g_strdup(member_text(opening.reply.head, "instance"));
}

/* Asking also keeps a host sampling while it has no task. */
static Census take_census(Roster *roster, guint count)
{
    if (client_is_broken(roster->client))
        reconnect(roster);
    g_autoptr(GArray) calls = calls_new();
    for (guint i = 0; i < count; i++) {
        const Member *member = ARRAY_AT(Member, roster->members, i);
        calls_add(calls, roster_name(roster, member), member->address,
                  roster_request(roster, "run.status"));
    }
    client_call_all(roster->client, calls);
    Census census = {0};
    for (guint i = 0; i < count; i++) {
        Member *member = ARRAY_AT(Member, roster->members, i);
        Call *call = ARRAY_AT(Call, calls, i);
        g_free(member->failure);
        member->failure = g_steal_pointer(&call->failure);
        member->counted_ns = member_integer(call->reply.head, "clock_ns");
        member->streams = (int)member_integer(call->reply.head, "streams");
        census.live += member->live = (int)member_integer(call->reply.head, "live");
        census.unseen += member_integer(call->reply.head, "spawned") -
                         member_integer(call->reply.head, "children");
    }
    if ((!roster->run->is_finished || roster->run->was_interrupted) && !roster->run->is_snapshot)
        admit_newcomers(roster, ARRAY_AT(Call, calls, 0)->reply.head);
    return census;
}

void roster_update(Roster *roster)
{
    if (!roster->client)
        return;
    /* Clock readings thin out over a long run; the census must outpace pmond's idle limit. */
    bool is_due = clock_now_ns() - roster->clocks_read_ns > 5 * NS_PER_S;
    guint known = roster->members->len;
    take_census(roster, is_due ? known : 1);
    if (roster->members->len > known)
        save(roster);
    if (!is_due)
        return;
    roster->clocks_read_ns = clock_now_ns();
    if (++roster->clock_readings < 12 || roster->clock_readings % 12 == 0) {
        read_clocks(roster, 1);
        save(roster);
    }
}

void roster_await_tasks(Roster *roster, double patience_s)
{
    /* A host that is paging may miss one call, so one that does is asked once more. */
    bool may_retry = true;
    for (int64_t started_ns = clock_now_ns();;) {
        g_usleep(clock_now_ns() - started_ns < 10 * NS_PER_S
                     ? 60000
                     : 1000000); /* also lets the hosts take a last sample */
        guint asked = roster->members->len;
        Census census = roster->client ? take_census(roster, asked) : (Census){0};
        inbox_count(roster->inbox, &census);
        double waited_s = seconds_of(clock_now_ns() - started_ns);
        /* A spawned program may never call PVM, so it is not waited for as long. */
        bool is_quiet = !census.live && (census.unseen <= 0 || waited_s > PATIENCE_FOR_UNSEEN_S);
        if (asked != roster->members->len || (!is_quiet && waited_s <= patience_s))
            continue;
        bool has_failure = false;
        ARRAY_EACH (const Member, member, roster->members)
            has_failure |= member->failure != NULL;
        if (!has_failure || !may_retry)
            break;
        may_retry = false;
    }
    if (roster->client)
        read_clocks(roster, 1);
}
