/* Reads an archive one location after another, so that only one buffer is held. */
#include "trace/convert/import/otf2_events.h"
#include "trace/convert/import/readers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_TREE = 16 }; /* a damaged one may have a ring */

typedef struct {
    char *stem; /* of its files' paths */
    OTF2_Reader *reader;
    Definitions definitions;
    Location shared; /* what all locations have alike */
} Archive;

static const char *complaint(void)
{
    return otf2_first_error() ? otf2_first_error() : "libotf2 cannot read it";
}

/* An accelerator's streams belong to the process that drives it. */
static Definition *process_of(Definitions *definitions, const Definition *location)
{
    Definition *own = ordered_map_at(&definitions->of[OF_PROCESSES], location->parent),
               *creator = own->kind == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR
                              ? definition_of(definitions, OF_PROCESSES, own->other)
                              : NULL;
    return creator ? creator : own;
}

/* A process has the rank of its location in MPI's world. Others follow those. */
static void number_processes(Definitions *definitions)
{
    int32_t count = definitions->world ? (int32_t)definitions->world->len : 0;
    for (int32_t rank = 0; rank < count; rank++) {
        const Definition *location =
            definition_of(definitions, OF_LOCATIONS, *ARRAY_AT(uint64_t, definitions->world, rank));
        if (location)
            process_of(definitions, location)->made = rank + 1;
    }
    ARRAY_EACH (const Definition, location, definitions->of[OF_LOCATIONS].rows) {
        Definition *process = process_of(definitions, location);
        process->made = process->made ? process->made : ++count;
    }
}

/* A process may hang below its host, from a socket or a device. */
static const Definition *host_node_of(const Definitions *definitions, const Definition *process)
{
    const Definition *own = definition_of(definitions, OF_NODES, process->parent), *node = own;
    for (int depth = 0; node && depth < DEEPEST_TREE; depth++) {
        if (g_ascii_strcasecmp(definitions_text(definitions, node->other), "node") == 0)
            return node;
        node = definition_of(definitions, OF_NODES, node->parent);
    }
    return own;
}

/* EZTrace has only a root, which it names after the program. */
static bool names_program(const Definition *node)
{
    return node && node->parent == OTF2_UNDEFINED_SYSTEM_TREE_NODE && node->name == node->other;
}

/* Score-P once wrote "node NAME". */
static Track *host_at(const Archive *archive, const Definition *node)
{
    const char *name = node ? definitions_text(&archive->definitions, node->name) : "";
    if (!*name || names_program(node))
        return NULL;
    bool has_prefix = !archive->shared.builder->is_pmons && g_str_has_prefix(name, "node ");
    return builder_host(archive->shared.builder, has_prefix ? name + strlen("node ") : name);
}

/* By its program, or else by its process, and after that one's first task by itself too. */
static char *task_name_of(const Definitions *definitions, const Definition *node,
                          const Definition *process, const Definition *location)
{
    if (names_program(node) || process->text)
        return g_strdup(process->text ? process->text : definitions_text(definitions, node->name));
    return g_strdup_printf(process->has_task ? "%s (%s)" : "%s",
                           definitions_text(definitions, process->name),
                           definitions_text(definitions, location->name));
}

/* A location need not have definitions of its own. They hold its ids' meanings and its clock's. */
static bool read_local_definitions(const Archive *archive, uint64_t id, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%" G_GUINT64_FORMAT ".def", archive->stem, id);
    OTF2_DefReader *source = g_file_test(path, G_FILE_TEST_EXISTS)
                                 ? OTF2_Reader_GetDefReader(archive->reader, id)
                                 : NULL;
    uint64_t count = 0;
    bool is_read = source ? OTF2_Reader_ReadAllLocalDefinitions(archive->reader, source, &count) ==
                                OTF2_SUCCESS
                          : !otf2_first_error();
    if (source)
        OTF2_Reader_CloseDefReader(archive->reader, source);
    return is_read ||
           FAIL(error, "%s is truncated or damaged after %" G_GUINT64_FORMAT " definitions: %s",
                path, count, complaint());
}

