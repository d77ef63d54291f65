/* Which CPUs each rank's threads were bound to, over each host's cores and how far the job used
 * them.
 */
#include "loadview/charts/charts.h"

#include "common/text.h"
#include "draw/label.h"
#include "loadview/query/totals.h"

#include <math.h>

enum { LEFT = 110, BAR_PITCH = 24, CPU_HEIGHT = 34, HOST_GAP = 46, FOOT = 50, MOST_BARS = 6 };

/* The threads of one step that were bound alike. */
typedef struct {
    const char *cpus;
    int step, first_task, tasks, threads;
    int line;
} Binding;

typedef struct {
    int number, core, package;
    double used_ns;
    Box box;
} Cpu;

typedef struct {
    const Selection *selection;
    GArray *cpus, *bindings;
    int lines;
    double zoom; /* a few hosts are drawn larger */
} HostCores;

static void host_cores_clear(HostCores *host)
{
    g_array_unref(host->cpus);
    g_array_unref(host->bindings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostCores, host_cores_clear)

static int compare_places(const void *first, const void *second)
{
    const Cpu *a = first, *b = second;
    return a->package != b->package ? COMPARE(a->package, b->package)
           : a->core != b->core     ? COMPARE(a->core, b->core)
                                    : COMPARE(a->number, b->number);
}

static void add_use(void *data, const Interval *interval)
{
    const HostCores *host = data;
    ARRAY_EACH (Cpu, cpu, host->cpus)
        if (cpu->number == interval->key)
            cpu->used_ns +=
                (double)interval->amount *
                interval_share(interval, host->selection->from_ns, host->selection->to_ns);
}

static void add_thread(HostCores *host, int index, const char *leaders_cpus)
{
    const IndexTask *thread = index_task(host->selection->index, index);
    const char *cpus = thread->cpus ? thread->cpus : leaders_cpus;
    if (!*cpus)
        return;
    Query query = totals_query(host->selection, INTERVAL_BINNED);
    index_read(host->selection->index, TRACK_CPUS, index, &query, add_use, host);
    ARRAY_EACH (Binding, known, host->bindings) {
        if (known->step == thread->step && g_str_equal(known->cpus, cpus)) {
            known->tasks += thread->leader == index && index != known->first_task;
            known->threads++;
            return;
        }
    }
    g_array_append_vals(host->bindings, &(Binding){cpus, thread->step, thread->leader, 1, 1, 0}, 1);
}

/* For each of the host's CPUs, in their order. */
static bool *cpus_in(const HostCores *host, const Binding *binding)
{
    bool *has = g_new0(bool, host->cpus->len + 1);
    g_autoptr(GArray) numbers = parse_indices(binding->cpus, MOST_CPUS, NULL);
    for (guint i = 0; numbers && i < host->cpus->len; i++)
        ARRAY_EACH (const int, number, numbers)
            has[i] |= *number == ARRAY_AT(Cpu, host->cpus, i)->number;
    return has;
}

/* Each goes on the lowest line that has room. */
static void stack_bindings(HostCores *host)
{
    g_autofree int *lines = g_new0(int, host->cpus->len + 1);
    ARRAY_EACH (Binding, binding, host->bindings) {
        g_autofree bool *has = cpus_in(host, binding);
        for (guint i = 0; i < host->cpus->len; i++)
            binding->line = has[i] ? MAX(binding->line, lines[i]) : binding->line;
        for (guint i = 0; i < host->cpus->len; i++)
            lines[i] = has[i] ? binding->line + 1 : lines[i];
        host->lines = MIN(MAX(host->lines, binding->line + 1), MOST_BARS);
    }
}

static HostCores host_cores_of(const Selection *selection, int index, const GArray *tasks)
{
    HostCores host = {selection, ARRAY_OF(Cpu), ARRAY_OF(Binding), .zoom = 1};
    const json_t *places = index_host(selection->index, index)->places;
    for (size_t i = 0; i < json_array_size(places); i++) {
        int numbers[3];
        for (size_t j = 0; j < G_N_ELEMENTS(numbers); j++)
            numbers[j] = (int)json_integer_value(json_array_get(json_array_get(places, i), j));
        g_array_append_vals(host.cpus, &(Cpu){numbers[0], numbers[1], numbers[2], .used_ns = 0}, 1);
    }
    g_array_sort(host.cpus, compare_places);
    ARRAY_EACH (const int, number, tasks) {
        const IndexTask *task = index_task(selection->index, *number);
        if (!task->cpus || task->to_ns < selection->from_ns || task->from_ns > selection->to_ns)
            continue;
        add_thread(&host, *number, task->cpus);
        for (int i = 0; i < task->workers; i++)
            add_thread(&host, task->first_worker + i, task->cpus);
    }
    stack_bindings(&host);
    return host;
}

/* Cores lie a little apart, and packages further. */
static void draw_cpus(Canvas *canvas, const HostCores *host, double y)
{
    double units = 0, x = LEFT;
    for (int pass = 0; pass < 2; pass++) {
        double unit = fmin((canvas->width - LEFT - MARGIN) / fmax(units, 1), 190 * host->zoom);
        for (guint i = 0; i < host->cpus->len; i++) {
            Cpu *cpu = ARRAY_AT(Cpu, host->cpus, i);
            double gap = !i                                ? 0
                         : cpu->package != cpu[-1].package ? 0.7
                         : cpu->core != cpu[-1].core       ? 0.15
                                                           : 0;
            units += pass ? 0 : 1 + gap;
            x += pass ? gap * unit : 0;
            cpu->box = (Box){x, y, unit, host->zoom * CPU_HEIGHT};
            x += pass ? unit : 0;
        }
    }
    ARRAY_EACH (const Cpu, cpu, host->cpus) {
        double used = cpu->used_ns / (double)(host->selection->to_ns - host->selection->from_ns);
        Colour colour = colour_for_load(fmin(used, 1));
        fill_box(canvas, cpu->box, 0, colour);
        outline_box(canvas, cpu->box, 0, COLOUR_WIRE, cpu->box.width > 8 ? 0.8 : 0.3);
        if (cpu->box.width >= 18)
            label_draw(canvas, box_centre(cpu->box),
                       STYLE(cpu->box.width > 60 ? 10 + 2 * host->zoom : 9, colour_on(colour),
                             .alignment = ALIGN_CENTRE),
                       cpu->box.width > 60 ? "CPU %d" : "%d", cpu->number);
    }
}

static char *words_for_binding(const RunIndex *index, const Binding *binding, bool is_brief)
{
    if (is_brief)
        return g_strdup_printf("%d", binding->first_task);
    GString *words = g_string_new(NULL);
    if (binding->tasks > 1)
        g_string_printf(words, "%d %ss", binding->tasks, index_noun(index));
    else
        g_string_printf(words, "%s %d", index_noun(index), binding->first_task);
    if (binding->threads > binding->tasks)
        g_string_append_printf(words, ", %d threads", binding->threads);
    if (json_array_size(json_object_get(index_diagnosis(index), "steps")) > 1)
        g_string_append_printf(words, ", step %d", binding->step + 1);
    return g_string_free(words, FALSE);
}

static bool is_crowded(const HostCores *host, const Binding *binding)
{
    g_autofree bool *has = cpus_in(host, binding);
    int count = 0;
    for (guint i = 0; i < host->cpus->len; i++)
        count += has[i];
    return binding->threads > count;
}

static void draw_binding(Canvas *canvas, const HostCores *host, const Binding *binding)
{
    g_autofree bool *has = cpus_in(host, binding);
    Colour colour = is_crowded(host, binding) ? COLOUR_TROUBLE : COLOUR_COMPUTE;
    for (guint first = 0, end; first < host->cpus->len; first = end + 1) {
        for (end = first; has[end];)
            end++;
        if (end == first)
            continue;
        Box from = ARRAY_AT(Cpu, host->cpus, first)->box,
            to = ARRAY_AT(Cpu, host->cpus, end - 1)->box,
            bar = {from.x + 0.5, from.y - (binding->line + 1) * host->zoom * BAR_PITCH,
                   to.x + to.width - from.x - 1, host->zoom * BAR_PITCH - 4};
        fill_box(canvas, bar, fmin(4, bar.width / 3), colour);
        Style style = {9 + 2 * host->zoom, COLOUR_PAPER, ALIGN_CENTRE, .is_bold = true};
        for (int is_brief = 0; is_brief < 2; is_brief++) {
            g_autofree char *words = words_for_binding(host->selection->index, binding, is_brief);
            if (label_width(canvas, style, words) < bar.width - 2) {
                label_draw(canvas, box_centre(bar), style, "%s", words);
                break;
            }
        }
    }
}

/* Returns the y after it, or 0 if it has no room. */
static double draw_host(Canvas *canvas, const HostCores *host, const char *id, double top)
{
    double y = top + host->lines * host->zoom * BAR_PITCH, height = host->zoom * CPU_HEIGHT;
    if (y + height > canvas->height - FOOT)
        return 0;
    label_draw(canvas, (Spot){MARGIN, y + height / 2.0},
               STYLE(14, COLOUR_INK, ALIGN_LEFT, true, LEFT - MARGIN - 8), "%s", id);
    draw_cpus(canvas, host, y);
    ARRAY_EACH (const Binding, binding, host->bindings)
        if (binding->line < MOST_BARS)
            draw_binding(canvas, host, binding);
    return y + height + HOST_GAP / 2.0;
}

static void draw_legend(Canvas *canvas, guint left_out)
{
    Style style = {11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT};
    Spot at = {LEFT, canvas->height - 24};
    at.x += label_key(canvas, at, COLOUR_COMPUTE, "the CPUs that threads were bound to");
    at.x += label_key(canvas, at, COLOUR_TROUBLE, "more threads than those CPUs");
    at.x += 8 + label_draw(canvas, at, style,
                           "CPUs that touch share a core. Threads were seen on each:");
    at.x += 30 + label_load_ramp(canvas, at, 80);
    if (left_out)
        label_draw(canvas, at, style, "%u more host%s: choose with --host", left_out,
                   plural(left_out));
}

static int compare_blamed_first(const void *a, const void *b, void *selection)
{
    return COMPARE(selection_blames(selection, *(const int *)b),
                   selection_blames(selection, *(const int *)a));
}

void cores_draw(Canvas *canvas, const Selection *selection)
{
    g_autoptr(GArray) hosts = selection_hosts(selection);
    g_autoptr(GPtrArray) tasks = selection_tasks_by_host(selection);
    g_array_sort_with_data(hosts, compare_blamed_first, (void *)selection);
    double y = HEADING_HEIGHT + 24;
    guint drawn = 0, left_out = 0;
    g_autofree char *title = NULL;
    ARRAY_EACH (const int, index, hosts) {
        const char *id = index_host(selection->index, *index)->id;
        left_out += y == 0 && ((GArray *)tasks->pdata[*index])->len;
        if (y == 0)
            continue;
        g_auto(HostCores) host = host_cores_of(selection, *index, tasks->pdata[*index]);
        if (!host.cpus->len || !host.bindings->len)
            continue;
        ARRAY_EACH (const Binding, binding, host.bindings)
            if (!title && is_crowded(&host, binding))
                title = g_strdup_printf("On %s, %d threads had only CPU%s %s", id, binding->threads,
                                        strpbrk(binding->cpus, ",-") ? "s" : "", binding->cpus);
        host.zoom = CLAMP(8.0 / hosts->len / (host.lines + 1), 1, 3);
        y = draw_host(canvas, &host, id, y);
        drawn++;
        left_out += y == 0;
    }
    if (!drawn) {
        chart_draw_empty(
            canvas, selection, "The tasks' CPUs are unknown",
            "The run does not say where its threads might run. 'pmon run' records that.");
        return;
    }
    chart_heading(canvas, selection, "%s", title ? title : "The CPUs that each thread could use");
    draw_legend(canvas, left_out);
}
