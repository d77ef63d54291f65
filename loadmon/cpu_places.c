#include "loadmon/cpu_places.h"

#include "trace/format/records.h"

#include <hwloc.h>

/* Each is numbered by its first CPU. With none, the machine stands for it. */
static uint16_t number_of(const struct hwloc_obj *object)
{
    return object ? (uint16_t)hwloc_bitmap_first(object->cpuset) : 0;
}

static PlaceRecord place_of(hwloc_topology_t topology, hwloc_obj_t cpu)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu), cache = NULL,
                node = NULL;
    for (hwloc_obj_t above = cpu; above; above = above->parent) {
        cache = hwloc_obj_type_is_dcache(above->type) ? above : cache;
        node = node || !above->memory_arity ? node : above;
    }
    return (PlaceRecord){
        RECORD_HEAD(RECORD_PLACE, PlaceRecord, cpu->os_index), number_of(core ? core : cpu),
        number_of(cache), number_of(node),
        number_of(hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, cpu))};
}

GArray *cpu_places_read(const char *description)
{
    GArray *places = ARRAY_OF(PlaceRecord);
    hwloc_topology_t topology;
    /* Its plug-ins are for devices, and some load a GPU's driver. */
    g_setenv("HWLOC_PLUGINS_PATH", "", FALSE);
    if (hwloc_topology_init(&topology) != 0)
        return places;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    /* That one would run on each CPU in turn, the job's included. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    bool is_loaded = (!description || hwloc_topology_set_synthetic(topology, description) == 0 ||
                      hwloc_topology_set_xml(topology, description) == 0) &&
                     hwloc_topology_load(topology) == 0;
    for (hwloc_obj_t cpu = NULL;
         is_loaded && (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));)
        g_array_append_vals(places, (PlaceRecord[]){place_of(topology, cpu)},
                            cpu->os_index < MOST_CPUS);
    hwloc_topology_destroy(topology);
    return places;
}
