#include "loadview/panels/cluster.h"

#include "configview/map.h"
#include "loadview/panels/callouts.h"

#include <math.h>
#include <string.h>

enum { TITLE_HEIGHT = 26, KEY_PITCH = 18, KEY_LINES = 4, MAX_TASK_DOTS = 5 };
enum { KEY_HEIGHT = KEY_LINES * KEY_PITCH + 22 };

/* A host's load is a mean over this part of the window. */
enum { HOST_WHILES = 50 };

static const double least_scale_for_text = 0.55, largest_scale = 1.6;

static double scale_to_fit(const Layout *layout, Box room)
{
    return fmin(fmin(room.width / layout->width,
                     (room.height - TITLE_HEIGHT - KEY_HEIGHT) / layout->height),
                largest_scale);
}

Layout *cluster_lay_out(const Topology *topology, Box room)
{
    g_autoptr(Canvas) ruler = canvas_new_image(1, 1);
    LayoutSizes sizes = {54, 62, 54, 34, 27, 58, 0, false, 1, NULL};
    ARRAY_EACH (const Node, node, topology->nodes) {
        double *width = node->kind == NODE_HOST ? &sizes.host_width : &sizes.switch_width;
        if (strlen(node->id) > 3)
            *width =
                fmax(*width, 14 + label_width(ruler, STYLE(13, .is_bold = true, .max_width = 90),
                                              node->id));
    }
    Layout *best = NULL;
    for (int variant = 0; variant < 8; variant++) {
        sizes.hosts_in_a_row = 8 >> variant % 4;
        sizes.may_mirror = variant >= 4;
        Layout *layout = layout_new(topology, &sizes);
        bool is_better =
            !best || fmin(scale_to_fit(layout, room), 0.9) > 1.15 * scale_to_fit(best, room);
        g_autoptr(Layout) worse = is_better ? best : layout;
        best = worse == layout ? best : layout;
    }
    return best;
}

bool cluster_is_cable(const Layout *layout, int link)
{
    const Link *own = topology_link(layout->topology, link);
    return layout->is_tiered &&
           !(layout_is_folded(layout, own->a) && layout->places[own->a].uplink == link) &&
           !(layout_is_folded(layout, own->b) && layout->places[own->b].uplink == link);
}

Cluster *cluster_new(const Timeline *timeline, Box room)
{
    const RunIndex *index = timeline->layout->index;
    const Topology *topology = index->topology;
    Cluster cluster = {timeline,
                       topology,
                       cluster_lay_out(topology, room),
                       marks_new(topology),
                       paths_new(topology),
                       g_new(int, topology->nodes->len),
                       selection_tasks_by_host(timeline->layout->selection),
                       link_loads_new(timeline->layout->selection, timeline->layout->window)};
    for (guint node = 0; node < topology->nodes->len; node++)
        cluster.host_of_node[node] = NOBODY;
    for (int host = 0; host < (int)index->hosts->len; host++)
        cluster.host_of_node[index_host(index, host)->node] = host;
    return g_memdup2(&cluster, sizeof cluster);
}

void cluster_free(Cluster *cluster)
{
    layout_free(cluster->layout);
    marks_free(cluster->marks);
    paths_free(cluster->paths);
    g_ptr_array_unref(cluster->tasks_of);
    g_free(cluster->host_of_node);
    link_loads_free(cluster->loads);
    g_free(cluster);
}

/* One drawing of it. */
typedef struct {
    Canvas *canvas;
    const Cluster *cluster;
    const Selection *selection;
    int64_t time_ns, while_ns;
    double scale;
    bool *has_message; /* for each link: a dot's way leads across it */
} Instant;

