/* Applies a mapping's rules to the records of an SDDF file. */
#include "trace/convert/import/readers.h"
#include "trace/convert/import/sddf_syntax.h"

#include <math.h>
#include <string.h>

/* A rule as it applies to one descriptor. */
typedef struct {
    const SddfRule *rule;
    int fields[SDDF_KEYS]; /* or -1 for a constant, or for none */
    SddfNumber constants[SDDF_KEYS];
    char *name; /* if that is a constant */
} Binding;

typedef struct {
    uint64_t key;
    Track *track;
    SpoolEvent barrier; /* that its open call will have passed, if the kind is so */
} SddfTask;

typedef struct {
    const SddfMap *map;
    Builder *builder;
    SddfParser parser;
    OrderedMap tasks, hosts;
    const Binding *binding;
    bool has_ended;
} Sddf;

static void binding_clear(void *binding)
{
    g_free(((Binding *)binding)->name);
}

static bool is_text_key(SddfKey key)
{
    return key == KEY_NAME || key == KEY_SOURCE || key == KEY_HOST;
}

static int field_index(const SddfDescriptor *descriptor, const char *name)
{
    for (guint i = 0; name && i < descriptor->fields->len; i++)
        if (g_str_equal(ARRAY_AT(SddfField, descriptor->fields, i)->name, name))
            return (int)i;
    return -1;
}

/* Returns a key whose field is lacking or is not a number, or SDDF_KEYS. */
static SddfKey bind_keys(Binding *binding, const SddfDescriptor *descriptor)
{
    for (SddfKey key = 0; key < SDDF_KEYS; key++) {
        const char *value = binding->rule->values[key];
        char *end = "";
        binding->fields[key] = field_index(descriptor, value);
        if (!value || is_text_key(key) || (key == KEY_TASK && binding->rule->role >= ROLE_LOAD))
            continue;
        double real = binding->fields[key] < 0 ? g_ascii_strtod(value, &end) : 0;
        if (*end || !(fabs(real) < 9e18) ||
            (binding->fields[key] >= 0 &&
             ARRAY_AT(SddfField, descriptor->fields, binding->fields[key])->is_text))
            return key;
        binding->constants[key] = (SddfNumber){real, (int64_t)real};
    }
    return SDDF_KEYS;
}

static bool bind(const Sddf *sddf, SddfDescriptor *descriptor, GError **error)
{
    descriptor->bindings = ARRAY_OWNING(Binding, binding_clear);
    ARRAY_EACH (const SddfRule, rule, sddf->map->rules) {
        g_autoptr(GMatchInfo) match = NULL;
        Binding binding = {.rule = rule};
        if (!g_regex_match(rule->pattern, descriptor->name, 0, &match))
            continue;
        SddfKey lacking = bind_keys(&binding, descriptor);
        if (lacking < SDDF_KEYS && rule->is_optional)
            continue;
        if (lacking < SDDF_KEYS)
            return lines_fail(sddf->parser.lines, error,
                              "\"%s\" has no number \"%s\", which %s:%d takes as its %s",
                              descriptor->name, rule->values[lacking], sddf->map->path, rule->line,
                              sddf_key_names[lacking]);
        g_autofree char *starred = g_match_info_fetch(match, 1);
        GString *name = g_string_new(rule->values[KEY_NAME]);
        g_string_replace(name, "*", starred ? starred : descriptor->name, 1);
        binding.name = g_string_free(name, FALSE);
        g_array_append_val(descriptor->bindings, binding);
    }
    return true;
}

static SddfValue value_of(const Sddf *sddf, SddfKey key)
{
    int field = sddf->binding->fields[key];
    return field < 0 ? (SddfValue){0, 0} : *ARRAY_AT(SddfValue, sddf->parser.values, field);
}

static bool is_text_field(const Sddf *sddf, SddfKey key)
{
    return sddf->binding->fields[key] >= 0 &&
           ARRAY_AT(SddfField, sddf->parser.descriptor->fields, sddf->binding->fields[key])
               ->is_text;
}

static SddfNumber number_of(const Sddf *sddf, SddfKey key)
{
    return value_of(sddf, key).count && !is_text_field(sddf, key)
               ? *ARRAY_AT(SddfNumber, sddf->parser.numbers, value_of(sddf, key).first)
               : sddf->binding->constants[key];
}

