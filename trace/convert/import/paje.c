/* A container is a process. Each of its types of state is one task, since they overlap freely. */
#include "trace/convert/import/paje.h"

#include "trace/convert/import/names.h"
#include "trace/convert/import/paje_links.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THINGS = 1 << 21 };

typedef struct {
    PajeKind kind;
    int number;
    char *name;
    Names values; /* an alias or a name to its region, plus one */
} Type;

typedef struct Container {
    int number;
    char *name;
    const Type *type;
    struct Container *parent;
    int32_t process;
    Track *host, *first_task;
    bool is_host, has_states, is_destroyed;
    int64_t start_ns, end_ns;
    bool has_pop; /* of its first task, at `pop_ns`, which is not played yet */
    int64_t pop_ns;
    bool has_irecv, is_in_wait;
    int64_t irecv_ns;
} Container;

/* A container's states of one type, or one of its variables. */
typedef struct {
    uint64_t key;
    Track *task;
    Container *container;
    bool has_begun;
    uint64_t position;
    SpoolEvent last;
} Entity;

typedef struct {
    Lines *lines;
    PajeSyntax *syntax;
    Builder *builder;
    GPtrArray *all_types, *all_containers;
    Names *types, *containers; /* by alias and by name */
    OrderedMap entities;
    Links links;
    GString *key;
    Container *run; /* if pmon wrote the file */
    int64_t end_ns;
    uint64_t other_fields;
} Paje;

static void type_free(void *data)
{
    Type *type = data;
    g_free(type->name);
    names_clear(&type->values);
    g_free(type);
}

static void container_free(void *container)
{
    g_free(((Container *)container)->name);
    g_free(container);
}

/* Names need not be unique, so an alias outranks one. */
static void list_under(Names *table, const char *alias, const char *name, void *thing)
{
    if (alias && *alias)
        names_put(table, alias, thing);
    if (!alias || !*alias || !names_find(table, name))
        names_put(table, name, thing);
}

static void add_type(Paje *paje, PajeKind kind, const char *alias, const char *name)
{
    Type *type = g_memdup2(&(Type){kind, (int)paje->all_types->len, g_strdup(name), names_new()},
                           sizeof *type);
    g_ptr_array_add(paje->all_types, type);
    list_under(paje->types, alias, name, type);
}

static Container *add_container(Paje *paje, const char *alias, const char *name)
{
    int number = (int)paje->all_containers->len;
    Container *container =
        g_memdup2(&(Container){number, g_strdup(name), .process = number}, sizeof *container);
    g_ptr_array_add(paje->all_containers, container);
    list_under(paje->containers, alias, name, container);
    return container;
}

static void *find(const Paje *paje, const Names *table, const char *name, GError **error)
{
    void *found = names_find(table, name);
    if (!found)
        lines_fail(paje->lines, error, "there is no %s \"%s\"",
                   table == paje->types ? "type" : "container", name);
    return found;
}

/* A field of our own counts only if it is a whole number. */
static int64_t number_in(const PajeEvent *event, PajeField field, int64_t otherwise)
{
    char *end;
    const char *text = event->fields[field];
    int64_t number = text ? strtoll(text, &end, 10) : 0;
    return text && end > text && (!*end || *end == '.') ? number : otherwise;
}

static uint64_t size_in(const PajeEvent *event)
{
    return (uint64_t)MAX(number_in(event, FIELD_SIZE, 0), 0);
}

static Track *add_task(Paje *paje, Container *container)
{
    Track *task = builder_task(paje->builder, container->process, container->name);
    task->host = container->host;
    if (container->type)
        track_reach(task, container->start_ns);
    return task;
}

static Track *first_task(Paje *paje, Container *container)
{
    return container->first_task ? container->first_task
                                 : (container->first_task = add_task(paje, container));
}

