#include "netprobe/import/subnet.h"

#include "common/ordered_map.h"
#include "common/text.h"
#include "netprobe/import/descriptions.h"
#include "netprobe/infiniband.h"

#include <inttypes.h>
#include <string.h>

/* The tables of 2,000 switches with 30,000 LIDs each. */
enum { MOST_TABLE_BYTES = 60000000 };

typedef struct {
    uint64_t guid;
    DeviceKind kind;
    char *description;
    GByteArray *table; /* or NULL */
    int node;          /* on the map, plus one */
    int file;          /* that gave its cables, plus one */
} Device;

typedef struct {
    uint64_t key; /* the device and port of its upper end */
    struct {
        int device, port;
    } ends[2]; /* an adapter comes first */
    int lid, width, listings;
    char speed[8];
} Cable;

struct IbSubnet {
    OrderedMap devices, cables;
    size_t table_bytes;
    int files;
    guint checked_cables;
};

IbSubnet *ib_subnet_new(void)
{
    return g_memdup2(&(IbSubnet){ORDERED_MAP_OF(Device), ORDERED_MAP_OF(Cable), 0, 0, 0},
                     sizeof(IbSubnet));
}

void ib_subnet_free(IbSubnet *subnet)
{
    ARRAY_EACH (Device, device, subnet->devices.rows) {
        g_free(device->description);
        g_clear_pointer(&device->table, g_byte_array_unref);
    }
    ordered_map_clear(&subnet->devices);
    ordered_map_clear(&subnet->cables);
    g_free(subnet);
}

static Device *device_at(const IbSubnet *subnet, int index)
{
    return ARRAY_AT(Device, subnet->devices.rows, index);
}

static int note_device(IbSubnet *subnet, const CableEnd *end)
{
    Device *device = ordered_map_at(&subnet->devices, end->guid);
    device->kind = end->kind;
    if (!device->description && end->description)
        device->description = g_strstrip(g_strdup(end->description));
    return (int)(device - device_at(subnet, 0));
}

static bool is_within_limits(const IbSubnet *subnet, GError **error)
{
    return MAX(subnet->devices.rows->len, subnet->cables.rows->len) <= TOPOLOGY_MAX_NODES ||
           FAIL(error, "more than the limit of %d devices or cables", TOPOLOGY_MAX_NODES);
}

bool ib_subnet_add_cable(IbSubnet *subnet, const CableEnd ends[2], int width, const char *speed,
                         GError **error)
{
    bool is_turned = (ends[0].kind == DEVICE_ADAPTER) != (ends[1].kind == DEVICE_ADAPTER)
                         ? ends[1].kind == DEVICE_ADAPTER
                         : ends[0].guid > ends[1].guid;
    const CableEnd *lower = &ends[is_turned], *upper = &ends[!is_turned];
    int devices[] = {note_device(subnet, lower), note_device(subnet, upper)};
    if (devices[0] == devices[1]) /* a plug for testing */
        return is_within_limits(subnet, error);
    Device *owner = device_at(subnet, devices[1]);
    if (owner->file && owner->file != subnet->files + 1)
        return FAIL(error,
                    "an earlier file has the cables of 0x%016" PRIx64
                    " too. Give one output of ibnetdiscover for each subnet",
                    upper->guid);
    owner->file = subnet->files + 1;
    Cable *cable = ordered_map_at(&subnet->cables, key_of_pair(devices[1], upper->port));
    if (cable->listings && (cable->ends[0].port != lower->port ||
                            (cable->ends[0].device != devices[0] && lower->kind != DEVICE_ADAPTER)))
        return FAIL(error, "port %d of 0x%016" PRIx64 " has another cable already", upper->port,
                    upper->guid);
    *cable = (Cable){cable->key,
                     {{devices[0], lower->port}, {devices[1], upper->port}},
                     lower->kind == DEVICE_ADAPTER ? MAX(lower->lid, cable->lid) : 0,
                     width,
                     cable->listings + 1,
                     ""};
    g_strlcpy(cable->speed, speed, sizeof cable->speed);
    return is_within_limits(subnet, error);
}

