#include "analysis/causes/facts.h"
#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "analysis/index/cache.h"
#include "analysis/tally/tally.h"
#include "loadview/charts/charts.h"
#include "loadview/panels/cluster.h"
#include "loadview/query/totals.h"
#include "tests/support/solver_script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

enum { LEFT = 160, WIDTH = 700 };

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

static Timeline *timeline_of(const Selection *selection)
{
    return timeline_new(row_layout_new(selection, (Box){LEFT, 60, WIDTH, 500}, 500));
}

static void assert_in_step(const char *shift, int shift_px)
{
    g_autoptr(RunIndex) index = index_open("ring", NULL);
    g_autoptr(Selection) selection =
        selection_new(index, &(SelectionOptions){.shift = (char *)shift, .hide = "messages"}, NULL);
    g_autoptr(Timeline) timeline = timeline_of(selection);
    const RowLayout *layout = timeline->layout;
    g_autoptr(Canvas) image = canvas_new_image(1000, 700);
    Columns *columns = columns_begin(image, layout->plot, WIDTH, 1);
    for (int task = 0; task < 4; task++) { /* 2 ms to the pixel */
        Box row = row_layout_row_box(layout, row_layout_row(layout, (guint)task)),
            strip = {LEFT, 600, WIDTH, 20};
        states_draw_row(columns, timeline->states, (guint)task);
        strips_draw(image, columns, timeline->strips, task, GAUGE_CPU, strip);
        assert_int_equal(first_x(image, row, COLOUR_TROUBLE),
                         task == 3 ? LEFT + 150 + shift_px : -1);
        assert_int_equal(first_x(image, strip, COLOUR_TROUBLE),
                         task == 3 ? LEFT + 150 + shift_px : -1);
        assert_int_equal(first_x(image, row, COLOUR_HELD_UP), task == 3 ? -1 : LEFT + 200);
    }
    columns_end(columns);
    Box room = {0, 0, 400, 400};
    g_autoptr(Cluster) cluster = cluster_new(timeline, room);
    const int times_ms[] = {299, 301, 1099, 1101};
    for (int i = 0; i < 4; i++) {
        int64_t time_ns = (times_ms[i] + 2 * shift_px) * NS_PER_MS;
        canvas_clear(image);
        double height = cluster_draw(image, cluster, room, time_ns, 50 * NS_PER_MS);
        int x = first_x(image, (Box){0, 0, 400, height - 78}, COLOUR_TROUBLE); /* above the key */
        assert_true(i == 1 || i == 2 ? x > 300 : x == -1); /* n4 is the last of four */

        canvas_clear(image); /* a map too small for names has a ring round the host */
        height = cluster_draw(image, cluster, (Box){0, 0, 400, 180}, time_ns, 50 * NS_PER_MS);
        x = first_x(image, (Box){0, 0, 400, height - 74}, COLOUR_TROUBLE);
        assert_int_equal(x >= 0, i == 1 || i == 2);
    }
}

TEST(the_hog_begins_at_one_time_in_every_panel_and_only_on_its_host)
{
    script_ring("ring", 4, 4, "backup");
    assert_in_step(NULL, 0);
    assert_in_step("n4=100ms", 50);
}

TEST(the_overview_blames_nobody_when_the_findings_are_hidden)
{
    script_ring("blame", 4, 4, "backup");
    g_autoptr(RunIndex) index = index_open("blame", NULL);
    g_autoptr(Canvas) image = canvas_new_image(1280, 720);
    for (int hides = 0; hides < 2; hides++) {
        g_autoptr(Selection) selection =
            selection_new(index, &(SelectionOptions){.hide = hides ? "findings" : NULL}, NULL);
        canvas_clear(image);
        overview_draw(image, selection);
        assert_int_equal(first_x(image, (Box){0, 0, 1280, 720}, COLOUR_TROUBLE) < 0, hides);
    }
}

