#include "loadmon/command/dashboard.h"

#include "common/text.h"

#include <math.h>
#include <string.h>

enum { MAX_NAME_WIDTH = 24, PROCESS_WIDTH = 16, LONGEST_SPARKLINE = 40, RETRY_S = 3 };

static double cpu_of(const json_t *rates)
{
    return member_number(rates, "cpu.busy") / 100;
}

static double load_of(const json_t *rates)
{
    return member_number(rates, "queue.average1");
}

static double memory_of(const json_t *rates)
{
    return member_number(rates, "memory.used") / member_number(rates, "memory.total");
}

static double paging_of(const json_t *rates)
{
    return round(member_number(rates, "paging.major_faults"));
}

static double disk_of(const json_t *rates)
{
    return round(member_number(rates, "disk.read") + member_number(rates, "disk.write"));
}

static double network_of(const json_t *rates)
{
    return round(member_number(rates, "network.rx") + member_number(rates, "network.tx"));
}

static double rdma_of(const json_t *rates)
{
    return round(member_number(rates, "rdma.rx") + member_number(rates, "rdma.tx"));
}

/* Of two counters, an adapter may have either. */
static double sum_known(const json_t *rates, const char *one, const char *other)
{
    double a = member_number(rates, one), b = member_number(rates, other);
    return isnan(a + b) ? fmax(a, b) : a + b;
}

static double stalls_of(const json_t *rates)
{
    return round(sum_known(rates, "rdma_health.tx_wait", "rdma_health.congestion"));
}

static double errors_of(const json_t *rates)
{
    return ceil(sum_known(rates, "rdma_health.errors", "rdma_health.resends") +
                fmax(member_number(rates, "rdma_health.flaps"), 0));
}

const Column dashboard_columns[] = {
    {"host", "HOST", 0, false, NULL, NULL},
    {"cpu", "CPU", 4, false, cpu_of, format_percent},
    {"load", "LOAD", 5, false, load_of, format_count},
    {"memory", "MEM", 4, false, memory_of, format_percent},
    {"paging", "FAULT/s", 8, false, paging_of, format_count},
    {"disk", "DISK/s", 8, false, disk_of, format_bytes},
    {"network", "NET/s", 8, false, network_of, format_bytes},
    {"fabric", "RDMA/s", 8, true, rdma_of, format_bytes},
    {"stalls", "STALL/s", 8, true, stalls_of, format_count},
    {"errors", "ERR/s", 6, true, errors_of, format_count},
    {0},
};

Dashboard *dashboard_new(const Fleet *fleet, const Column *sorted_by)
{
    Dashboard *dashboard = g_new(Dashboard, 1);
    *dashboard = (Dashboard){fleet, g_new0(DashboardHost, fleet->count), g_ptr_array_new(),
                             sorted_by, false};
    for (guint i = 0; i < fleet->count; i++) {
        dashboard->hosts[i].name = fleet->names[i];
        g_ptr_array_add(dashboard->order, &dashboard->hosts[i]);
    }
    return dashboard;
}

void dashboard_free(Dashboard *dashboard)
{
    POINTERS_EACH (DashboardHost, host, dashboard->order) {
        call_clear(&host->call);
        json_decref(host->latest);
        g_free(host->failure);
    }
    g_ptr_array_unref(dashboard->order);
    g_free(dashboard->hosts);
    g_free(dashboard);
}

guint dashboard_refresh(Dashboard *dashboard, int64_t interval_ns)
{
    guint unheard = 0;
    int64_t now_ns = clock_now_ns();
    for (guint i = 0; i < dashboard->fleet->count; i++) {
        DashboardHost *host = &dashboard->hosts[i];
        if (host->is_asking && host->call.done) {
            json_decref(host->latest);
            g_free(host->failure);
            host->latest = g_steal_pointer(&host->call.reply.head);
            host->failure = g_steal_pointer(&host->call.failure);
            call_clear(&host->call);
            host->is_asking = false;
        }
        if (!host->is_asking &&
            (!host->asked_ns ||
             now_ns - host->asked_ns >= MAX(interval_ns, host->failure ? RETRY_S * NS_PER_S : 0))) {
            host->call = fleet_call(dashboard->fleet, i, json_pack("{ss}", "op", "load.recent"));
            host->is_asking = true;
            host->asked_ns = now_ns;
            client_start(dashboard->fleet->client, &host->call);
        }
        unheard += !host->latest && !host->failure;
    }
    return unheard;
}

static double value_of(const DashboardHost *host, const Column *column)
{
    return column->value(json_object_get(host->latest, "now"));
}

bool dashboard_shows(const Dashboard *dashboard, const Column *column)
{
    bool is_known = !column->is_optional;
    for (guint i = 0; i < dashboard->fleet->count && !is_known; i++)
        is_known = !isnan(value_of(&dashboard->hosts[i], column));
    return is_known;
}

/* The greatest first. What is unknown goes last either way. */
static int compare_hosts(const void *first, const void *second, void *data)
{
    const Dashboard *dashboard = data;
    const DashboardHost *a = *(DashboardHost *const *)first, *b = *(DashboardHost *const *)second;
    int by_name = text_compare_natural(a->name, b->name), sign = dashboard->is_reversed ? -1 : 1;
    if (!dashboard->sorted_by->value)
        return sign * by_name;
    double x = value_of(a, dashboard->sorted_by), y = value_of(b, dashboard->sorted_by);
    int order = isnan(x) || isnan(y) ? COMPARE(!!isnan(x), !!isnan(y)) : sign * COMPARE(y, x);
    return order ? order : by_name;
}