bool ib_subnet_add_route(IbSubnet *subnet, uint64_t guid, int lid, int port, GError **error)
{
    Device *device = ordered_map_at(&subnet->devices, guid);
    device->table = device->table ? device->table : g_byte_array_new();
    for (; device->table->len <= (guint)lid; subnet->table_bytes++)
        g_byte_array_append(device->table, &(uint8_t){0}, 1);
    device->table->data[lid] = (uint8_t)port;
    return is_within_limits(subnet, error) &&
           (subnet->table_bytes <= MOST_TABLE_BYTES ||
            FAIL(error, "more than the limit of %d routes", MOST_TABLE_BYTES));
}

bool ib_subnet_end_file(IbSubnet *subnet, GError **error)
{
    guint one_sided = 0;
    for (; subnet->checked_cables < subnet->cables.rows->len; subnet->checked_cables++)
        one_sided += ARRAY_AT(Cable, subnet->cables.rows, subnet->checked_cables)->listings == 1;
    subnet->files++;
    return !one_sided || FAIL(error, "%u cable%s listed from one end only. Was it cut short?",
                              one_sided, one_sided == 1 ? " is" : "s are");
}

bool ib_subnet_has_only_routes(const IbSubnet *subnet)
{
    return subnet->table_bytes && !subnet->cables.rows->len;
}

/* A switch's table must lead each of its own adapters' LIDs to that one's port. */
static void drop_stale_tables(IbSubnet *subnet, GPtrArray *remarks)
{
    guint misled = 0;
    ARRAY_EACH (const Cable, cable, subnet->cables.rows) {
        const GByteArray *table = device_at(subnet, cable->ends[1].device)->table;
        int port =
            table && cable->lid && (guint)cable->lid < table->len ? table->data[cable->lid] : 0;
        misled += port && port != MOST_PORT && port != cable->ends[1].port;
    }
    if (!misled)
        return;
    ARRAY_EACH (Device, device, subnet->devices.rows)
        g_clear_pointer(&device->table, g_byte_array_unref);
    g_ptr_array_add(
        remarks,
        g_strdup_printf(
            "The route tables are left out: they miss %u adapter%s, so they are from another time.",
            misled, plural(misled)));
}

typedef struct {
    IbSubnet *subnet;
    Topology *map;
    GHashTable *claims; /* how many switches have each name, and how many cables each host's port */
} Conversion;

static int count_claim(const Conversion *conversion, const char *claim, int more)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(conversion->claims, claim)) + more;
    g_hash_table_insert(conversion->claims, g_strdup(claim), GINT_TO_POINTER(count));
    return count;
}

static char *claim_of(const Device *device, int port)
{
    return device->kind == DEVICE_ADAPTER ? g_strdup_printf("%s\n%d", device->description, port)
                                          : description_switch(device->description);
}

static int add_device(const Conversion *conversion, const Device *device, char *name, NodeKind kind)
{
    g_autofree char *own = name;
    g_autoptr(GString) id = g_string_new(own);
    if (!own || topology_find(conversion->map, own) >= 0)
        g_string_printf(id, "%c-%016" PRIx64, "HSR"[device->kind], device -> guid);
    while (topology_find(conversion->map, id->str) >= 0)
        g_string_append_c(id, '_');
    return topology_add_node(conversion->map, id->str, kind);
}

/* Two adapters that claim to be the same one are in hosts that were never given a name. */
static void place_adapter(const Conversion *conversion, Device *device, int port)
{
    g_autofree char *claim = claim_of(device, port),
                    *host = count_claim(conversion, claim, 0) == 1
                                ? description_host(device->description, NULL)
                                : NULL;
    if (host && (device->node = topology_find(conversion->map, host) + 1))
        return;
    device->node = add_device(conversion, device, g_strdup(host), NODE_HOST) + 1;
    Node *node = topology_node(conversion->map, device->node - 1);
    node->name = host ? NULL : g_strdup(device->description);
    node->adapter = host                                            ? ADAPTER_OF_HOST
                    : description_is_of_switch(device->description) ? ADAPTER_IN_SWITCH
                                                                    : ADAPTER_UNNAMED;
}