static int64_t whole_of(const Sddf *sddf, SddfKey key, int64_t otherwise)
{
    return sddf->binding->rule->values[key] ? number_of(sddf, key).whole : otherwise;
}

/* Or NULL. A number is written into `room`. */
static const char *text_of(const Sddf *sddf, SddfKey key, char room[32])
{
    if (is_text_field(sddf, key))
        return sddf->parser.texts->str + value_of(sddf, key).first;
    if (sddf->binding->fields[key] < 0)
        return key == KEY_NAME && sddf->binding->rule->values[key]
                   ? sddf->binding->name
                   : sddf->binding->rule->values[key];
    g_snprintf(room, 32, "%" G_GINT64_FORMAT, number_of(sddf, key).whole);
    return room;
}

static __int128 ns_in(const Sddf *sddf, SddfKey key, int64_t unit_ns)
{
    SddfNumber number = number_of(sddf, key);
    return fabs(number.real) < 9e18
               ? (__int128)number.whole * unit_ns +
                     llround((number.real - (double)number.whole) * (double)unit_ns)
               : (__int128)1 << 100;
}

static SddfTask *task_of(Sddf *sddf)
{
    int64_t id = whole_of(sddf, KEY_TASK, 0);
    SddfTask *known = ordered_map_at(&sddf->tasks, (uint64_t)id);
    if (!known->track)
        known->track = builder_task(sddf->builder, (int32_t)id, "task");
    return known;
}

static void begin_task(Sddf *sddf, Track *task)
{
    char name_room[32], host_room[32];
    const char *name = text_of(sddf, KEY_NAME, name_room),
               *host = text_of(sddf, KEY_HOST, host_room);
    if (name && !g_str_equal(name, "-")) /* PVM's for one that it did not start */
        track_rename(task, sddf->map->runtime == RUNTIME_PVM && strrchr(name, '/')
                               ? strrchr(name, '/') + 1
                               : name);
    task->is_skipped = g_strcmp0(task->name, sddf->map->skipped) == 0;
    task->host = host ? builder_host(sddf->builder, host) : task->host;
    task->process = (int32_t)whole_of(sddf, KEY_RANK, task->process);
    task->parent = (int32_t)MAX(whole_of(sddf, KEY_PARENT, 0), 0);
}

static uint64_t bytes_of(const Sddf *sddf)
{
    static const uint8_t pvm_sizes[] = {1, 1, 2, 4, 4, 8, 8, 16, 8, 2, 4, 8};
    uint64_t type = (uint64_t)whole_of(sddf, KEY_PVM_TYPE, 1);
    return (uint64_t)MAX(whole_of(sddf, KEY_BYTES, 0), 0) *
           (type < sizeof pvm_sizes ? pvm_sizes[type] : 1);
}

/* A peer below 0 means that there was no message, unless its context says that the peer is lost. */
static void add_message(Sddf *sddf, Track *task, SpoolEvent spooled, int64_t peer)
{
    int64_t context = whole_of(sddf, KEY_CONTEXT, 0);
    if (peer < 0 && !context_is_lone(context))
        return;
    spooled.id = (int32_t)peer;
    spooled.tag = (int32_t)whole_of(sddf, KEY_TAG, UNKNOWN_TAG);
    spooled.context = (uint32_t)context;
    spooled.bytes = bytes_of(sddf);
    spooled.is_internal = whole_of(sddf, KEY_INTERNAL, 0);
    if (context >= sddf->map->system_contexts[0] && context <= sddf->map->system_contexts[1])
        losses_add(sddf->builder->losses, "ends of the runtime's own messages", 1);
    else
        builder_add(sddf->builder, task, &spooled);
}