static bool create(Paje *paje, const PajeEvent *event, GError **error)
{
    const Type *type = find(paje, paje->types, event->fields[FIELD_TYPE], error);
    Container *parent =
        type ? find(paje, paje->containers, event->fields[FIELD_CONTAINER], error) : NULL;
    if (!parent)
        return false;
    Container *container =
        add_container(paje, event->fields[FIELD_ALIAS], event->fields[FIELD_NAME]);
    container->type = type;
    container->parent = parent;
    container->start_ns = event->time_ns;
    container->is_host = !g_ascii_strcasecmp(type->name, "host") ||
                         !g_ascii_strcasecmp(type->name, "node") ||
                         !g_ascii_strcasecmp(type->name, "machine");
    container->host =
        container->is_host ? builder_host(paje->builder, container->name) : parent->host;
    if (event->fields[FIELD_EPOCH] && container->number == 1) {
        paje->run = container;
        paje->builder->renumbers = false;
        paje->builder->is_pmons = true;
        if (!paje_time(paje->syntax, event->fields[FIELD_EPOCH], &paje->builder->epoch_ns, error))
            return false;
        paje->builder->knows_epoch = paje->builder->epoch_ns > 0;
    } else if (paje->run && event->fields[FIELD_PROGRAM]) {
        container->process = (int32_t)number_in(event, FIELD_RANK, 0);
        track_rename(first_task(paje, container), event->fields[FIELD_PROGRAM]);
    }
    return true;
}

static int32_t region_of(Paje *paje, const Type *type, const char *value)
{
    int32_t known = GPOINTER_TO_INT(names_find(&type->values, value));
    return known ? known - 1 : builder_region(paje->builder, value);
}

static Entity *entity_of(Paje *paje, Container *container, const Type *type)
{
    Entity *entity = ordered_map_at(&paje->entities, key_of_pair(container->number, type->number));
    entity->container = container;
    return entity;
}

/* SimGrid pops a wait's state first, and then ends the links that it waited for. So a pop is held
 * back until something else comes. */
static void play_held_pop(Paje *paje, Container *container)
{
    if (container->has_pop)
        builder_add(paje->builder, container->first_task,
                    &(SpoolEvent){container->pop_ns, SPOOL_LEAVE, .calls = 1});
    container->has_pop = false;
}

/* A link that ends in MPI_Wait or the like was asked for no later than the last MPI_Irecv. */
static void note_call(const Paje *paje, Container *container, int32_t region, int64_t time_ns)
{
    const char *name = builder_region_name(paje->builder, region);
    container->is_in_wait = strstr(name, "MPI_Wait") || strstr(name, "MPI_Test");
    if (strstr(name, "MPI_Irecv")) {
        container->has_irecv = true;
        container->irecv_ns = time_ns;
    }
}

static bool play_state(Paje *paje, const PajeEvent *event, Container *container, const Type *type,
                       GError **error)
{
    Entity *entity = entity_of(paje, container, type);
    if (!entity->task && container->has_states) {
        g_autofree char *name = g_strdup_printf("%s (%s)", container->name, type->name);
        track_rename(entity->task = add_task(paje, container), name);
    } else if (!entity->task)
        entity->task = first_task(paje, container);
    else if (event->time_ns < entity->last.time_ns)
        return lines_fail(paje->lines, error, "the states of %s go back in time", container->name);
    container->has_states = true;
    entity->last.time_ns = event->time_ns;
    if (event->kind == PAJE_POP && !entity->task->depth)
        return lines_fail(paje->lines, error, "%s has no state of %s to pop", container->name,
                          type->name);
    if (event->kind == PAJE_POP && !paje->run && entity->task == container->first_task) {
        container->has_pop = true;
        container->pop_ns = event->time_ns;
        return true;
    }
    for (uint32_t left = event->kind == PAJE_POP    ? 1
                         : event->kind == PAJE_PUSH ? 0
                                                    : entity->task->depth;
         left; left--)
        builder_add(
            paje->builder, entity->task,
            &(SpoolEvent){event->time_ns, SPOOL_LEAVE,
                          .calls = paje->run ? (uint64_t)number_in(event, FIELD_CALLS, 1) : 1,
                          .bytes = paje->run ? size_in(event) : 0});
    paje->other_fields += !paje->run && event->fields[FIELD_SIZE];
    if (event->kind > PAJE_PUSH)
        return true;
    int32_t region = region_of(paje, type, event->fields[FIELD_VALUE]);
    note_call(paje, container, region, event->time_ns);
    builder_add(paje->builder, entity->task,
                &(SpoolEvent){
                    event->time_ns, SPOOL_ENTER,
                    .id = builder_site(paje->builder, region, event->fields[FIELD_SOURCE], NULL)});
    return true;
}