/* A dot for each task, or for many a bar of their states. */
static void draw_tasks(const Instant *now, const GArray *tasks, Spot centre)
{
    bool has_dots = tasks->len <= MAX_TASK_DOTS;
    double pitch = !has_dots        ? 42.0 / tasks->len
                   : tasks->len > 3 ? 9.5
                                    : 13,
           width = has_dots ? fmax(tasks->len * pitch + 3, 26) : 48, x = centre.x - 21;
    fill_box(now->canvas, (Box){centre.x - width / 2, centre.y - 7, width, 14}, has_dots ? 7 : 3,
             COLOUR_PAPER);
    guint counts[STATE_COUNT + 1] = {0};
    for (guint i = 0; i < tasks->len; i++) {
        State state =
            states_at(now->cluster->timeline->states, *ARRAY_AT(int, tasks, i), now->time_ns);
        counts[state]++;
        if (has_dots && state != STATE_COUNT)
            fill_dot(now->canvas, (Spot){centre.x + (i - (tasks->len - 1) / 2.0) * pitch, centre.y},
                     pitch / 2 - 1.3, state_solid_colour(state));
    }
    for (State state = 0; state < STATE_COUNT && !has_dots; state++) {
        fill_box(now->canvas, (Box){x, centre.y - 4, counts[state] * pitch, 8}, 0,
                 state_solid_colour(state));
        x += counts[state] * pitch;
    }
}

static bool host_is_in_trouble(const Instant *now, int host)
{
    return host != NOBODY && has_trouble_at(now->selection, host, NOBODY, now->time_ns);
}

static void draw_host(const Instant *now, int node)
{
    Canvas *canvas = now->canvas;
    const Strips *strips = now->cluster->timeline->strips;
    int host = now->cluster->host_of_node[node];
    Box box = now->cluster->layout->places[node].box;
    double load =
        host == NOBODY
            ? NAN
            : recent_mean(strips->window, strips_values(strips, host, GAUGE_CPU), now->time_ns,
                          (strips->window.to_ns - strips->window.from_ns) / HOST_WHILES);
    Colour ground = host_is_in_trouble(now, host) ? COLOUR_TROUBLE
                    : isnan(load)                 ? COLOUR_PAPER
                                                  : colour_for_load(load);
    double radius = now->scale < 0.2 ? 0 : 6, x = box_centre(box).x;
    fill_box(canvas, box, radius, ground);
    if (ground == COLOUR_PAPER && host != NOBODY)
        hatch_box(canvas, (Box){box.x + 2, box.y + box.height - 22, box.width - 4, 20});
    if (radius > 0 || ground == COLOUR_PAPER)
        outline_box(canvas, box, radius, colour_mix(ground, COLOUR_INK, 0.25), 1);
    const GArray *tasks = host == NOBODY ? NULL : now->cluster->tasks_of->pdata[host];
    if (tasks && tasks->len && now->scale >= 0.3)
        draw_tasks(now, tasks, (Spot){x, box.y + 48});
    if (now->scale < least_scale_for_text)
        return;
    label_draw(canvas, (Spot){x, box.y + 14},
               STYLE(13, colour_on(ground), ALIGN_CENTRE, true, box.width - 6), "%s%s",
               topology_node(now->cluster->topology, node)->id,
               host != NOBODY && now->selection->host_shift_ns[host] ? "*" : "");
    label_draw(canvas, (Spot){x, box.y + 31},
               STYLE(11, colour_on(ground), ALIGN_CENTRE, false, box.width), "%s",
               host == NOBODY ? "unused"
               : isnan(load)  ? "?"
                              : format_percent(load).text);
}