/* A multicast goes once to each but the sender. */
static void add_sends(Sddf *sddf, Track *task, int64_t time_ns)
{
    SddfValue peers = value_of(sddf, KEY_PEER);
    g_autoptr(GHashTable) reached =
        sddf->binding->rule->role == ROLE_MULTICAST ? g_hash_table_new(NULL, NULL) : NULL;
    if (sddf->binding->fields[KEY_PEER] < 0)
        add_message(sddf, task, (SpoolEvent){time_ns, .kind = SPOOL_SEND},
                    whole_of(sddf, KEY_PEER, -1));
    for (guint i = 0; i < peers.count; i++) {
        int64_t peer = ARRAY_AT(SddfNumber, sddf->parser.numbers, peers.first + i)->whole;
        if (!reached || (peer != task->process && g_hash_table_add(reached, GINT_TO_POINTER(peer))))
            add_message(sddf, task, (SpoolEvent){time_ns, .kind = SPOOL_SEND}, peer);
    }
}

static void add_states(Sddf *sddf, SddfTask *known, int64_t time_ns, int64_t length_ns)
{
    char name_room[32], source_room[32];
    SddfRole role = sddf->binding->rule->role;
    Builder *builder = sddf->builder;
    length_ns = role == ROLE_STATE ? MAX(length_ns, 0) : 0;
    known->track->has_whole_states |= role == ROLE_STATE;
    if (role != ROLE_LEAVE)
        builder_add(
            builder, known->track,
            &(SpoolEvent){time_ns, SPOOL_ENTER,
                          .id = builder_site(
                              builder, builder_region(builder, text_of(sddf, KEY_NAME, name_room)),
                              text_of(sddf, KEY_SOURCE, source_room), NULL),
                          .length_ns = length_ns});
    if (role == ROLE_ENTER)
        return;
    known->barrier.time_ns = time_ns;
    if (known->barrier.kind == SPOOL_BARRIER)
        builder_add(builder, known->track, &known->barrier);
    known->barrier.kind = SPOOL_LEAVE;
    builder_add(builder, known->track,
                &(SpoolEvent){time_ns + length_ns, SPOOL_LEAVE, .flags = length_ns > 0,
                              .calls = (uint64_t)whole_of(sddf, KEY_CALLS, 1),
                              .bytes = bytes_of(sddf)});
}

static void apply_to_task(Sddf *sddf, int64_t time_ns, int64_t other_ns)
{
    char room[32];
    SddfTask *known = task_of(sddf);
    SddfRole role = sddf->binding->rule->role;
    track_reach(known->track, time_ns);
    if (role <= ROLE_STATE)
        add_states(sddf, known, time_ns, other_ns);
    else if (role <= ROLE_MULTICAST)
        add_sends(sddf, known->track, time_ns);
    else if (role == ROLE_RECEIVE)
        add_message(
            sddf, known->track,
            (SpoolEvent){time_ns, SPOOL_RECEIVE,
                         .is_posted = (sddf->binding->rule->values[KEY_OTHER_SECONDS] ||
                                       sddf->binding->rule->values[KEY_OTHER_NANOSECONDS]) &&
                                      other_ns < time_ns,
                         .posted_ns = other_ns},
            whole_of(sddf, KEY_PEER, -1));
    else if (role <= ROLE_PART)
        builder_add(sddf->builder, known->track,
                    &(SpoolEvent){time_ns,
                                  role == ROLE_JOIN ? SPOOL_COLLECTIVE_BEGIN : SPOOL_COLLECTIVE_END,
                                  (uint8_t)whole_of(sddf, KEY_WAITING, MAY_WAIT_FOR_ALL),
                                  .id = (int32_t)whole_of(sddf, KEY_ROOT, -1),
                                  .tag = (int32_t)whole_of(sddf, KEY_SEQUENCE, 0),
                                  .context = (uint32_t)whole_of(sddf, KEY_CONTEXT, 0) + 1,
                                  .bytes = bytes_of(sddf)});
    else if (role == ROLE_BARRIER)
        known->barrier = (SpoolEvent){.kind = SPOOL_BARRIER,
                                      .tag = (int32_t)whole_of(sddf, KEY_MEMBERS, -1),
                                      .context = g_str_hash(text_of(sddf, KEY_NAME, room))};
    else if (role <= ROLE_COUNTER)
        builder_add(
            sddf->builder, known->track,
            &(SpoolEvent){time_ns, role == ROLE_MARK ? SPOOL_MARK : SPOOL_VALUE,
                          .id = builder_region(sddf->builder, text_of(sddf, KEY_NAME, room)),
                          .value = number_of(sddf, KEY_VALUE).real});
    else if (role == ROLE_BEGIN)
        begin_task(sddf, known->track);
}

