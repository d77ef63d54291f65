#include "pmon/launch/host_table.h"

#include "common/address.h"
#include "pmon/launch/inbox.h"
#include "trace/format/attach.h"

#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_HOME_ADDRESSES = 8, PATIENCE_FOR_UNSEEN_S = 2 };

json_t *host_table_request(const HostTable *table, const char *operation)
{
    return json_pack("{ss ss sI}", "op", operation, "run", table->run->id, "owner",
                     (json_int_t)table->owner);
}

/* Its path lets watchers on other hosts find it by name. */
static json_t *open_request(const HostTable *table)
{
    g_autofree char *absolute = g_canonicalize_filename(table->run->path, NULL);
    json_t *request = host_table_request(table, "run.open");
    json_object_set_new(request, "path", json_text(absolute));
    return request;
}

static void entry_clear(void *data)
{
    HostEntry *entry = data;
    g_free(entry->address);
    g_free(entry->instance);
    g_free(entry->hostname);
    g_free(entry->failure);
    g_free(entry->sampling_error);
}

static HostEntry *find_entry(const HostTable *table, const char *instance, const char *address)
{
    ARRAY_EACH (HostEntry, entry, table->entries)
        if (g_strcmp0(entry->instance, instance) == 0 ||
            (address && g_strcmp0(entry->address, address) == 0))
            return entry;
    return NULL;
}

/* A host keeps the name that the user gave it, here or to netprobe. */
static void add_entry(HostTable *table, const char *given, const char *hostname,
                      const char *address, const char *instance)
{
    const Topology *topology = table->run->topology;
    int node = topology && !given ? topology_find_host(topology, hostname, address) : -1;
    const char *id = given ? given : node >= 0 ? topology_node(topology, node)->id : hostname;
    HostEntry entry = {.host = run_add_host(table->run, id),
                       .address = g_strdup(address),
                       .instance = g_strdup(instance),
                       .hostname = g_strdup(hostname)};
    g_array_append_val(table->entries, entry);
    if (instance)
        ARRAY_AT(RunHost, table->run->hosts, entry.host)->address =
            g_strdup(address ? address : "");
}

