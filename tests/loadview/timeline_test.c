#include "loadview/cluster.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

enum { LEFT = 150, WIDTH = 700 }; /* 2 ms to the pixel */

static Colour pixel(const Canvas *image, double x, double y)
{
    cairo_surface_t *surface = cairo_get_target(image->cr);
    cairo_surface_flush(surface);
    return ((const uint32_t *)(void *)cairo_image_surface_get_data(
               surface))[(int)y * (int)image->width + (int)x] &
           0xffffff;
}

/* The first x at which a box holds the colour, or -1. */
static int first_x(const Canvas *image, Box box, Colour colour)
{
    for (int x = (int)box.x; x < box.x + box.width; x++)
        for (int y = (int)box.y; y < box.y + box.height; y++)
            if (pixel(image, x, y) == colour)
                return x;
    return -1;
}

static Timeline *timeline_of(const Explanation *explanation)
{
    return timeline_new(
        scene_new(explanation, 0, explanation->trace->wall_ns, (Box){LEFT, 30, WIDTH, 0}, 500));
}

TEST(the_hog_begins_at_one_time_in_every_panel_and_only_on_its_host)
{
    script_ring("ring", 4, 4, "backup");
    g_autoptr(Trace) trace = trace_load("ring", NULL);
    g_autoptr(Explanation) explanation = explain(trace);
    g_autoptr(Timeline) timeline = timeline_of(explanation);
    const Scene *scene = timeline->scene;
    g_autoptr(Canvas) image = canvas_new_image(1000, 700);
    Box strip = {LEFT, 600, WIDTH, 20};
    for (int task = 0; task < 4; task++) {
        Box row = {LEFT, scene->task_top[task], WIDTH, scene->task_height};
        states_draw_task(image, timeline->states, scene, task);
        strips_draw(image, timeline->strips, scene, task, STRIP_CPU, strip);
        assert_int_equal(first_x(image, row, COLOUR_TROUBLE), task == 3 ? LEFT + 150 : -1);
        assert_int_equal(first_x(image, strip, COLOUR_TROUBLE), task == 3 ? LEFT + 150 : -1);
        assert_int_equal(first_x(image, row, COLOUR_HELD_UP), task == 3 ? -1 : LEFT + 200);
    }
    g_autoptr(Cluster) cluster = cluster_new(timeline);
    const int times_ms[] = {290, 310, 1090, 1110};
    for (int i = 0; i < 4; i++) {
        Box room = {0, 0, 400, 400};
        canvas_clear(image);
        double height = cluster_draw(image, cluster, room, times_ms[i] * NS_PER_MS, 50 * NS_PER_MS);
        int x = first_x(image, (Box){0, 0, 400, height - 50}, COLOUR_TROUBLE); /* above the key */
        assert_true(i == 1 || i == 2 ? x > 300 : x == -1); /* n4 is the last of four */
    }
}

TEST(a_message_too_short_to_see_is_still_in_flight)
{
    script_ring("short", 2, 2, "backup");
    g_autoptr(Trace) trace = trace_load("short", NULL);
    g_autoptr(Explanation) explanation = explain(trace);
    g_autoptr(Timeline) timeline = timeline_of(explanation);
    g_autoptr(GArray) soon =
        messages_in_flight(timeline->messages, 120 * NS_PER_MS, 50 * NS_PER_MS);
    g_autoptr(GArray) later =
        messages_in_flight(timeline->messages, 160 * NS_PER_MS, 50 * NS_PER_MS);
    assert_true(soon->len == 2 && later->len == 0);
}

RUN_TESTS(T(the_hog_begins_at_one_time_in_every_panel_and_only_on_its_host),
          T(a_message_too_short_to_see_is_still_in_flight))