/* Changes at one time are one value. */
static bool play_variable(Paje *paje, const PajeEvent *event, Container *container,
                          const Type *type, GError **error)
{
    char *end;
    double value = g_ascii_strtod(event->fields[FIELD_VALUE], &end);
    if (*end || end == event->fields[FIELD_VALUE])
        return lines_fail(paje->lines, error, "\"%s\" is not a number", event->fields[FIELD_VALUE]);
    Entity *entity = entity_of(paje, container, type);
    if (!entity->task) {
        int measure = container->is_host ? load_measure_named(type->name) : -1;
        entity->task = measure >= 0 ? container->host : first_task(paje, container);
        entity->last =
            (SpoolEvent){.kind = measure >= 0 ? SPOOL_LOAD : SPOOL_VALUE,
                         .id = measure >= 0 ? measure : builder_region(paje->builder, type->name)};
    }
    bool is_same_time = entity->has_begun && entity->last.time_ns == event->time_ns && !paje->run;
    entity->has_begun = true;
    entity->last.time_ns = event->time_ns;
    entity->last.value = event->kind == PAJE_SET
                             ? value
                             : entity->last.value + (event->kind == PAJE_ADD ? value : -value);
    if (is_same_time)
        spool_list_replace(&paje->builder->spool, &entity->task->events, entity->position,
                           &entity->last);
    else
        entity->position = builder_add(paje->builder, entity->task, &entity->last);
    return true;
}

static void play_event(Paje *paje, const PajeEvent *event, Container *container, const Type *type)
{
    const char *value = event->fields[FIELD_VALUE];
    int lapsed = paje->run && container->is_host ? load_measure_named(value) : -1;
    if (lapsed >= 0) {
        builder_add(paje->builder, container->host,
                    &(SpoolEvent){event->time_ns, SPOOL_LOAD, .id = lapsed, .value = NAN});
        return;
    }
    SpoolEvent spooled = {event->time_ns, .id = (int32_t)number_in(event, FIELD_RANK, -1),
                          .bytes = size_in(event)};
    if (paje->run && event->fields[FIELD_COMMUNICATOR]) {
        spooled.kind = g_str_equal(value, "begin") ? SPOOL_COLLECTIVE_BEGIN : SPOOL_COLLECTIVE_END;
        spooled.flags = (uint8_t)number_in(event, FIELD_WAITING, MAY_WAIT_FOR_ALL);
        spooled.context = (uint32_t)number_in(event, FIELD_COMMUNICATOR, 0) + 1;
        spooled.tag = (int32_t)number_in(event, FIELD_SEQUENCE, 0);
    } else if (paje->run && event->fields[FIELD_TAG]) {
        spooled.kind = g_str_has_prefix(value, "send") ? SPOOL_SEND : SPOOL_RECEIVE;
        spooled.is_internal = g_str_has_suffix(value, "collective");
        spooled.context = (uint32_t)number_in(event, FIELD_CONTEXT, 0);
        spooled.tag = (int32_t)number_in(event, FIELD_TAG, 0);
    } else {
        spooled = (SpoolEvent){event->time_ns, SPOOL_MARK, .id = region_of(paje, type, value)};
    }
    builder_add(paje->builder, first_task(paje, container), &spooled);
}