TEST(the_index_stores_facts_and_words_them_as_explain_does)
{
    script_ring("facts", 4, 4, "backup");
    g_autoptr(RunIndex) index = index_open("facts", NULL);
    g_autoptr(Trace) trace = trace_load("facts", NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace);
    g_autofree char *stored = json_dumps(index->stored, 0), *verdict = words_for_verdict(diagnosis),
                    *evidence = words_for_evidence(
                        json_array_get(json_object_get(diagnosis, "findings"), 0));
    assert_contains(index->verdict, "backup");
    assert_string_equal(index->verdict, verdict);
    assert_string_equal(ARRAY_AT(IndexFinding, index->findings, 0)->evidence, evidence);
    assert_null(strstr(stored, verdict));
    assert_null(strstr(stored, "waited for"));
}

TEST(a_message_too_short_to_see_is_still_in_flight)
{
    script_ring("short", 2, 2, "backup");
    g_autoptr(RunIndex) index = index_open("short", NULL);
    g_autoptr(Selection) selection = selection_new(index, &(SelectionOptions){0}, NULL);
    g_autoptr(Timeline) timeline = timeline_of(selection);
    g_autoptr(GArray) soon =
        messages_in_flight(timeline->messages, 120 * NS_PER_MS, 50 * NS_PER_MS);
    g_autoptr(GArray) later =
        messages_in_flight(timeline->messages, 160 * NS_PER_MS, 50 * NS_PER_MS);
    assert_true(soon->len == 2 && later->len == 0);
}

TEST(zoomed_out_a_pixel_has_the_true_mix_and_bundles_have_every_message)
{
    script_solver("long", (SolverScript){2, 2, .rounds = 9000});
    g_autoptr(RunIndex) index = index_open("long", NULL);
    g_autoptr(Selection) selection = selection_new(index, &(SelectionOptions){0}, NULL);
    g_autoptr(Timeline) timeline = timeline_of(selection);
    const uint8_t *last_row = timeline->states->shares + (size_t)LAYER_COUNT * WIDTH;
    for (int column = 180; column < 520; column++) { /* about nine hogged rounds in each */
        assert_near(last_row[STATE_PREEMPTED * WIDTH + column] / 255.0, 0.5, 0.05);
        assert_near(last_row[STATE_COMPUTING * WIDTH + column] / 255.0, 0.435, 0.05);
    }
    assert_near(timeline->messages->count, 18000, 0);
    assert_in_range(timeline->messages->arrows->len, 10, 200);
}

TEST(a_windows_totals_are_those_of_a_tally)
{
    script_solver("sums", (SolverScript){3, 2, .rounds = 4000});
    g_autoptr(RunIndex) index = index_open("sums", NULL);
    g_autoptr(Selection) selection =
        selection_new(index, &(SelectionOptions){.from = "3.2174", .to = "41.0033"}, NULL);
    g_autoptr(Totals) totals = totals_new(selection);
    g_autoptr(Trace) trace = trace_load("sums", NULL);
    g_autoptr(Filter) filter =
        filter_new(trace, &(FilterOptions){.from = "3.2174", .to = "41.0033"}, NULL);
    g_autoptr(Tally) tally = tally_new(trace, filter);
    assert_int_equal(tally->call_nodes.rows->len, 6);
    ARRAY_EACH (const CallNode, call_node, tally->call_nodes.rows) {
        int site = 0;
        while (!g_str_equal(index_site(index, site)->name,
                            trace_site_region(trace, call_node_site(call_node))->name))
            site++;
        const SiteTotal *total = ordered_map_at(&totals->all.sites, (uint64_t)site + 1);
        assert_near(total->count, (double)call_node->sums.count, 0);
        assert_near(total->own_ns, (double)call_node->sums.exclusive_ns, 1);
        assert_near(total->whole_ns, (double)call_node->sums.inclusive_ns, 1);
    }
}