static bool apply(Sddf *sddf, GError **error)
{
    char name_room[32], host_room[32];
    __int128 time_ns = ns_in(sddf, KEY_SECONDS, NS_PER_S) + ns_in(sddf, KEY_MICROSECONDS, 1000) +
                       ns_in(sddf, KEY_NANOSECONDS, 1),
             other_ns =
                 ns_in(sddf, KEY_OTHER_SECONDS, NS_PER_S) + ns_in(sddf, KEY_OTHER_NANOSECONDS, 1);
    if (MAX(ABS(time_ns), ABS(other_ns)) >= SOURCE_TIME_LIMIT_NS / 2)
        return lines_fail(sddf->parser.lines, error, "a time is impossible");
    SddfRole role = sddf->binding->rule->role;
    int measure = role == ROLE_LOAD ? load_measure_named(text_of(sddf, KEY_NAME, name_room)) : -1;
    if (role < ROLE_LOAD) {
        apply_to_task(sddf, (int64_t)time_ns, (int64_t)other_ns);
    } else if (measure >= 0) {
        builder_add(sddf->builder, builder_host(sddf->builder, text_of(sddf, KEY_HOST, host_room)),
                    &(SpoolEvent){(int64_t)time_ns, SPOOL_LOAD, .id = measure,
                                  .value = number_of(sddf, KEY_VALUE).real});
    } else if (role == ROLE_LOAD) {
        losses_add(sddf->builder->losses, "values of unknown measures of load", 1);
    } else if (role == ROLE_HOST) {
        ((SddfTask *)ordered_map_at(&sddf->hosts, (uint64_t)whole_of(sddf, KEY_ID, 0)))->track =
            builder_host(sddf->builder, text_of(sddf, KEY_NAME, name_room));
    } else if (role == ROLE_EPOCH) {
        sddf->builder->knows_epoch = (sddf->builder->epoch_ns = (int64_t)other_ns) > 0;
    }
    sddf->has_ended |= role == ROLE_LAST;
    return true;
}

static bool read_record(Sddf *sddf, GError **error)
{
    SddfDescriptor *descriptor = sddf->parser.descriptor;
    if (!descriptor->bindings && !bind(sddf, descriptor, error))
        return false;
    g_autofree char *what =
        descriptor->bindings->len ? NULL : g_strdup_printf("records \"%.60s\"", descriptor->name);
    if (what)
        losses_add(sddf->builder->losses, what, 1);
    ARRAY_EACH (const Binding, binding, descriptor->bindings) {
        sddf->binding = binding;
        if (!apply(sddf, error))
            return false;
    }
    return true;
}

static bool finish(Sddf *sddf, GError **error)
{
    ARRAY_EACH (const SddfRule, rule, sddf->map->rules)
        if (rule->role == ROLE_LAST && !sddf->has_ended)
            return lines_fail(sddf->parser.lines, error,
                              "the file is truncated here: its last record is missing");
    ARRAY_EACH (const SddfTask, task, sddf->tasks.rows) {
        const SddfTask *host =
            sddf->map->host_mask
                ? ordered_map_find(&sddf->hosts, task->key & (uint64_t)sddf->map->host_mask)
                : NULL;
        task->track->host = host && !task->track->host ? host->track : task->track->host;
    }
    return true;
}

bool read_sddf(Lines *lines, const SddfMap *map, Builder *builder, GError **error)
{
    Sddf sddf = {
        map,  builder, sddf_parser_new(lines), ORDERED_MAP_OF(SddfTask), ORDERED_MAP_OF(SddfTask),
        NULL, false};
    builder->runtime = map->runtime;
    builder->is_pmons = map->is_pmons;
    builder->source = g_strdup(map->title);
    while (builder_is_sound(builder) && sddf_next(&sddf.parser, error) && read_record(&sddf, error))
        continue;
    bool is_read = !*error && (!builder_is_sound(builder) || finish(&sddf, error));
    sddf_parser_clear(&sddf.parser);
    ordered_map_clear(&sddf.tasks);
    ordered_map_clear(&sddf.hosts);
    return is_read;
}