/* Fills with the job's traffic and then the rest. */
static void draw_gauge(const Instant *now, int link, LinkReading reading, Box box)
{
    double capacity = topology_link(now->cluster->topology, link)->capacity_bps, used = 0;
    capacity = capacity > 0 ? capacity : now->cluster->loads->busiest_bps;
    const Colour colours[TRAFFIC_SOURCES] = {COLOUR_SEND,
                                             reading.is_blamed ? COLOUR_TROUBLE : COLOUR_SWITCH};
    bool is_known = reading.is_watched && !reading.lacks_job;
    fill_box(now->canvas, box, 0, is_known ? COLOUR_WAIT : COLOUR_WELL);
    if (!is_known)
        hatch_box(now->canvas, box);
    for (TrafficSource source = 0; source < TRAFFIC_SOURCES; source++) {
        double bps = reading.bps[source],
               width = fmin(bps >= 1 ? fmax(box.width * bps / capacity, 1) : 0, box.width - used);
        fill_box(now->canvas, (Box){box.x + used, box.y, width, box.height}, 0, colours[source]);
        used += width;
    }
}

/* Among a fabric's many cables there is no room for figures, so each fills from its lower end. */
static void draw_cable_load(const Instant *now, int link)
{
    const Layout *layout = now->cluster->layout;
    LinkReading reading = link_loads_read(now->cluster->loads, link, now->time_ns, now->while_ns);
    double capacity = topology_link(layout->topology, link)->capacity_bps;
    if (!(capacity > 0) || reading.bps[TRAFFIC_JOB] < 1)
        return;
    Wire wire = layout_wire(layout, link);
    Spot far = wire.bend.y == wire.end.y ? wire.start : wire.bend,
         full = spot_between(wire.end, far, fmin(reading.bps[TRAFFIC_JOB] / capacity, 1));
    draw_line(now->canvas, wire.end, full, COLOUR_SEND, 5);
}

static void draw_link_load(const Instant *now, int node)
{
    const Layout *layout = now->cluster->layout;
    int index = layout->places[node].uplink;
    Box box = layout->places[node].box;
    const LinkLoads *loads = now->cluster->loads;
    LinkReading reading = link_loads_read(loads, index, now->time_ns, now->while_ns);
    if (layout_is_folded(layout, node)) {
        draw_gauge(now, index, reading,
                   (Box){box.x + 8, box.y + box.height - 5, box.width - 16, 3});
        return;
    }
    Wire wire = layout_wire(layout, index);
    Spot at = spot_between(wire.bend, wire.end, 0.5);
    bool has_text = now->scale >= least_scale_for_text;
    fill_box(now->canvas, (Box){at.x - 24, at.y - (has_text ? 11 : -2), 48, has_text ? 22 : 9}, 3,
             COLOUR_PAPER);
    draw_gauge(now, index, reading, (Box){at.x - 22, at.y + 4, 44, 5});
    if (has_text)
        label_draw(now->canvas, (Spot){at.x, at.y - 4},
                   STYLE(9.5, reading.is_blamed ? COLOUR_TROUBLE : COLOUR_QUIET_INK, ALIGN_CENTRE,
                         reading.is_blamed, 58),
                   "%s", link_loads_words(loads, index, reading, now->has_message[index]).text);
}

static void draw_wires(const Instant *now)
{
    const Cluster *cluster = now->cluster;
    Marks marks = *cluster->marks;
    g_autofree Mark *links = marks.links = g_new0(Mark, cluster->topology->links->len + 1);
    for (int link = 0; link < (int)cluster->topology->links->len; link++)
        links[link].colour =
            has_trouble_at(now->selection, NOBODY, link, now->time_ns) ? COLOUR_TROUBLE : 0;
    map_draw_wires(now->canvas, cluster->layout, &marks);
    for (int link = 0; link < (int)cluster->topology->links->len; link++)
        if (cluster_is_cable(cluster->layout, link))
            draw_cable_load(now, link);
}