TEST(a_link_carries_the_bits_of_the_messages_that_cross_it)
{
    script_solver("wires", (SolverScript){2, 2, .rounds = 24});
    g_autoptr(RunIndex) index = index_open("wires", NULL);
    float source[TRAFFIC_SOURCES] = {0};
    window_read(index, TRACK_TRAFFIC, 0, ANY, (Window){0, index->wall_ns, 1}, source);
    double bits = 0;
    for (int round = 0; round < 24; round++)
        bits += 8 * (double)(script_solver_bytes(0, round) + script_solver_bytes(1, round));
    assert_near(source[TRAFFIC_JOB] * (double)index->wall_ns / bits, 1, 0.02);
    assert_false(index->knows_foreign);
}

/* A master on n1 hands out 400 jobs. It never waits: the workers' answers are there. */
static void script_master(const char *path)
{
    enum { WORKERS = 4, ROUNDS = 100 };
    Run *run = script_begin(path, 2);
    Actor master = actor_task(run, 0, 1, 0, 0, NULL), workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = actor_task(run, 1, 2 + i, 0, 0, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < WORKERS; i++) {
            actor_send(&master, 2 + i, 0, 64);
            actor_receive(&workers[i], 1, 0, 64, master.now_ms + 1);
            actor_send(&workers[i], 1, 0, 64);
        }
        actor_compute(&master, 20, 0);
        for (int i = 0; i < WORKERS; i++)
            actor_receive(&master, 2 + i, 0, 64, master.now_ms + 0.01);
    }
    actor_end(&master);
    for (int i = 0; i < WORKERS; i++)
        actor_end(&workers[i]);
    script_end(run);
}

TEST(a_master_that_never_waits_is_seen_to_receive)
{
    script_master("master");
    g_autoptr(RunIndex) index = index_open("master", NULL);
    const char *const choices[] = {NULL, "0"}; /* alone, it has stubs */
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        g_autoptr(Selection) selection =
            selection_new(index, &(SelectionOptions){.tasks = (char *)choices[i]}, NULL);
        g_autoptr(Timeline) timeline = timeline_of(selection);
        guint received = 0;
        ARRAY_EACH (const Flight, arrow, timeline->messages->arrows)
            received += arrow->receiver == 0;
        assert_near(timeline->messages->count, 800, 0);
        assert_true(received > 0 && 2 * received == timeline->messages->arrows->len);
    }
}

TEST(a_message_is_drawn_if_a_shift_makes_it_cross_the_window)
{
    script_ring("apart", 2, 2, "backup");
    g_autoptr(RunIndex) index = index_open("apart", NULL);
    g_autoptr(Selection) selection = selection_new(
        index, &(SelectionOptions){.shift = "1=1s", .from = "0.01", .to = "0.09"}, NULL);
    g_autoptr(Timeline) timeline = timeline_of(selection);
    assert_int_equal(timeline->messages->arrows->len, 2); /* to task 1, and from it */
}

TEST(the_tasks_have_the_thickest_rows_and_arrows_spare_the_load)
{
    script_ring("fence", 2, 2, "backup");
    g_autoptr(RunIndex) index = index_open("fence", NULL);
    g_autoptr(Selection) selection = selection_new(index, &(SelectionOptions){0}, NULL);
    g_autoptr(Timeline) timeline = timeline_of(selection);
    const RowLayout *layout = timeline->layout;
    const Band *band = ARRAY_AT(Band, layout->bands, 0);
    assert_true(layout->row_height > band->bottom - band->strips_top);
    g_autoptr(Canvas) image = canvas_new_image(1000, 700);
    canvas_clear(image);
    messages_draw_arrows(image, timeline->messages, timeline->states);
    Colour over_row = 0xff, over_strip = 0xff; /* the darkest, by its blue */
    for (int x = LEFT; x < LEFT + WIDTH; x++) {
        over_row = MIN(over_row, pixel(image, x, band->strips_top - 5) & 0xff);
        over_strip = MIN(over_strip, pixel(image, x, band->strips_top + 5) & 0xff);
    }
    assert_true(over_row < 180 && over_strip > 200);
}