/* A key is unique within its type and the container that holds the link. */
static bool play_link(Paje *paje, const PajeEvent *event, const Container *holder, const Type *type,
                      GError **error)
{
    Container *container = find(paje, paje->containers, event->fields[FIELD_END], error);
    SpoolEvent spooled = {event->time_ns,
                          event->kind == PAJE_START_LINK ? SPOOL_SEND : SPOOL_RECEIVE,
                          .id = -1,
                          .tag = (int32_t)number_in(event, FIELD_TAG, UNKNOWN_TAG),
                          .bytes = size_in(event),
                          .is_internal =
                              paje->run && g_strcmp0(event->fields[FIELD_VALUE], "c") == 0};
    if (!container ||
        (paje->run && event->fields[FIELD_POSTED] &&
         !paje_time(paje->syntax, event->fields[FIELD_POSTED], &spooled.posted_ns, error)))
        return false;
    if (event->kind == PAJE_START_LINK || event->time_ns != container->pop_ns)
        play_held_pop(paje, container);
    spooled.is_posted =
        paje->run && event->fields[FIELD_POSTED] && spooled.posted_ns < spooled.time_ns;
    if (!paje->run && event->kind != PAJE_START_LINK && container->is_in_wait &&
        container->has_irecv && container->irecv_ns < spooled.time_ns) {
        spooled.is_posted = true;
        spooled.posted_ns = container->irecv_ns;
    }
    paje->builder->doubtful_messages +=
        event->kind == PAJE_START_LINK && g_strcmp0(event->fields[FIELD_VALUE], "G") == 0;
    g_string_truncate(paje->key, 0);
    for (uint64_t scope = (uint64_t)holder->number * MOST_THINGS + (uint64_t)type->number, i = 0;
         i < 6; i++, scope >>= 7)
        g_string_append_c(paje->key, (char)(scope | 0x80));
    return links_add_end(&paje->links, g_string_append(paje->key, event->fields[FIELD_KEY])->str,
                         first_task(paje, container), spooled) ||
           lines_fail(paje->lines, error, "the link \"%s\" has %s already",
                      event->fields[FIELD_KEY], spooled.kind == SPOOL_SEND ? "started" : "ended");
}

static bool play_entity(Paje *paje, const PajeEvent *event, GError **error)
{
    PajeKind wanted = event->kind <= PAJE_RESET      ? PAJE_STATE_TYPE
                      : event->kind == PAJE_EVENT    ? PAJE_EVENT_TYPE
                      : event->kind <= PAJE_SUBTRACT ? PAJE_VARIABLE_TYPE
                                                     : PAJE_LINK_TYPE;
    const Type *type = find(paje, paje->types, event->fields[FIELD_TYPE], error);
    Container *container =
        type ? find(paje, paje->containers, event->fields[FIELD_CONTAINER], error) : NULL;
    if (!container)
        return false;
    if (type->kind != wanted)
        return lines_fail(paje->lines, error, "%s is a type of another kind", type->name);
    paje->other_fields += (uint64_t)event->other_fields;
    if (wanted != PAJE_LINK_TYPE)
        play_held_pop(paje, container);
    if (container->is_destroyed)
        losses_add(paje->builder->losses, "events after their container was destroyed", 1);
    else if (wanted == PAJE_EVENT_TYPE)
        play_event(paje, event, container, type);
    else if (wanted == PAJE_LINK_TYPE && g_strcmp0(event->fields[FIELD_VALUE], "topology") == 0)
        losses_add(paje->builder->losses, "links that are SimGrid's wiring",
                   event->kind == PAJE_START_LINK);
    else if (wanted == PAJE_LINK_TYPE)
        return play_link(paje, event, container, type, error);
    else
        return (wanted == PAJE_STATE_TYPE ? play_state : play_variable)(paje, event, container,
                                                                        type, error);
    return true;
}