static void read_clocks(HostTable *table, guint first)
{
    guint count = table->entries->len - first;
    g_autofree char **addresses = g_new(char *, count + 1);
    g_autofree ClockReading *readings = g_new(ClockReading, count + 1);
    for (guint i = 0; i < count; i++) {
        const HostEntry *entry = ARRAY_AT(HostEntry, table->entries, first + i);
        addresses[i] = entry->failure ? "" : entry->address;
    }
    /* The reference is the clock at home. */
    addresses[count] = ARRAY_AT(HostEntry, table->entries, 0)->address;
    client_read_clocks(table->client, addresses, count + host_table_is_away(table), readings);
    ClockReading home = host_table_is_away(table) ? readings[count] : (ClockReading){0};
    for (guint i = 0; i < count && home.error_ns >= 0; i++) {
        ClockFix fix = {readings[i].local_ns + readings[i].offset_ns,
                        readings[i].offset_ns - home.offset_ns,
                        readings[i].error_ns + home.error_ns};
        GArray *fixes = ARRAY_AT(RunHost, table->run->hosts,
                                 ARRAY_AT(HostEntry, table->entries, first + i)->host)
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

static void open_named_hosts(HostTable *table, char *const *hosts)
{
    g_auto(GStrv) addresses = address_resolve_all(hosts);
    g_autoptr(GArray) calls = calls_new();
    for (size_t i = 0; hosts[i]; i++)
        calls_add(calls, hosts[i], addresses[i], host_table_request(table, "run.open"));
    client_call_all(table->client, calls);
    ARRAY_EACH (const Call, call, calls) {
        const char *instance = member_text(call->reply.head, "instance");
        const HostEntry *known = instance ? find_entry(table, instance, NULL) : NULL;
        if (call->failure) {
            g_ptr_array_add(table->failures, g_strdup(call->failure));
            g_ptr_array_add(table->without_daemon, g_strdup(call->host));
        } else if (!known)
            add_entry(table, call->host, member_text(call->reply.head, "host"), call->address,
                      instance);
        else if (!known->address) {
            RunHost *self = ARRAY_AT(RunHost, table->run->hosts, known->host);
            g_free(self->id);
            self->id = g_strdup(call->host);
        }
    }
    read_clocks(table, 1);
}

static void open_origin(HostTable *table, const char *origin)
{
    g_auto(GStrv) addresses = g_strsplit(origin, ",", -1);
    for (char **address = addresses; *address; address++) {
        g_auto(Call) call = {*address, *address, .request = host_table_request(table, "run.open")};
        if (!client_call(table->client, &call, NULL))
            continue;
        const char *instance = member_text(call.reply.head, "instance");
        if (instance && !find_entry(table, instance, NULL))
            add_entry(table, NULL, member_text(call.reply.head, "host"), *address, instance);
        break;
    }
    table->homes = table->entries->len;
}

static HostTable *host_table_new(Run *run, Client *client)
{
    g_autofree char *absolute = g_canonicalize_filename(run->path, NULL);
    HostTable *table = g_new(HostTable, 1);
    *table = (HostTable){.run = run,
                         .inbox = g_build_filename(absolute, RUN_INBOX, NULL),
                         .without_daemon = g_ptr_array_new_with_free_func(g_free),
                         .failures = g_ptr_array_new_with_free_func(g_free),
                         .client = client,
                         .owner = geteuid(),
                         .entries = ARRAY_OF(HostEntry),
                         .homes = 1,
                         .clocks_read_ns = clock_now_ns()};
    g_array_set_clear_func(table->entries, entry_clear);
    return table;
}

static void add_without_daemon(HostTable *table, char *const *hosts)
{
    for (; hosts && *hosts; hosts++) {
        bool is_listed = g_str_equal(*hosts, g_get_host_name());
        ARRAY_EACH (const HostEntry, entry, table->entries)
            is_listed |= g_str_equal(*hosts, host_table_name(table, entry));
        if (!is_listed)
            g_ptr_array_add(table->without_daemon, g_strdup(*hosts));
    }
}

/* If this fails, so will the last save, which reports it. */
static void save(const HostTable *table)
{
    g_autoptr(GError) ignored = NULL;
    if (!table->run->is_finished && !run_save(table->run, &ignored))
        g_debug("%s", ignored->message);
}

HostTable *host_table_resume(Run *run, Client *client, char *const *hosts)
{
    HostTable *table = host_table_new(run, client);
    g_ptr_array_set_size(run->notes, (int)(run->notes->len - run->passing_notes));
    run->passing_notes = 0;
    for (guint i = 0; i < run->hosts->len; i++) {
        const RunHost *host = ARRAY_AT(RunHost, run->hosts, i);
        HostEntry entry = {.host = (int)i,
                           .address = i ? g_strdup(host->address) : NULL,
                           .hostname = g_strdup(host->id)};
        if (!i || host->address)
            g_array_append_val(table->entries, entry);
    }
    add_without_daemon(table, hosts);
    return table;
}

bool host_table_reach_home(HostTable *table, GError **error)
{
    const Run *run = table->run;
    g_auto(GStrv) addresses = g_strsplit(run->home_addresses ? run->home_addresses : "", ",", -1);
    HostEntry *home = ARRAY_AT(HostEntry, table->entries, 0);
    for (char **address = addresses; table->client && *address && !home->address; address++) {
        g_auto(Call) call = {*address, *address, .request = json_pack("{ss}", "op", "hello")};
        if (client_call(table->client, &call, NULL) &&
            g_strcmp0(member_text(call.reply.head, "instance"),
                      member_text(client_hello(table->client), "instance")) != 0)
            home->address = g_strdup(*address);
    }
    return home->address ||
           FAIL(error,
                "%s must be gathered on %s, where it was started, or where pmond reaches that host",
                run->path, run->home ? run->home : "the host");
}

HostTable *host_table_open(Run *run, Client *client, char *const *hosts, const char *origin)
{
    HostTable *table = host_table_new(run, client);
    uint8_t id[RUN_ID_LENGTH / 2];
    randombytes_buf(id, sizeof id);
    run->id = run->id
                  ? run->id
                  : sodium_bin2hex(g_malloc(RUN_ID_LENGTH + 1), RUN_ID_LENGTH + 1, id, sizeof id);
    run->home = g_strdup(g_get_host_name());
    mkdir(table->inbox, 0777);

    g_auto(Call) opening = {.request = open_request(table)};
    if (client && !client_call(client, &opening, NULL)) {
        g_ptr_array_add(table->failures, g_strdup(opening.failure));
        g_clear_pointer(&table->client, client_free);
    }
    const json_t *hello = table->client ? client_hello(table->client) : NULL;
    run->home_addresses = hello ? home_addresses(hello) : g_strdup("");
    add_entry(table, NULL, hello ? member_text(hello, "host") : g_get_host_name(), NULL,
              member_text(hello, "instance"));
    if (table->client && origin)
        open_origin(table, origin);
    if (table->client)
        open_named_hosts(table, hosts);
    else
        add_without_daemon(table, hosts);
    save(table);
    return table;
}

void host_table_free(HostTable *table)
{
    g_clear_pointer(&table->client, client_free);
    g_array_unref(table->entries);
    g_free(table->inbox);
    g_ptr_array_unref(table->without_daemon);
    g_ptr_array_unref(table->failures);
    g_free(table);
}

static void add_joined_hosts(HostTable *table, const json_t *status)
{
    guint known = table->entries->len;
    const char *instance;
    json_t *joined = json_object_get(status, "joined"), *host;
    json_object_foreach (joined, instance, host)
        if (member_text(host, "host") && !find_entry(table, instance, member_text(host, "address")))
            add_entry(table, NULL, member_text(host, "host"), member_text(host, "address"),
                      instance);
    if (table->entries->len > known)
        read_clocks(table, known);
}

/* A restarted pmond has its streams back from its keeper, but does not know that this is home. */
static void reconnect(HostTable *table)
{
    Client *fresh = client_connect(NULL);
    if (!fresh)
        return;
    client_free(table->client);
    table->client = fresh;
    g_auto(Call) opening = {.request = open_request(table)};
    if (table->run->is_snapshot || host_table_is_away(table) || !client_call(fresh, &opening, NULL))
        return;
    HostEntry *self = ARRAY_AT(HostEntry, table->entries, 0);
    g_free(self->instance);
    self->instance = g_strdup(member_text(opening.reply.head, "instance"));
}

/* Asking also keeps a host sampling while it has no task. */
static TaskCount count_tasks(HostTable *table, guint count)
{
    if (client_is_broken(table->client))
        reconnect(table);
    g_autoptr(GArray) calls = calls_new();
    for (guint i = 0; i < count; i++) {
        const HostEntry *entry = ARRAY_AT(HostEntry, table->entries, i);
        calls_add(calls, host_table_name(table, entry), entry->address,
                  host_table_request(table, "run.status"));
    }
    client_call_all(table->client, calls);
    TaskCount tasks = {0};
    for (guint i = 0; i < count; i++) {
        HostEntry *entry = ARRAY_AT(HostEntry, table->entries, i);
        Call *call = ARRAY_AT(Call, calls, i);
        g_free(entry->failure);
        entry->failure = g_steal_pointer(&call->failure);
        entry->counted_ns = member_integer(call->reply.head, "clock_ns");
        entry->streams = (int)member_integer(call->reply.head, "streams");
        entry->unrecorded_threads = member_integer(call->reply.head, "unrecorded_threads");
        g_free(entry->sampling_error);
        entry->sampling_error = g_strdup(member_text(call->reply.head, "sampling_error"));
        tasks.live += entry->live = (int)member_integer(call->reply.head, "live");
        tasks.unseen += member_integer(call->reply.head, "spawned") -
                        member_integer(call->reply.head, "children");
    }
    if ((!table->run->is_finished || table->run->was_interrupted) && !table->run->is_snapshot)
        ARRAY_EACH (const Call, call, calls)
            add_joined_hosts(table, call->reply.head);
    return tasks;
}

void host_table_update(HostTable *table)
{
    if (!table->client)
        return;
    /* Clock readings thin out over a long run; the requests must outpace pmond's idle limit. */
    bool is_due = clock_now_ns() - table->clocks_read_ns > 5 * NS_PER_S;
    guint known = table->entries->len;
    count_tasks(table, is_due ? known : table->homes);
    if (table->entries->len > known)
        save(table);
    if (!is_due)
        return;
    table->clocks_read_ns = clock_now_ns();
    if (++table->clock_readings >= table->clock_due) {
        table->clock_due = table->clock_readings +
                           (table->clock_readings < 12 ? 1 : MAX(table->clock_readings / 16, 12));
        read_clocks(table, 1);
        save(table);
    }
}

void host_table_await_tasks(HostTable *table, double patience_s)
{
    /* A host that is paging may miss one call, so one that does is asked once more. */
    bool may_retry = true;
    for (int64_t started_ns = clock_now_ns();;) {
        g_usleep(clock_now_ns() - started_ns < 10 * NS_PER_S
                     ? 60000
                     : 1000000); /* also lets the hosts take a last sample */
        guint asked = table->entries->len;
        TaskCount tasks = table->client ? count_tasks(table, asked) : (TaskCount){0};
        inbox_count(table->inbox, &tasks);
        double waited_s = seconds_of(clock_now_ns() - started_ns);
        /* A spawned program may never call PVM, so it is not waited for as long. */
        bool is_quiet = !tasks.live && (tasks.unseen <= 0 || waited_s > PATIENCE_FOR_UNSEEN_S);
        if (asked != table->entries->len || (!is_quiet && waited_s <= patience_s))
            continue;
        bool has_failure = false;
        ARRAY_EACH (const HostEntry, entry, table->entries)
            has_failure |= entry->failure != NULL;
        if (!has_failure || !may_retry)
            break;
        may_retry = false;
    }
    if (table->client)
        read_clocks(table, 1);
}