TEST(a_link_moves_with_its_host)
{
    script_ring("moved", 2, 2, "backup");
    g_autoptr(RunIndex) index = index_open("moved", NULL);
    g_autoptr(Selection) selection =
        selection_new(index, &(SelectionOptions){.shift = "n2=50ms"}, NULL);
    LinkLoads *loads = link_loads_new(selection, (Window){0, index->wall_ns, WIDTH});
    for (int host = 0; host < 2; host++) { /* messages go every 100 ms */
        int link =
            *ARRAY_AT(int, topology_node(index->topology, index_host(index, host)->node)->links, 0);
        LinkReading early = link_loads_read(loads, link, 110 * NS_PER_MS, 20 * NS_PER_MS),
                    late = link_loads_read(loads, link, 160 * NS_PER_MS, 20 * NS_PER_MS);
        assert_int_equal(early.total_bps > 0, host == 0);
        assert_int_equal(late.total_bps > 0, host == 1);
    }
    link_loads_free(loads);
}

TEST(a_link_is_not_called_idle_under_a_dot_or_while_calls_are_only_counted)
{
    Run *run = script_begin("counted", 2);
    script_two_switches(run);
    for (int host = 0; host < 2; host++) {
        Actor actor = actor_task(run, host, 1 + host, 0, 0, NULL);
        actor_compute(&actor, 100, 0);
        actor_write(&actor, &(RecordHead)RECORD_HEAD(RECORD_GAP, RecordHead, GAP_COUNTED));
        actor.now_ms += 100;
        actor_end(&actor);
    }
    script_end(run);
    g_autoptr(RunIndex) index = index_open("counted", NULL);
    index->knows_foreign = true;
    g_autoptr(Selection) selection = selection_new(index, &(SelectionOptions){0}, NULL);
    LinkLoads *loads = link_loads_new(selection, (Window){0, index->wall_ns, WIDTH});
    LinkReading recorded = link_loads_read(loads, 0, 50 * NS_PER_MS, 10 * NS_PER_MS),
                counted = link_loads_read(loads, 0, 150 * NS_PER_MS, 10 * NS_PER_MS);
    assert_string_equal(link_loads_words(loads, 0, recorded, false).text, "idle");
    assert_string_equal(link_loads_words(loads, 0, recorded, true).text, "in use");
    assert_string_equal(link_loads_words(loads, 0, counted, false).text, "unknown");
    LinkReading busy = {.total_bps = 5e6}, blamed = {.total_bps = 5e6, .is_blamed = true};
    assert_string_equal(link_loads_words(loads, 0, busy, false).text, "5%");
    assert_string_equal(link_loads_words(loads, 0, blamed, false).text, "5 Mbit/s");
    link_loads_free(loads);
}

RUN_TESTS(T(a_master_that_never_waits_is_seen_to_receive),
          T(a_message_is_drawn_if_a_shift_makes_it_cross_the_window),
          T(the_tasks_have_the_thickest_rows_and_arrows_spare_the_load),
          T(a_link_moves_with_its_host),
          T(a_link_is_not_called_idle_under_a_dot_or_while_calls_are_only_counted),
          T(the_hog_begins_at_one_time_in_every_panel_and_only_on_its_host),
          T(the_overview_blames_nobody_when_the_findings_are_hidden),
          T(the_index_stores_facts_and_words_them_as_explain_does),
          T(a_message_too_short_to_see_is_still_in_flight),
          T(zoomed_out_a_pixel_has_the_true_mix_and_bundles_have_every_message),
          T(a_windows_totals_are_those_of_a_tally),
          T(a_link_carries_the_bits_of_the_messages_that_cross_it))