static bool read_location(Archive *archive, const Definition *defined, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/%" G_GUINT64_FORMAT ".evt", archive->stem, defined->key);
    struct stat status;
    if (stat(path, &status) != 0)
        return !defined->events || FAIL_ERRNO(error, "cannot read %s", path);
    Definitions *definitions = &archive->definitions;
    Definition *process = process_of(definitions, defined);
    const Definition *node = host_node_of(definitions, process);
    g_autofree char *name = task_name_of(definitions, node, process, defined);
    g_autoptr(GHashTable) requests = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Location location = archive->shared;
    location.rank = process->made - 1;
    location.requests = requests;
    location.host = host_at(archive, node);
    location.name = name;
    if (defined->kind == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM)
        location.stream = definitions_text(definitions, defined->name);
    OTF2_EvtReader *source = OTF2_Reader_GetEvtReader(archive->reader, defined->key);
    if (source && !read_local_definitions(archive, defined->key, error))
        return false;
    OTF2_EvtReaderCallbacks *callbacks = otf2_event_callbacks();
    uint64_t count = 0;
    bool is_read = source &&
                   OTF2_Reader_RegisterEvtCallbacks(archive->reader, source, callbacks,
                                                    &location) == OTF2_SUCCESS &&
                   OTF2_Reader_ReadAllLocalEvents(archive->reader, source, &count) == OTF2_SUCCESS;
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    if (source)
        OTF2_Reader_CloseEvtReader(archive->reader, source);
    process->has_task |= location.task && track_has(location.task, SPOOL_ENTER);
    process->text = process->text ? process->text : g_strdup(location.program);
    losses_add(location.builder->losses,
               "events of one-sided calls, files, threads' teams, samples and the like",
               count - MIN(location.understood, count));
    if ((is_read && count >= defined->events) || !builder_is_sound(location.builder))
        return true;
    return FAIL(error,
                "%s is truncated or damaged at event %" G_GUINT64_FORMAT " of its %" G_GINT64_FORMAT
                " bytes: %s",
                path, MAX(count, location.understood) + !location.fault, (int64_t)status.st_size,
                location.fault ? location.fault
                : is_read      ? "it should have more"
                               : complaint());
}

static void take_identity(Archive *archive, Builder *builder)
{
    const Definitions *definitions = &archive->definitions;
    char *creator = NULL;
    OTF2_Reader_GetCreator(archive->reader, &creator);
    builder->source =
        creator && *creator ? g_strdup_printf("the OTF2 of %.60s", creator) : g_strdup("OTF2");
    builder->is_pmons = creator && g_str_has_prefix(creator, "pmon ");
    free(creator);
    for (int i = 0; i < ATTRIBUTE_COUNT; i++) {
        archive->shared.attributes[i] = OTF2_UNDEFINED_ATTRIBUTE;
        ARRAY_EACH (const Definition, attribute, definitions->of[OF_ATTRIBUTES].rows)
            if (g_str_equal(definitions_text(definitions, attribute->name),
                            otf2_attribute_names[i]))
                archive->shared.attributes[i] = (uint32_t)attribute->key;
    }
    /* A clock that counts whole fractions of a second since 1970 is the wall clock. */
    uint64_t first_s = definitions->first_tick / definitions->ticks_per_s;
    bool is_wall_clock =
        NS_PER_S % definitions->ticks_per_s == 0 && first_s > 1000000000 && first_s < 4000000000;
    builder->knows_epoch = definitions->epoch_ns < SOURCE_TIME_LIMIT_NS || is_wall_clock;
    builder->epoch_ns =
        (int64_t)(definitions->epoch_ns < SOURCE_TIME_LIMIT_NS
                      ? definitions->epoch_ns
                      : definitions->first_tick * (NS_PER_S / definitions->ticks_per_s));
}

static bool read_archive(Archive *archive, Builder *builder, GError **error)
{
    Definitions *definitions = &archive->definitions;
    if (!definitions_read(archive->reader, definitions) || !definitions->ticks_per_s)
        return FAIL(error, "%s.def is missing, truncated or damaged: %s", archive->stem,
                    otf2_first_error() ? otf2_first_error() : "it does not define the clock");
    take_identity(archive, builder);
    number_processes(definitions);
    ARRAY_EACH (const Definition, location, definitions->of[OF_LOCATIONS].rows)
        OTF2_Reader_SelectLocation(archive->reader, location->key);
    if (OTF2_Reader_OpenDefFiles(archive->reader) != OTF2_SUCCESS ||
        OTF2_Reader_OpenEvtFiles(archive->reader) != OTF2_SUCCESS)
        return FAIL(error, "cannot read %s: %s", archive->stem, complaint());
    ARRAY_EACH (const Definition, location, definitions->of[OF_LOCATIONS].rows)
        if (builder_is_sound(builder) && !read_location(archive, location, error))
            return false;
    return true;
}

bool read_otf2(const char *anchor_path, Builder *builder, GError **error)
{
    otf2_catch_errors();
    OTF2_Reader *reader = OTF2_Reader_Open(anchor_path);
    if (!reader || OTF2_Reader_SetSerialCollectiveCallbacks(reader) != OTF2_SUCCESS)
        return FAIL(error, "%s is truncated or damaged, or its name does not end in .otf2: %s",
                    anchor_path, complaint());
    g_autofree char *stem = g_strndup(anchor_path, strlen(anchor_path) - strlen(".otf2"));
    g_auto(OrderedMap) sequences = ordered_map_new(2 * sizeof(uint64_t));
    Archive archive = {stem, reader,
                       .shared = {builder, &archive.definitions, .sequences = &sequences,
                                  .last_posted_ns = INT64_MIN}};
    bool is_read = read_archive(&archive, builder, error);
    definitions_clear(&archive.definitions);
    OTF2_Reader_Close(reader);
    return is_read;
}