static void place_switch(const Conversion *conversion, Device *device)
{
    char *name = claim_of(device, 0);
    if (!*name || count_claim(conversion, name, 0) > 1)
        g_clear_pointer(&name, g_free);
    device->node = add_device(conversion, device, name,
                              device->kind == DEVICE_ROUTER ? NODE_ROUTER : NODE_SWITCH) +
                   1;
    Node *node = topology_node(conversion->map, device->node - 1);
    node->name = g_strdup(device->description);
    node->chassis = g_strdup_printf("0x%016" PRIx64, device->guid);
    node->forwarding = device->table ? g_bytes_new(device->table->data, device->table->len) : NULL;
}

static char *port_name(const Device *device, int port)
{
    g_autofree char *adapter = NULL;
    if (device->kind == DEVICE_ADAPTER)
        g_free(description_host(device->description, &adapter));
    return g_strdup_printf("%s%s%d", adapter ? adapter : "", adapter ? "/" : "", port);
}

/* Its id has the upper end's port, so that it does not change when a parallel cable comes or goes.
 */
static void add_link(const Conversion *conversion, const Cable *cable)
{
    const Device *a = device_at(conversion->subnet, cable->ends[0].device),
                 *b = device_at(conversion->subnet, cable->ends[1].device);
    if (a->node == b->node)
        return;
    g_autofree char *id = g_strdup_printf(
                        "%s--%s:%d", topology_node(conversion->map, a->node - 1)->id,
                        topology_node(conversion->map, b->node - 1)->id, cable->ends[1].port),
                    *speed = g_ascii_strup(cable->speed, -1);
    int index = topology_add_link(conversion->map, id, a->node - 1, b->node - 1);
    Link *link = topology_link(conversion->map, index);
    link->network = NETWORK_INFINIBAND;
    link->capacity_bps = infiniband_rate_bps(cable->width, speed);
    link->mode = link->capacity_bps > 0 ? g_strdup_printf("%dx %s", cable->width, speed) : NULL;
    link->lid = cable->lid;
    link->a_port = port_name(a, cable->ends[0].port);
    link->b_port = port_name(b, cable->ends[1].port);
    link->evidence = g_strsplit("ibnetdiscover", " ", 1);
}

static void remark(const IbSubnet *subnet, GPtrArray *remarks)
{
    guint switches = 0, tables = 0, strays = 0;

    ARRAY_EACH (const Device, device, subnet->devices.rows) {
        switches += device->node && device->kind == DEVICE_SWITCH;
        *(device->node ? &tables : &strays) += device->table != NULL;
    }
    if (strays)
        g_ptr_array_add(
            remarks, g_strdup_printf("%u route table%s left out, being of no switch in the fabric.",
                                     strays, strays == 1 ? " is" : "s are"));
    if (tables < switches)
        g_ptr_array_add(remarks, g_strdup_printf("%u of %u switches have no route table, so "
                                                 "traffic is taken to spread evenly there.",
                                                 switches - tables, switches));
}

Topology *ib_subnet_to_topology(IbSubnet *subnet, GPtrArray *remarks)
{
    if (!subnet->cables.rows->len)
        return NULL;
    drop_stale_tables(subnet, remarks);
    g_autoptr(GHashTable) claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Conversion conversion = {subnet, topology_new(), claims};
    g_autofree bool *is_counted = g_new0(bool, subnet->devices.rows->len);
    enum { COUNT, PLACE_ADAPTERS, PLACE_SWITCHES, PASSES };
    for (int pass = COUNT; pass < PASSES; pass++) {
        for (guint i = 0; i < 2 * subnet->cables.rows->len; i++) {
            const Cable *cable = ARRAY_AT(Cable, subnet->cables.rows, i / 2);
            int index = cable->ends[i % 2].device, port = cable->ends[i % 2].port;
            Device *device = device_at(subnet, index);
            device->description = device->description ? device->description : g_strdup("");
            if (pass == COUNT && (!is_counted[index] || device->kind == DEVICE_ADAPTER)) {
                g_autofree char *claim = claim_of(device, port);
                is_counted[index] = count_claim(&conversion, claim, 1);
            } else if (pass == PLACE_ADAPTERS && !device->node && device->kind == DEVICE_ADAPTER) {
                place_adapter(&conversion, device, port);
            } else if (pass == PLACE_SWITCHES && !device->node) {
                place_switch(&conversion, device);
            }
        }
    }
    ARRAY_EACH (const Cable, cable, subnet->cables.rows)
        add_link(&conversion, cable);
    remark(subnet, remarks);
    return conversion.map;
}