static void draw_flight(const Instant *now, const Flight *flight)
{
    const RunIndex *index = now->selection->index;
    g_autoptr(GArray) path = paths_between(
        now->cluster->paths, index_host(index, index_task(index, flight->sender)->host)->node,
        index_host(index, index_task(index, flight->receiver)->host)->node);
    if (!path->len)
        return;
    ARRAY_EACH (const Crossing, crossed, path)
        now->has_message[crossed->link] = true;
    double progress = path->len * (double)(now->time_ns - flight->sent_ns) /
                      (double)(flight->received_ns - flight->sent_ns),
           radius = fmax(3.5, 2 / now->scale);
    const Crossing *crossing = ARRAY_AT(Crossing, path, MIN((guint)progress, path->len - 1));
    Spot at = layout_along(now->cluster->layout, crossing->link, crossing->from,
                           progress - floor(progress));
    fill_dot(now->canvas, at, radius * 1.3, COLOUR_PAPER);
    fill_dot(now->canvas, at, radius, COLOUR_SEND);
}

/* On a map too small for names, a ring and a name that can be read. */
static void point_out(const Instant *now, int host)
{
    const IndexHost *about = index_host(now->selection->index, host);
    Spot centre = box_centre(now->cluster->layout->places[about->node].box);
    double unit = 1 / now->scale, radius = 42 + 4 * unit;
    outline_box(now->canvas, (Box){centre.x - radius, centre.y - radius, 2 * radius, 2 * radius},
                radius, COLOUR_TROUBLE, 1.5 * unit);
    cairo_save(now->canvas->cr);
    cairo_translate(now->canvas->cr, centre.x, centre.y + radius);
    cairo_scale(now->canvas->cr, unit, unit);
    Style style = {11, COLOUR_PAPER, ALIGN_CENTRE, true, 150};
    double width = label_width(now->canvas, style, about->id) + 10,
           left = centre.x > now->cluster->layout->width / 2 ? 12 - width : -12;
    fill_box(now->canvas, (Box){left, 0, width, 16}, 4, COLOUR_TROUBLE);
    label_draw(now->canvas, (Spot){left + width / 2, 8}, style, "%s", about->id);
    cairo_restore(now->canvas->cr);
}

static double draw_dot_key(Canvas *canvas, Spot at, Colour colour, double radius,
                           const char *meaning)
{
    fill_dot(canvas, (Spot){at.x + 5, at.y}, radius, colour);
    return 25 + label_draw(canvas, (Spot){at.x + 14, at.y},
                           STYLE(11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT), "%s", meaning);
}

static void draw_link_key(const Instant *now, Spot corner)
{
    Canvas *canvas = now->canvas;
    Style style = {11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT};
    Spot at = corner;
    at.x += label_key(canvas, at, COLOUR_SEND, "the job's");
    at.x += now->selection->index->knows_foreign
                ? label_key(canvas, at, COLOUR_SWITCH, "other traffic")
                : 14 + label_draw(canvas, at, style, "other traffic unknown");
    label_draw(canvas, at, style, "(last %s)", format_ns(now->while_ns).text);
    g_autofree char *meaning = g_strdup_printf("messages under way, or sent in the last %s",
                                               format_ns(now->while_ns).text);
    if (now->cluster->timeline->messages->flights->len)
        draw_dot_key(canvas, (Spot){corner.x, corner.y + KEY_PITCH}, COLOUR_SEND, 3.5, meaning);
}