static bool play(Paje *paje, const PajeEvent *event, GError **error)
{
    if (paje->all_types->len == MOST_THINGS || paje->all_containers->len == MOST_THINGS)
        return lines_fail(paje->lines, error,
                          "there are more than the limit of %d types or containers", MOST_THINGS);
    paje->end_ns = event->fields[FIELD_TIME] ? MAX(paje->end_ns, event->time_ns) : paje->end_ns;
    if (event->kind < PAJE_VALUE) {
        add_type(paje, event->kind, event->fields[FIELD_ALIAS], event->fields[FIELD_NAME]);
    } else if (event->kind == PAJE_VALUE) {
        Type *type = find(paje, paje->types, event->fields[FIELD_TYPE], error);
        if (type)
            list_under(
                &type->values, event->fields[FIELD_ALIAS], event->fields[FIELD_NAME],
                GINT_TO_POINTER(builder_region(paje->builder, event->fields[FIELD_NAME]) + 1));
        return type != NULL;
    } else if (event->kind == PAJE_DESTROY) {
        Container *container = find(paje, paje->containers, event->fields[FIELD_NAME], error);
        if (container && !container->is_destroyed) {
            container->is_destroyed = true;
            container->end_ns = event->time_ns;
        }
        return container != NULL;
    } else if (event->kind == PAJE_OTHER) {
        losses_add(paje->builder->losses, "events of kinds that Pajé does not define", 1);
    } else {
        return (event->kind == PAJE_CREATE ? create : play_entity)(paje, event, error);
    }
    return true;
}

/* A container ends with its parent, which was created before it, or else with the trace. */
static bool finish(Paje *paje, GError **error)
{
    if (paje->run && !paje->run->is_destroyed)
        return lines_fail(paje->lines, error,
                          "the file is truncated here: its run is never destroyed");
    POINTERS_EACH (Container, container, paje->all_containers) {
        play_held_pop(paje, container);
        container->end_ns = container->is_destroyed ? container->end_ns
                            : container->parent     ? container->parent->end_ns
                                                    : paje->end_ns;
        if (container->first_task)
            track_reach(container->first_task, container->end_ns);
    }
    ARRAY_EACH (const Entity, entity, paje->entities.rows)
        track_reach(entity->task, entity->container->end_ns);
    losses_add(paje->builder->losses, "other ends of links, which the file lacks",
               links_open_count(&paje->links));
    losses_add(paje->builder->losses, "values of fields that its writer added", paje->other_fields);
    paje->builder->source = g_strdup(paje->run ? "pmon's Pajé" : "Pajé");
    return true;
}

bool read_paje(Lines *lines, double unit_s, Builder *builder, GError **error)
{
    g_autoptr(PajeSyntax) syntax = paje_syntax_new(lines, unit_s);
    g_autoptr(GPtrArray) all_types = g_ptr_array_new_with_free_func(type_free),
                         all_containers = g_ptr_array_new_with_free_func(container_free);
    g_auto(Names) types = names_new(), containers = names_new();
    g_autoptr(GString) key = g_string_new(NULL);
    Paje paje = {lines,
                 syntax,
                 builder,
                 all_types,
                 all_containers,
                 &types,
                 &containers,
                 ORDERED_MAP_OF(Entity),
                 links_new(builder),
                 key,
                 NULL,
                 INT64_MIN,
                 0};
    builder->renumbers = true;
    add_type(&paje, PAJE_CONTAINER_TYPE, "/", "0");
    add_container(&paje, "/", "0");
    for (PajeEvent event; builder_is_sound(builder) && paje_next(syntax, &event, error) &&
                          play(&paje, &event, error);)
        continue;
    bool is_read = !*error && (!builder_is_sound(builder) || finish(&paje, error));
    ordered_map_clear(&paje.entities);
    links_clear(&paje.links);
    return is_read;
}
