#include "trace/convert/import/otf2_events.h"

#include <math.h>

#define EVENT                                                                                      \
    OTF2_LocationRef id, OTF2_TimeStamp tick, uint64_t position, void *data,                       \
        OTF2_AttributeList *attributes

/* Those of collectives that do not block are numbered as they end, and so apart from the others. */
static const uint32_t deferred_contexts = 1U << 31;

typedef struct {
    uint64_t key;
    int32_t sequence;
} Sequence;

static int64_t ns_at(const Location *location, OTF2_TimeStamp tick)
{
    const Definitions *definitions = location->definitions;
    __int128 ns =
        (((__int128)tick - definitions->first_tick) * NS_PER_S + definitions->ticks_per_s / 2) /
        definitions->ticks_per_s;
    return (int64_t)CLAMP(ns, 1 - SOURCE_TIME_LIMIT_NS, SOURCE_TIME_LIMIT_NS - 1);
}

static Track *task_of(Location *location)
{
    if (!location->task) {
        location->task = builder_task(location->builder, location->rank, location->name);
        location->task->host = location->host;
    }
    return location->task;
}

static OTF2_CallbackCode understood(Location *location)
{
    location->understood++;
    return builder_is_sound(location->builder) ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

static OTF2_CallbackCode add(Location *location, SpoolEvent spooled)
{
    builder_add(location->builder, task_of(location), &spooled);
    return understood(location);
}

static OTF2_CallbackCode stop(Location *location, const char *fault)
{
    location->fault = fault;
    return OTF2_CALLBACK_INTERRUPT;
}

static uint64_t attribute_of(const Location *location, const OTF2_AttributeList *attributes,
                             OwnAttribute which, uint64_t otherwise)
{
    if (location->builder->is_pmons &&
        OTF2_AttributeList_TestAttributeByID(attributes, location->attributes[which]))
        OTF2_AttributeList_GetUint64(attributes, location->attributes[which], &otherwise);
    return otherwise;
}

/* pmon has no model of accelerators. As a task, a stream would seem to compute between its kernels,
 * and to share in the ranks' work. So each kernel is a counter, which is 1 while it runs. */
static OTF2_CallbackCode add_kernel(Location *location, OTF2_TimeStamp tick, OTF2_RegionRef region,
                                    bool is_running)
{
    g_autofree char *name = g_strdup_printf(
        "%s (%s)", definitions_name(location->definitions, OF_REGIONS, region), location->stream);
    return add(location,
               (SpoolEvent){ns_at(location, tick), SPOOL_VALUE,
                            .id = builder_region(location->builder, name), .value = is_running});
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    Location *location = data;
    const Definitions *definitions = location->definitions;
    Definition *known = definition_of(definitions, OF_REGIONS, region);
    if (!known)
        return stop(location, "it enters a region that is not defined");
    if (location->stream)
        return add_kernel(location, tick, region, true);
    if (!known->made) {
        g_autofree char *source =
            known->line
                ? g_strdup_printf("%s:%u", definitions_text(definitions, known->other), known->line)
                : NULL;
        known->made =
            1 + builder_site(
                    location->builder,
                    builder_region(location->builder, definitions_text(definitions, known->name)),
                    source,
                    location->builder->is_pmons ? definitions_text(definitions, known->description)
                                                : NULL);
    }
    return add(location, (SpoolEvent){ns_at(location, tick), SPOOL_ENTER, .id = known->made - 1});
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    if (((const Location *)data)->stream)
        return add_kernel(data, tick, region, false);
    return add(data, (SpoolEvent){ns_at(data, tick), SPOOL_LEAVE,
                                  .calls = attribute_of(data, attributes, ATTRIBUTE_CALLS, 1),
                                  .bytes = attribute_of(data, attributes, ATTRIBUTE_BYTES, 0)});
}

static bool has_member(const Definition *group, int32_t rank)
{
    ARRAY_EACH (const uint64_t, member, group->members)
        if (*member == (uint64_t)rank)
            return true;
    return false;
}

/* In the world, or -1. On an inter-communicator it is one of the other side. */
static int32_t rank_in(const Location *location, OTF2_CommRef communicator, uint32_t member)
{
    const Definition *known = definition_of(location->definitions, OF_COMMUNICATORS, communicator),
                     *group = known ? definition_of(location->definitions, OF_GROUPS, known->parent)
                                    : NULL;
    if (group && known->other != OTF2_UNDEFINED_GROUP && has_member(group, location->rank))
        group = definition_of(location->definitions, OF_GROUPS, known->other);
    if (!group || member > INT32_MAX)
        return -1;
    return group->kind == OTF2_GROUP_TYPE_COMM_SELF ? location->rank
           : group->is_global                       ? (int32_t)member
           : member < group->members->len ? (int32_t)*ARRAY_AT(uint64_t, group->members, member)
                                          : -1;
}

static uint32_t context_of(const Location *location, OTF2_CommRef communicator)
{
    Definition *known = location->builder->is_pmons
                            ? definition_of(location->definitions, OF_COMMUNICATORS, communicator)
                            : NULL;
    if (known && !known->made) {
        known->made = (int32_t)communicator + 1;
        for (int i = 0; i < (int)G_N_ELEMENTS(lone_context_names); i++)
            if (g_str_equal(definitions_text(location->definitions, known->name),
                            lone_context_names[i]))
                known->made = CONTEXT_UNMATCHED_SEND + i;
    }
    return known ? (uint32_t)known->made : communicator + 1;
}

static SpoolEvent message_of(Location *location, SpoolKind kind, OTF2_TimeStamp tick,
                             const OTF2_AttributeList *attributes, uint32_t peer,
                             OTF2_CommRef communicator, uint32_t tag, uint64_t bytes)
{
    return (SpoolEvent){ns_at(location, tick),
                        (uint8_t)kind,
                        .is_internal =
                            attribute_of(location, attributes, ATTRIBUTE_OF_COLLECTIVE, 0),
                        .id = rank_in(location, communicator, peer),
                        .tag = (int32_t)tag,
                        .context = context_of(location, communicator),
                        .bytes = bytes};
}

static OTF2_CallbackCode on_send(EVENT, uint32_t peer, OTF2_CommRef communicator, uint32_t tag,
                                 uint64_t bytes)
{
    return add(data,
               message_of(data, SPOOL_SEND, tick, attributes, peer, communicator, tag, bytes));
}

static OTF2_CallbackCode on_receive(EVENT, uint32_t peer, OTF2_CommRef communicator, uint32_t tag,
                                    uint64_t bytes)
{
    return add(data,
               message_of(data, SPOOL_RECEIVE, tick, attributes, peer, communicator, tag, bytes));
}

static void keep_request(Location *location, uint64_t request, SpoolEvent spooled)
{
    g_hash_table_insert(location->requests, GSIZE_TO_POINTER(request),
                        g_memdup2(&spooled, sizeof spooled));
}

/* Or NULL. */
static SpoolEvent *take_request(Location *location, uint64_t request)
{
    void *spooled = NULL;
    g_hash_table_steal_extended(location->requests, GSIZE_TO_POINTER(request), NULL, &spooled);
    return spooled;
}

static OTF2_CallbackCode on_deferred_send(EVENT, uint32_t peer, OTF2_CommRef communicator,
                                          uint32_t tag, uint64_t bytes, uint64_t request)
{
    Location *location = data;
    SpoolEvent spooled =
        message_of(location, SPOOL_SEND, tick, attributes, peer, communicator, tag, bytes);
    spooled.flags = MESSAGE_DEFERRED;
    if (bytes >= HELD_SEND_BYTES || location->builder->is_pmons)
        keep_request(location, request, spooled);
    return add(location, spooled);
}

static OTF2_CallbackCode on_sent(EVENT, uint64_t request)
{
    g_autofree SpoolEvent *send = take_request(data, request);
    if (!send || send->kind != SPOOL_SEND)
        return understood(data);
    return add(data, (SpoolEvent){ns_at(data, tick), SPOOL_SENT, .is_posted = true, .id = send->id,
                                  .tag = send->tag, .posted_ns = send->time_ns});
}

/* No two have the same time, which keeps their order. */
static OTF2_CallbackCode on_post(EVENT, uint64_t request)
{
    Location *location = data;
    location->last_posted_ns = MAX(ns_at(location, tick), location->last_posted_ns + 1);
    keep_request(location, request, (SpoolEvent){location->last_posted_ns, .kind = SPOOL_RECEIVE});
    location->builder->unended_receives++;
    return understood(location);
}

static OTF2_CallbackCode on_cancelled(EVENT, uint64_t request)
{
    g_autofree SpoolEvent *begun = take_request(data, request);
    ((Location *)data)->builder->unended_receives -= begun && begun->kind == SPOOL_RECEIVE;
    return understood(data);
}

static OTF2_CallbackCode on_posted_receive(EVENT, uint32_t peer, OTF2_CommRef communicator,
                                           uint32_t tag, uint64_t bytes, uint64_t request)
{
    g_autofree SpoolEvent *post = take_request(data, request);
    SpoolEvent spooled =
        message_of(data, SPOOL_RECEIVE, tick, attributes, peer, communicator, tag, bytes);
    if ((spooled.is_posted = post && post->kind == SPOOL_RECEIVE)) {
        spooled.posted_ns = post->time_ns;
        ((Location *)data)->builder->unended_receives--;
    }
    return add(data, spooled);
}

/* A collective is known only at its end. It is taken to begin with the call that it ends in. */
static OTF2_CallbackCode add_collective(Location *location, SpoolEvent spooled,
                                        OTF2_CommRef communicator, uint32_t root)
{
    const Definition *known = definition_of(location->definitions, OF_COMMUNICATORS, communicator),
                     *group = known ? definition_of(location->definitions, OF_GROUPS, known->parent)
                                    : NULL;
    if (!group || group->kind == OTF2_GROUP_TYPE_COMM_SELF)
        return group ? understood(location) : OTF2_CALLBACK_SUCCESS;
    spooled.id = known->other == OTF2_UNDEFINED_GROUP ? rank_in(location, communicator, root) : -1;
    spooled.flags = spooled.id < 0 || !spooled.bytes ? MAY_WAIT_FOR_ALL : spooled.flags;
    spooled.context += communicator + 1;
    spooled.tag =
        ++((Sequence *)ordered_map_at(location->sequences,
                                      key_of_pair(location->rank, (int32_t)spooled.context)))
              ->sequence;
    builder_add(location->builder, task_of(location), &spooled);
    spooled.kind = SPOOL_COLLECTIVE_END;
    return add(location, spooled);
}

static OTF2_CallbackCode on_collective_end(EVENT, OTF2_CollectiveOp operation,
                                           OTF2_CommRef communicator, uint32_t root, uint64_t sent,
                                           uint64_t received)
{
    return add_collective(
        data,
        (SpoolEvent){ns_at(data, tick), SPOOL_COLLECTIVE_BEGIN, (uint8_t)otf2_waiting_in(operation),
                     .bytes = sent && received ? MIN(sent, received) : MAX(sent, received)},
        communicator, root);
}

static OTF2_CallbackCode on_deferred_collective(EVENT, OTF2_CollectiveOp operation,
                                                OTF2_CommRef communicator, uint32_t root,
                                                uint64_t sent, uint64_t received, uint64_t request)
{
    const Location *location = data;
    return add_collective(
        data,
        (SpoolEvent){ns_at(data, tick), SPOOL_COLLECTIVE_BEGIN, MAY_WAIT_FOR_ALL,
                     .context = deferred_contexts,
                     .bytes = location->builder->is_pmons ? 0 : MAX(sent, received)},
        communicator, root);
}

static OTF2_CallbackCode on_collective_begin(EVENT)
{
    return understood(data);
}

/* It says nothing that the call around it and the request's end do not. */
static OTF2_CallbackCode on_request(EVENT, uint64_t request)
{
    return understood(data);
}

static OTF2_CallbackCode on_metric(EVENT, OTF2_MetricRef metric, uint8_t count,
                                   const OTF2_Type *types, const OTF2_MetricValue *values)
{
    Location *location = data;
    const Definitions *definitions = location->definitions;
    const Definition *known = definition_of(definitions, OF_METRICS, metric);
    known =
        known && !known->members ? definition_of(definitions, OF_METRICS, known->parent) : known;
    for (guint i = 0; i < count; i++) {
        Definition *member =
            known && known->members && i < known->members->len
                ? definition_of(definitions, OF_MEMBERS, *ARRAY_AT(uint64_t, known->members, i))
                : NULL;
        if (!member)
            return stop(location, "it has a metric that is not defined");
        const char *name = definitions_text(definitions, member->name);
        double value = (types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
                        : types[i] == OTF2_TYPE_INT64 ? (double)values[i].signed_int
                                                      : (double)values[i].unsigned_int) *
                       pow(member->kind == OTF2_BASE_BINARY ? 2 : 10, (double)member->exponent);
        bool is_load = location->host && location->builder->is_pmons && member->key < LOAD_COUNT;
        member->made =
            member->made || is_load ? member->made : 1 + builder_region(location->builder, name);
        builder_add(location->builder, is_load ? location->host : task_of(location),
                    &(SpoolEvent){ns_at(location, tick), is_load ? SPOOL_LOAD : SPOOL_VALUE,
                                  .id = is_load ? (int32_t)member->key : member->made - 1,
                                  .value = value});
    }
    return understood(location);
}

static OTF2_CallbackCode on_text(EVENT, OTF2_ParameterRef parameter, OTF2_StringRef text)
{
    const Location *location = data;
    g_autofree char *name =
        location->builder->is_pmons
            ? g_strdup(definitions_text(location->definitions, text))
            : g_strjoin("=", definitions_name(location->definitions, OF_PARAMETERS, parameter),
                        definitions_text(location->definitions, text), NULL);
    return add(data, (SpoolEvent){ns_at(data, tick), SPOOL_MARK,
                                  .id = builder_region(location->builder, name)});
}

static OTF2_CallbackCode on_integer(EVENT, OTF2_ParameterRef parameter, int64_t value)
{
    const Location *location = data;
    return add(data, (SpoolEvent){ns_at(data, tick), SPOOL_VALUE,
                                  .id = builder_region(location->builder,
                                                       definitions_name(location->definitions,
                                                                        OF_PARAMETERS, parameter)),
                                  .value = (double)value});
}

static OTF2_CallbackCode on_count(EVENT, OTF2_ParameterRef parameter, uint64_t value)
{
    return on_integer(id, tick, position, data, attributes, parameter,
                      (int64_t)MIN(value, INT64_MAX));
}

static OTF2_CallbackCode on_program_end(EVENT, int64_t status)
{
    track_reach(task_of(data), ns_at(data, tick));
    return understood(data);
}

static OTF2_CallbackCode on_program_begin(EVENT, OTF2_StringRef name, uint32_t count,
                                          const OTF2_StringRef *arguments)
{
    Location *location = data;
    const char *path = definitions_text(location->definitions, name);
    location->program =
        strrchr(path, '/') && !location->builder->is_pmons ? strrchr(path, '/') + 1 : path;
    track_rename(task_of(location), location->program);
    return on_program_end(id, tick, position, data, attributes, 0);
}

static OTF2_CallbackCode on_thread(EVENT, OTF2_CommRef contingent, uint64_t sequence)
{
    return on_program_end(id, tick, position, data, attributes, 0);
}

OTF2_EvtReaderCallbacks *otf2_event_callbacks(void)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_deferred_send);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, on_sent);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_receive);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, on_post);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_posted_receive);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, on_cancelled);
    OTF2_EvtReaderCallbacks_SetMpiRequestTestCallback(callbacks, on_request);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks, on_collective_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_collective_end);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(callbacks, on_request);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks,
                                                                     on_deferred_collective);
    OTF2_EvtReaderCallbacks_SetMetricCallback(callbacks, on_metric);
    OTF2_EvtReaderCallbacks_SetParameterStringCallback(callbacks, on_text);
    OTF2_EvtReaderCallbacks_SetParameterIntCallback(callbacks, on_integer);
    OTF2_EvtReaderCallbacks_SetParameterUnsignedIntCallback(callbacks, on_count);
    OTF2_EvtReaderCallbacks_SetProgramBeginCallback(callbacks, on_program_begin);
    OTF2_EvtReaderCallbacks_SetProgramEndCallback(callbacks, on_program_end);
    OTF2_EvtReaderCallbacks_SetThreadBeginCallback(callbacks, on_thread);
    OTF2_EvtReaderCallbacks_SetThreadEndCallback(callbacks, on_thread);
    return callbacks;
}
