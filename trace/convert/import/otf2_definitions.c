#include "trace/convert/import/otf2_definitions.h"

static void definition_clear(Definition *definition)
{
    g_free(definition->text);
    g_clear_pointer(&definition->members, g_array_unref);
}

static OTF2_CallbackCode define(Definitions *definitions, DefinitionKind kind,
                                Definition definition)
{
    Definition *known = ordered_map_at(&definitions->of[kind], definition.key);
    definition_clear(known);
    *known = definition;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_clock(void *data, uint64_t resolution, uint64_t offset, uint64_t length,
                                  uint64_t realtime)
{
    Definitions *definitions = data;
    definitions->ticks_per_s = resolution;
    definitions->first_tick = offset;
    definitions->epoch_ns = realtime;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef self, const char *text)
{
    return define(data, OF_STRINGS, (Definition){self, .text = g_strdup(text)});
}

static OTF2_CallbackCode on_node(void *data, OTF2_SystemTreeNodeRef self, OTF2_StringRef name,
                                 OTF2_StringRef class, OTF2_SystemTreeNodeRef parent)
{
    return define(data, OF_NODES,
                  (Definition){self, .name = name, .parent = parent, .other = class});
}

static OTF2_CallbackCode on_process(void *data, OTF2_LocationGroupRef self, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node,
                                    OTF2_LocationGroupRef creator)
{
    return define(data, OF_PROCESSES,
                  (Definition){self, .name = name, .kind = type, .parent = node, .other = creator});
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef self, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef process)
{
    return define(
        data, OF_LOCATIONS,
        (Definition){self, .name = name, .kind = type, .parent = process, .events = events});
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef self, OTF2_StringRef name,
                                   OTF2_StringRef canonical, OTF2_StringRef description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t line,
                                   uint32_t last_line)
{
    return define(
        data, OF_REGIONS,
        (Definition){self, .name = name, .other = file, .line = line, .description = description});
}

/* EZTrace gives the list of ranks and the world's group the same id. */
static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef self, OTF2_StringRef name,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t count, const uint64_t *members)
{
    Definitions *definitions = data;
    GArray *list = g_array_append_vals(ARRAY_OF(uint64_t), members, count);
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS && paradigm == OTF2_PARADIGM_MPI &&
        !definitions->world)
        definitions->world = g_array_ref(list);
    if (type != OTF2_GROUP_TYPE_COMM_LOCATIONS)
        return define(data, OF_GROUPS,
                      (Definition){self, .kind = type, .members = list,
                                   .is_global = flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS});
    g_array_unref(list);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_communicator(void *data, OTF2_CommRef self, OTF2_StringRef name,
                                         OTF2_GroupRef group, OTF2_CommRef parent,
                                         OTF2_CommFlag flags)
{
    return define(data, OF_COMMUNICATORS,
                  (Definition){self, .name = name, .parent = group, .other = OTF2_UNDEFINED_GROUP});
}

static OTF2_CallbackCode on_inter_communicator(void *data, OTF2_CommRef self, OTF2_StringRef name,
                                               OTF2_GroupRef first, OTF2_GroupRef second,
                                               OTF2_CommRef common, OTF2_CommFlag flags)
{
    return define(data, OF_COMMUNICATORS, (Definition){self, .parent = first, .other = second});
}

static OTF2_CallbackCode on_member(void *data, OTF2_MetricMemberRef self, OTF2_StringRef name,
                                   OTF2_StringRef description, OTF2_MetricType type,
                                   OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
                                   int64_t exponent, OTF2_StringRef unit)
{
    return define(data, OF_MEMBERS,
                  (Definition){self, .name = name, .kind = base, .exponent = exponent});
}

static OTF2_CallbackCode on_metric(void *data, OTF2_MetricRef self, uint8_t count,
                                   const OTF2_MetricMemberRef *members,
                                   OTF2_MetricOccurrence occurrence, OTF2_RecorderKind recorder)
{
    GArray *list = ARRAY_OF(uint64_t);
    for (int i = 0; i < count; i++)
        g_array_append_vals(list, &(uint64_t){members[i]}, 1);
    return define(data, OF_METRICS, (Definition){self, .members = list});
}

static OTF2_CallbackCode on_instance(void *data, OTF2_MetricRef self, OTF2_MetricRef class,
                                     OTF2_LocationRef recorder, OTF2_MetricScope scope_kind,
                                     uint64_t scope)
{
    return define(data, OF_METRICS, (Definition){self, .parent = class});
}

static OTF2_CallbackCode on_attribute(void *data, OTF2_AttributeRef self, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
    return define(data, OF_ATTRIBUTES, (Definition){self, .name = name});
}

static OTF2_CallbackCode on_parameter(void *data, OTF2_ParameterRef self, OTF2_StringRef name,
                                      OTF2_ParameterType type)
{
    return define(data, OF_PARAMETERS, (Definition){self, .name = name});
}

bool definitions_read(OTF2_Reader *reader, Definitions *definitions)
{
    *definitions = (Definitions){.epoch_ns = OTF2_UNDEFINED_TIMESTAMP};
    for (int kind = 0; kind < DEFINITION_KINDS; kind++)
        definitions->of[kind] = ORDERED_MAP_OF(Definition);
    OTF2_GlobalDefReader *source = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, on_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(callbacks, on_node);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, on_process);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_communicator);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_inter_communicator);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(callbacks, on_member);
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(callbacks, on_metric);
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(callbacks, on_instance);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, on_attribute);
    OTF2_GlobalDefReaderCallbacks_SetParameterCallback(callbacks, on_parameter);
    uint64_t count;
    bool is_read = source &&
                   OTF2_Reader_RegisterGlobalDefCallbacks(reader, source, callbacks, definitions) ==
                       OTF2_SUCCESS &&
                   OTF2_Reader_ReadAllGlobalDefinitions(reader, source, &count) == OTF2_SUCCESS;
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    return is_read;
}

void definitions_clear(Definitions *definitions)
{
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        ARRAY_EACH (Definition, definition, definitions->of[kind].rows)
            definition_clear(definition);
        ordered_map_clear(&definitions->of[kind]);
    }
    g_clear_pointer(&definitions->world, g_array_unref);
}

const char *definitions_text(const Definitions *definitions, uint32_t string)
{
    const Definition *known = definition_of(definitions, OF_STRINGS, string);
    return known && known->text ? known->text : "";
}

const char *definitions_name(const Definitions *definitions, DefinitionKind kind, uint64_t id)
{
    const Definition *known = definition_of(definitions, kind, id);
    return known ? definitions_text(definitions, known->name) : "";
}