void dashboard_sort(Dashboard *dashboard)
{
    g_ptr_array_sort_with_data(dashboard->order, compare_hosts, dashboard);
}

char *dashboard_summary(const Dashboard *dashboard)
{
    guint up = 0, down = 0, known = 0;
    double cpu = 0;
    POINTERS_EACH (const DashboardHost, host, dashboard->order) {
        double share = cpu_of(json_object_get(host->latest, "now"));
        up += host->latest != NULL;
        down += host->failure != NULL;
        known += !isnan(share);
        cpu += fmax(share, 0);
    }
    return g_strdup_printf("%u host%s: %u up, %u down. Mean CPU %s.", dashboard->fleet->count,
                           plural(dashboard->fleet->count), up, down,
                           format_percent(known ? cpu / known : NAN).text);
}

/* Cuts or pads printable text to a width, and adds a space. */
static void append_cell(GString *line, const char *text, int width, bool aligns_right)
{
    g_autofree char *cell = text_printable(text);
    while (text_columns(cell) > MAX(width, 0))
        *g_utf8_prev_char(cell + strlen(cell)) = '\0';
    int padding = MAX(width, 0) - text_columns(cell);
    g_string_append_printf(line, "%*s%s%*s ", aligns_right ? padding : 0, "", cell,
                           aligns_right ? 0 : padding, "");
}

/* The newest at the right, on a scale of at least `least_peak`. What is unknown is blank. */
static void append_sparkline(GString *line, const json_t *values, int width, double least_peak)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t first =
        json_array_size(values) - (size_t)width; /* wraps if there are fewer, giving blanks */
    double peak = least_peak;
    for (size_t i = 0; i < (size_t)width; i++)
        peak = fmax(peak, measure_of(json_array_get(values, first + i)));
    for (size_t i = 0; i < (size_t)width; i++) {
        double value = measure_of(json_array_get(values, first + i));
        g_string_append(line, value >= 0 ? bars[lround(7 * value / peak)] : " ");
    }
    g_string_append_c(line, ' ');
}

static char *busiest_process(const json_t *latest)
{
    const json_t *process = json_array_get(json_object_get(latest, "processes"), 0);
    if (!(member_number(process, "cpu_s") >= 0.1 * member_number(process, "seen_s")))
        return g_strdup("");
    g_autofree char *user = process_user(process);
    return user ? g_strdup_printf("%s (%s)", member_text(process, "name"), user)
                : g_strdup(member_text(process, "name"));
}

static void append_column(GString *line, const Dashboard *dashboard, const DashboardHost *host,
                          const Column *column, int width)
{
    g_autofree char *title = g_strconcat(column->title,
                                         column != dashboard->sorted_by             ? ""
                                         : dashboard->is_reversed == !column->value ? "▾"
                                                                                    : "▴",
                                         NULL);
    double value = host && column->value ? value_of(host, column) : NAN;
    append_cell(line,
                !host            ? title
                : !column->value ? host->name
                : isnan(value)   ? "-"
                                 : column->format(value).text,
                width, column->value != NULL);
}

static void append_history(GString *line, const DashboardHost *host, const char *title,
                           const char *key, int width, double least_peak)
{
    if (width > 0 && host)
        append_sparkline(line, json_object_get(host->latest, key), width, least_peak);
    else if (width > 0)
        append_cell(line, title, width, false);
}

char *dashboard_line(const Dashboard *dashboard, const DashboardHost *host, int width)
{
    int name_width = 5, spare = width - PROCESS_WIDTH - 2;
    for (guint i = 0; i < dashboard->fleet->count; i++)
        name_width = MAX(name_width, MIN((int)strlen(dashboard->hosts[i].name), MAX_NAME_WIDTH));
    for (const Column *column = dashboard_columns; column->name; column++)
        spare -= dashboard_shows(dashboard, column)
                     ? 1 + (column->value ? column->width : name_width)
                     : 0;
    int network_width = spare >= 40 ? MIN(spare / 3, LONGEST_SPARKLINE) : 0;
    int cpu_width = MIN(spare - (network_width ? network_width + 8 : 0), LONGEST_SPARKLINE);

    g_autoptr(GString) line = g_string_new(NULL);
    append_column(line, dashboard, host, dashboard_columns, name_width);
    if (host && !host->latest)
        g_string_append(line, host->failure ? "down: " : "no answer yet");
    for (const Column *column = dashboard_columns + 1; column->name && (!host || host->latest);
         column++) {
        if (dashboard_shows(dashboard, column))
            append_column(line, dashboard, host, column, column->width);
        if (column->value == cpu_of)
            append_history(line, host, "RECENT CPU", "cpu_percent", cpu_width, 100);
        if (column->value == network_of)
            append_history(line, host, "RECENT NET", "network_bytes_per_s", network_width, 1e5);
    }
    g_autofree char *process = host ? busiest_process(host->latest) : g_strdup("BUSIEST");
    g_string_append(line, host && host->failure ? host->failure : process);
    GString *fitted = g_string_new(NULL);
    append_cell(fitted, line->str, width - 1, false);
    return g_strchomp(g_string_free(fitted, FALSE));
}
