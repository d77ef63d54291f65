#include "netprobe/import/ib_tools.h"

enum { MOST_UNICAST_LID = 0xbfff };

struct IbReader {
    IbSubnet *subnet;
    CableEnd device; /* whose ports follow */
    char *description;
    bool has_device, has_table;
    uint64_t table_guid;
};

IbReader *ib_reader_new(IbSubnet *subnet)
{
    return g_memdup2(&(IbReader){.subnet = subnet}, sizeof(IbReader));
}

void ib_reader_free(IbReader *reader)
{
    g_free(reader->description);
    g_free(reader);
}

static char *text_of(const GMatchInfo *match, const char *name)
{
    char *text = g_match_info_fetch_named(match, name);
    return text ? text : g_strdup("");
}

static uint64_t number_of(const GMatchInfo *match, const char *name, guint base)
{
    g_autofree char *digits = text_of(match, name);
    return g_ascii_strtoull(digits, NULL, base);
}

static int small_of(const GMatchInfo *match, const char *name)
{
    return (int)number_of(match, name, 10);
}

static DeviceKind kind_of(const GMatchInfo *match, const char *name)
{
    g_autofree char *word = text_of(match, name);
    char letter = g_ascii_toupper(*word);
    return letter == 'S' ? DEVICE_SWITCH : letter == 'R' ? DEVICE_ROUTER : DEVICE_ADAPTER;
}

static bool take_device(IbReader *reader, const GMatchInfo *match, GError **error)
{
    g_free(reader->description);
    reader->description = text_of(match, "about");
    reader->device =
        (CableEnd){kind_of(match, "kind"), number_of(match, "guid", 16), reader->description, 0, 0};
    return reader->has_device = true;
}

static bool add_cable(const IbReader *reader, CableEnd near, const GMatchInfo *match,
                      GError **error)
{
    g_autofree char *about = text_of(match, "far_about"), *speed = text_of(match, "speed");
    near.port = small_of(match, "port");
    near.lid = small_of(match, "lid");
    CableEnd ends[] = {near,
                       {kind_of(match, "far_kind"), number_of(match, "far_guid", 16),
                        *about ? about : NULL, small_of(match, "far_port"),
                        small_of(match, "far_lid")}};
    if (MAX(ends[0].port, ends[1].port) > MOST_PORT || MAX(ends[0].lid, ends[1].lid) > UINT16_MAX)
        return FAIL(error, "a port is at most %d, and a LID at most %d", MOST_PORT, UINT16_MAX);
    return ib_subnet_add_cable(reader->subnet, ends, small_of(match, "width"), speed, error);
}

static bool take_port(IbReader *reader, const GMatchInfo *match, GError **error)
{
    return reader->has_device ? add_cable(reader, reader->device, match, error)
                              : FAIL(error, "a port comes before any Switch or Ca line");
}

static bool take_listed_port(IbReader *reader, const GMatchInfo *match, GError **error)
{
    g_autofree char *about = text_of(match, "about");
    return add_cable(reader,
                     (CableEnd){kind_of(match, "kind"), number_of(match, "guid", 16), about, 0, 0},
                     match, error);
}

static bool take_table(IbReader *reader, const GMatchInfo *match, GError **error)
{
    reader->table_guid = number_of(match, "guid", 16);
    return reader->has_table = true;
}

static bool end_table(IbReader *reader, const GMatchInfo *match, GError **error)
{
    reader->has_table = false;
    return true;
}

static bool take_route(IbReader *reader, const GMatchInfo *match, GError **error)
{
    int lid = (int)number_of(match, "lid", 16), port = small_of(match, "port");
    if (!reader->has_table)
        return FAIL(error, "a route comes before the line \"Unicast lids … of switch\"");
    if (lid > MOST_UNICAST_LID || port > MOST_PORT)
        return FAIL(error, "a route's LID is at most 0x%x, and its port at most %d",
                    MOST_UNICAST_LID, MOST_PORT);
    return ib_subnet_add_route(reader->subnet, reader->table_guid, lid, port, error);
}

#define GUID(name) "(?<" name ">[0-9a-f]{1,16})"
#define SMALL(name) "(?<" name ">\\d{1,5})"
#define PORT(name) "\\[" SMALL(name) "\\](?:\\[ext\\s+\\d+\\])?(?:\\([0-9a-f]+\\))?\\s*"
#define LISTED(side)                                                                               \
    "(?<" side "kind>CA|SW|RT)\\s+" SMALL(side "lid") "\\s+" SMALL(side "port") "\\s+0x" GUID(     \
        side "guid") "\\s+"

/* The commonest first. A line with nothing to take is passed over. */
static const struct {
    const char *pattern;
    bool (*take)(IbReader *reader, const GMatchInfo *match, GError **error);
} forms[] = {
    // clang-format off
    {"0x(?<lid>[0-9a-f]{1,4})\\s+" SMALL("port") "(?:\\s|$)", take_route},
    {PORT("port") "\"(?<far_kind>[SHR])-" GUID("far_guid") "\"" PORT("far_port")
     "(?:$|#\\s*(?:lid\\s+" SMALL("lid") "\\s+lmc\\s+\\d+\\s+)?"
     "\"(?<far_about>.*)\"\\s+lid\\s+" SMALL("far_lid") "(?:\\s+" SMALL("width") "x(?<speed>\\w+))?)",
     take_port},
    {LISTED("") "(?:" SMALL("width") "x|\\S+)\\s+(?<speed>\\S+)\\s+-\\s+" LISTED("far_")
     "\\(\\s*'(?<about>.*?)'\\s+-\\s+'(?<far_about>.*)'\\s*\\)",
     take_listed_port},
    {LISTED("") "\\S+\\s+\\S+\\s+'.*'$", NULL}, /* it has no cable */
    {"(?:Switch|Ca|Rt)\\s+\\d+\\s+\"(?<kind>[SHR])-" GUID("guid") "\"\\s*(?:$|#\\s*\"(?<about>.*)\")",
     take_device},
    {"Unicast\\s+lids\\s.*?\\sguid\\s+0x" GUID("guid"), take_table},
    /* On some switches ibroute asks past the table's end, and gives an error for its last line. */
    {"\\d+\\s+(?:valid\\s+)?lids\\s+dumped|(?:\\S+:\\s+)?iberror:\\s+failed:\\s+dump\\s+tables", end_table},
    {"$|#|DR\\s+path\\s|(?:vendid|devid|sysimgguid|switchguid|caguid|rtguid)\\s*=|"
     "Chassis\\s|Non-Chassis\\s|Hostname:|Lid\\s+Out|Port\\s+Info|"
     "(?:\\S+:\\s+)?ib(?:warn|error|panic):|\\S+\\.c:\\d+;",
     NULL},
    // clang-format on
};

bool ib_reader_take(IbReader *reader, const char *line, GError **error)
{
    static GRegex *regexes[G_N_ELEMENTS(forms)];
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (!regexes[i])
            regexes[i] =
                g_regex_new(forms[i].pattern, G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(regexes[i], line, 0, &match))
            return !forms[i].take || forms[i].take(reader, match, error);
    }
    return FAIL(error,
                "this line is not from ibnetdiscover, ibroute or topology.conf, or is damaged");
}

bool ib_reader_finish(IbReader *reader, GError **error)
{
    return reader->has_table
               ? FAIL(error, "its last route table has no line \"lids dumped\". Was it cut short?")
               : ib_subnet_end_file(reader->subnet, error);
}