static void draw_key(const Instant *now, Spot corner)
{
    Canvas *canvas = now->canvas;
    const bool *is_used = now->cluster->timeline->states->is_used;
    Style style = {11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT};
    const char *const titles[KEY_LINES] = {"Host", "Task", "Link", ""};
    Spot lines[KEY_LINES];
    for (int i = 0; i < KEY_LINES; i++) {
        lines[i] = (Spot){corner.x + 34, corner.y + KEY_PITCH * i};
        label_draw(canvas, (Spot){corner.x, lines[i].y}, STYLE(11, COLOUR_INK, .is_bold = true),
                   "%s", titles[i]);
    }
    Spot at = lines[0];
    at.x += 5 + label_draw(canvas, at, style, "CPU 0%%");
    at.x += label_load_ramp(canvas, at, 60);
    at.x += 20 + label_draw(canvas, (Spot){at.x + 5, at.y}, style, "100%%");
    if (callouts_count(now->selection))
        at.x += label_key(canvas, at, COLOUR_TROUBLE, "in trouble");
    bool has_shifts = false;
    for (guint host = 0; host < now->selection->index->hosts->len; host++)
        has_shifts |= now->selection->host_shift_ns[host] != 0;
    if (has_shifts)
        label_draw(canvas, at, style, "* shifted");
    draw_link_key(now, lines[2]);
    at = lines[1];
    static const struct {
        State state;
        const char *meaning;
    } keys[] = {{STATE_COMPUTING, "computing"},   {STATE_PREEMPTED, "taken"},
                {STATE_HELD_UP, "held up"},       {STATE_WAITING, "waiting"},
                {STATE_COLLECTIVE, "collective"}, {STATE_SENDING, "sending"},
                {STATE_ASLEEP, "asleep"},         {STATE_FILE, "files"}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (is_used[keys[i].state] && at.x + 70 < canvas->width - MARGIN)
            at.x += draw_dot_key(canvas, at, state_solid_colour(keys[i].state), 5, keys[i].meaning);
    if (is_used[LAYER_UNKNOWN] && at.x + 100 < canvas->width - MARGIN)
        label_draw(canvas, at, style, "no dot: unknown");
}

static void draw_map(const Instant *now)
{
    const Cluster *cluster = now->cluster;
    int nodes = (int)cluster->topology->nodes->len;
    draw_wires(now);
    g_autoptr(GArray) flights =
        messages_in_flight(cluster->timeline->messages, now->time_ns, now->while_ns);
    ARRAY_EACH (const Flight, flight, flights)
        draw_flight(now, flight);
    for (int node = 0; node < nodes; node++) {
        NodeKind kind = topology_node(cluster->topology, node)->kind;
        if (kind == NODE_HOST)
            draw_host(now, node);
        else if (now->scale < least_scale_for_text)
            map_draw_device(now->canvas, cluster->layout->places[node].box, kind, COLOUR_SWITCH);
        int uplink = cluster->layout->places[node].uplink;
        if (uplink >= 0 && !cluster_is_cable(cluster->layout, uplink) &&
            (now->scale >= 0.3 || kind != NODE_HOST))
            draw_link_load(now, node);
    }
    if (now->scale >= least_scale_for_text) {
        map_draw_switches(now->canvas, cluster->layout, cluster->marks);
        return;
    }
    ARRAY_EACH (const IndexFinding, finding, now->selection->index->findings) {
        if (host_is_in_trouble(now, finding->host)) {
            point_out(now, finding->host);
            break;
        }
    }
}

double cluster_draw(Canvas *canvas, const Cluster *cluster, Box room, int64_t time_ns,
                    int64_t while_ns)
{
    const Layout *layout = cluster->layout;
    g_autofree bool *has_message = g_new0(bool, cluster->topology->links->len + 1);
    Instant now = {canvas,     cluster,  cluster->timeline->layout->selection,
                   time_ns,    while_ns, scale_to_fit(layout, room),
                   has_message};
    label_draw(canvas, (Spot){room.x, room.y + 8}, STYLE(14, COLOUR_INK, .is_bold = true),
               "The cluster at %s", selection_format_time(now.selection, time_ns).text);
    cairo_save(canvas->cr);
    cairo_translate(canvas->cr, room.x + (room.width - layout->width * now.scale) / 2,
                    room.y + TITLE_HEIGHT + 4);
    cairo_scale(canvas->cr, now.scale, now.scale);
    draw_map(&now);
    cairo_restore(canvas->cr);
    double height = TITLE_HEIGHT + layout->height * now.scale + KEY_HEIGHT;
    draw_key(&now, (Spot){room.x, room.y + height - KEY_HEIGHT + 29});
    return height;
}
