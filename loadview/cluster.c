#include "loadview/cluster.h"

#include "configview/map.h"

#include <math.h>

enum { TITLE_HEIGHT = 26, KEY_HEIGHT = 64, MAX_TASK_DOTS = 5 };

static Topology *complete_map(const Trace *trace, int *node_of_host)
{
    g_autoptr(json_t) document =
        trace->run->topology ? topology_to_json(trace->run->topology) : NULL;
    Topology *topology = document ? topology_from_json(document, "", NULL) : topology_new();
    int unmapped = -1;
    for (int index = 0; index < (int)trace->hosts->len; index++) {
        const Host *host = trace_host(trace, index);
        if ((node_of_host[index] = host->node) >= 0)
            continue;
        unmapped =
            unmapped < 0 ? topology_add_node(topology, "not mapped", NODE_UNRESOLVED) : unmapped;
        node_of_host[index] = topology_add_node(topology, host->id, NODE_HOST);
        topology_add_link(topology, NULL, node_of_host[index], unmapped);
    }
    return topology;
}

Cluster *cluster_new(const Timeline *timeline)
{
    const Scene *scene = timeline->scene;
    Cluster *cluster = g_new(Cluster, 1);
    *cluster =
        (Cluster){.timeline = timeline, .node_of_host = g_new(int, scene->trace->hosts->len)};
    cluster->topology = complete_map(scene->trace, cluster->node_of_host);
    cluster->band_of_node = g_new0(const Band *, cluster->topology->nodes->len);
    ARRAY_EACH (const Band, band, scene->bands)
        cluster->band_of_node[cluster->node_of_host[band->host]] = band;

    g_autoptr(Canvas) ruler = canvas_new_image(1, 1);
    LayoutSizes sizes = {
        54, 62, 54, 34, 27, 58, topology_count(cluster->topology, NODE_HOST) > 8 ? 2 : 4, false};
    ARRAY_EACH (const Node, node, cluster->topology->nodes) {
        double *width = node->kind == NODE_HOST ? &sizes.host_width : &sizes.switch_width;
        *width = fmax(
            *width, 14 + label_width(ruler, STYLE(13, .is_bold = true, .max_width = 90), node->id));
    }
    cluster->layout = layout_new(cluster->topology, &sizes);
    cluster->marks = marks_new(cluster->topology);
    cluster->paths = paths_new(cluster->topology);
    return cluster;
}

void cluster_free(Cluster *cluster)
{
    layout_free(cluster->layout);
    marks_free(cluster->marks);
    paths_free(cluster->paths);
    topology_free(cluster->topology);
    g_free(cluster->node_of_host);
    g_free(cluster->band_of_node);
    g_free(cluster);
}

static void draw_task_dots(Canvas *canvas, const Timeline *timeline, const Band *band, Spot centre,
                           int64_t time_ns)
{
    guint count = MIN(band->tasks->len, MAX_TASK_DOTS);
    double pitch = count > 3 ? 9.5 : 13, width = fmax(count * pitch + 3, 26);
    fill_box(canvas, (Box){centre.x - width / 2, centre.y - 8, width, 16}, 8, COLOUR_PAPER);
    for (guint i = 0; i < count; i++) {
        State state =
            states_at(timeline->states, timeline->scene, *ARRAY_AT(int, band->tasks, i), time_ns);
        Spot at = {centre.x + (i - (count - 1) / 2.0) * pitch, centre.y};
        if (state == STATE_COUNT)
            continue;
        fill_dot(canvas, at, pitch / 2 - 1.3,
                 state == STATE_WAITING ? COLOUR_MEMORY : state_colours[state]);
    }
}

static void draw_host(Canvas *canvas, const Cluster *cluster, int node, int64_t time_ns,
                      bool has_text)
{
    const Timeline *timeline = cluster->timeline;
    const Band *band = cluster->band_of_node[node];
    Box box = cluster->layout->places[node].box;
    double load =
        band ? strips_value_at(timeline->strips, timeline->scene, band->host, STRIP_CPU, time_ns)
             : NAN;
    Colour ground = band && scene_trouble_at(timeline->scene, band->host, time_ns) ? COLOUR_TROUBLE
                    : isnan(load)                                                  ? COLOUR_PAPER
                                  : colour_for_load(load);
    fill_box(canvas, box, 6, ground);
    if (ground == COLOUR_PAPER)
        hatch_box(canvas, (Box){box.x + 2, box.y + box.height - 22, box.width - 4, 20});
    outline_box(canvas, box, 6, colour_mix(ground, COLOUR_INK, 0.25), 1);
    double x = box_centre(box).x;
    if (!has_text)
        return;
    label_draw(canvas, (Spot){x, box.y + 14},
               STYLE(13, colour_on(ground), ALIGN_CENTRE, true, box.width - 6), "%s",
               topology_node(cluster->topology, node)->id);
    label_draw(canvas, (Spot){x, box.y + 31},
               STYLE(11, colour_on(ground), ALIGN_CENTRE, false, box.width), "%s",
               !band         ? "unused"
               : isnan(load) ? "?"
                             : format_percent(load).text);
    if (band)
        draw_task_dots(canvas, timeline, band, (Spot){x, box.y + 49}, time_ns);
}

static void draw_flight(Canvas *canvas, const Cluster *cluster, const Flight *flight,
                        int64_t time_ns)
{
    const Trace *trace = cluster->timeline->scene->trace;
    g_autoptr(GArray) path = paths_between(
        cluster->paths, cluster->node_of_host[trace_task(trace, flight->sender)->host],
        cluster->node_of_host[trace_task(trace, flight->receiver)->host]);
    if (!path->len)
        return;
    double progress = path->len * (double)(time_ns - flight->sent_ns) /
                      (double)(flight->received_ns - flight->sent_ns);
    const Crossing *crossing = ARRAY_AT(Crossing, path, MIN((guint)progress, path->len - 1));
    Spot at =
        layout_along(cluster->layout, crossing->link, crossing->from, progress - floor(progress));
    fill_dot(canvas, at, 4.5, COLOUR_PAPER);
    fill_dot(canvas, at, 3.5, COLOUR_SEND);
}

static double draw_dot_key(Canvas *canvas, Spot at, Colour colour, double radius,
                           const char *meaning)
{
    fill_dot(canvas, (Spot){at.x + 5, at.y}, radius, colour);
    return 27 + label_draw(canvas, (Spot){at.x + 14, at.y},
                           STYLE(11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT), "%s", meaning);
}

static void draw_key(Canvas *canvas, Spot hosts, bool has_trouble)
{
    Style style = {11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT};
    Spot tasks = {hosts.x, hosts.y + 20};
    hosts.x += 5 + label_draw(canvas, hosts, style, "Host CPU 0%%");
    hosts.x += label_load_ramp(canvas, hosts, 60);
    hosts.x += 20 + label_draw(canvas, (Spot){hosts.x + 5, hosts.y}, style, "100%%");
    if (has_trouble)
        hosts.x += label_key(canvas, hosts, COLOUR_TROUBLE, "in trouble");
    draw_dot_key(canvas, hosts, COLOUR_SEND, 3.5, "message");

    tasks.x += 8 + label_draw(canvas, tasks, style, "Task");
    tasks.x += draw_dot_key(canvas, tasks, COLOUR_COMPUTE, 5, "computing");
    tasks.x += draw_dot_key(canvas, tasks, COLOUR_MEMORY, 5, "waiting");
    if (has_trouble) {
        tasks.x += draw_dot_key(canvas, tasks, COLOUR_TROUBLE, 5, "CPU taken");
        draw_dot_key(canvas, tasks, COLOUR_HELD_UP, 5, "held up");
    }
}

double cluster_draw(Canvas *canvas, const Cluster *cluster, Box room, int64_t time_ns,
                    int64_t least_flight_ns)
{
    const Layout *layout = cluster->layout;
    label_draw(canvas, (Spot){room.x, room.y + 8}, STYLE(14, COLOUR_INK, .is_bold = true),
               "The cluster at %s", timeline_format_time(cluster->timeline->scene, time_ns).text);
    double scale = fmin(fmin(room.width / layout->width,
                             (room.height - TITLE_HEIGHT - KEY_HEIGHT) / layout->height),
                        1.6);
    cairo_save(canvas->cr);
    cairo_translate(canvas->cr, room.x + (room.width - layout->width * scale) / 2,
                    room.y + TITLE_HEIGHT + 4);
    cairo_scale(canvas->cr, scale, scale);
    map_draw_wires(canvas, layout, cluster->marks);
    g_autoptr(GArray) flights =
        messages_in_flight(cluster->timeline->messages, time_ns, least_flight_ns);
    ARRAY_EACH (const Flight, flight, flights)
        draw_flight(canvas, cluster, flight, time_ns);
    map_draw_labels(canvas, layout, cluster->marks, false);
    map_draw_switches(canvas, layout, cluster->marks);
    for (int node = 0; node < (int)cluster->topology->nodes->len; node++)
        if (topology_node(cluster->topology, node)->kind == NODE_HOST)
            draw_host(canvas, cluster, node, time_ns, scale >= 0.4);
    cairo_restore(canvas->cr);
    double height = TITLE_HEIGHT + layout->height * scale + KEY_HEIGHT;
    draw_key(canvas, (Spot){room.x, room.y + height - 36},
             cluster->timeline->scene->explanation->findings->len > 0);
    return height;
}
