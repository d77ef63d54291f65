#include "netprobe/infer/survey.h"
#include "tests/support/simulated_network.h"
#include "tests/support/unit.h"

enum { TIMING, LEARNING };

typedef struct {
    GRand *random;
    Topology *truth, *map;
    SimulatedNetwork *network;
    guint32 seed;
} Case;

static void case_clear(Case *test)
{
    g_clear_pointer(&test->map, topology_free);
    simulated_network_free(test->network);
    topology_free(test->truth);
    g_rand_free(test->random);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Case, case_clear)

static Case random_case(guint32 seed, double rate_bps, double router_share)
{
    Case test = {.random = g_rand_new_with_seed(seed), .seed = seed};
    test.truth = wiring_random(test.random, g_rand_int_range(test.random, 2, 25), rate_bps);
    wiring_add_routers(test.truth, test.random, router_share);
    test.network = simulated_network_new(test.truth, test.random);
    return test;
}

static Case racks_case(int hosts, int rack, double host_bps, double uplink_bps)
{
    Case test = {.random = g_rand_new_with_seed(1)};
    test.truth = wiring_racks(test.random, hosts, rack, 16, host_bps, uplink_bps);
    test.network = simulated_network_new(test.truth, test.random);
    return test;
}

static void mix_speeds(const Case *test)
{
    static const double rates[] = {1e7, 2e7, 5e7, 1e8, 1e9};
    ARRAY_EACH (Link, link, test->truth->links)
        link->capacity_bps = rates[g_rand_int_range(test->random, 0, G_N_ELEMENTS(rates))];
}

static Comparison survey(Case *test, bool use_learning)
{
    g_clear_pointer(&test->map, topology_free);
    test->map = survey_network(&test->network->network, &(Survey){use_learning, NULL, NULL}, NULL);
    assert_non_null(test->map);
    return wiring_compare(test->truth, test->map);
}

static void expect(const Case *test, bool holds, Comparison found)
{
    if (!holds)
        fail_msg("seed %u: %u wrong links, %u wrong nodes, %u and %u missing, %u unresolved, "
                 "capacity off by %.2f",
                 test->seed, found.wrong_links, found.wrong_nodes, found.missing_links,
                 found.missing_routers, found.unresolved, found.capacity_error);
}

static void expect_exact(Case *test, bool use_learning)
{
    Comparison found = survey(test, use_learning);
    expect(test, comparison_is_exact(found), found);
}

static void expect_note(const Case *test, const char *part)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    POINTERS_EACH (const char, note, test->map->notes)
        g_string_append(notes, note);
    assert_contains(notes->str, part);
}

TEST(equal_links_map_exactly_by_either_probe)
{
    for (guint32 seed = 0; seed < 40; seed++) {
        g_auto(Case) test = random_case(seed, 1e7, seed % 3 ? 0 : 0.3);
        Comparison found = survey(&test, seed % 2);
        expect(&test, comparison_is_exact(found) && found.capacity_error < 0.03, found);
    }
}

TEST(queues_alone_suffice_where_switches_add_no_delay)
{
    for (guint32 seed = 0; seed < 20; seed++) {
        g_auto(Case) test = random_case(seed, 1e7, 0);
        test.network->switch_delay_ns = 0;
        expect_exact(&test, TIMING);
    }
}

TEST(learning_is_exact_at_any_speed)
{
    for (guint32 seed = 0; seed < 100; seed++) {
        g_auto(Case) test = random_case(seed, 1e11, seed % 2 ? 0 : 0.3);
        expect_exact(&test, LEARNING);
    }
}

TEST(mixed_speeds_give_no_wrong_link_and_true_capacities)
{
    for (guint32 seed = 0; seed < 16; seed++) {
        g_auto(Case) test = random_case(seed, 0, seed % 3 ? 0 : 0.3);
        mix_speeds(&test);
        Comparison found = survey(&test, seed % 2);
        expect(&test, comparison_is_sound(found) && found.capacity_error < 0.1, found);
    }
}

TEST(uplinks_faster_than_a_host_are_filled_by_several)
{
    g_auto(Case) test = racks_case(18, 6, 2e7, 5e7);
    test.network->switch_delay_ns = 0;
    Comparison found = survey(&test, TIMING);
    expect(&test, comparison_is_exact(found) && found.capacity_error < 0.05, found);
    assert_int_equal(found.lower_bounds, 0);
}

TEST(uplinks_too_fast_to_fill_show_by_their_delay_and_get_a_lower_bound)
{
    g_auto(Case) test = racks_case(12, 4, 1e7, 1e10);
    expect_exact(&test, TIMING);
    ARRAY_EACH (const Link, link, test.map->links) {
        bool is_uplink = !link_ends_at(test.map, link, NODE_HOST);
        assert_int_equal(link->may_be_faster, is_uplink);
        assert_string_equal(link->evidence[0], is_uplink ? "switch-delay" : "shared-queue");
        assert_near(link->latency_s, is_uplink ? 2.5e-6 : 1.9e-6, 0.6e-6);
    }
}

TEST(a_faint_delay_proposes_a_link_but_does_not_prove_one)
{
    for (int is_fillable = 0; is_fillable < 2; is_fillable++) {
        g_auto(Case) test = racks_case(24, 12, 1e7, is_fillable ? 8e7 : 1e10);
        test.network->host_delay_ns = 15000;
        test.network->jitter = 0.01;
        Comparison found = survey(&test, TIMING);
        expect(&test, is_fillable ? comparison_is_exact(found) : found.unresolved == 1, found);
    }
}

TEST(a_link_that_drops_rather_than_queues_is_not_taken_for_no_link)
{
    for (guint32 seed = 0; seed < 8; seed++) {
        g_auto(Case) test = random_case(seed, 1e8, 0);
        test.network->switch_delay_ns = 0;
        test.network->buffer_bytes = 16e3;
        Comparison found = survey(&test, TIMING);
        expect(&test, comparison_is_sound(found), found);
    }
}

TEST(links_that_hosts_cannot_fill_leave_a_switch_unresolved)
{
    g_auto(Case) test = racks_case(6, 6, 1e11, 0);
    assert_int_equal(survey(&test, TIMING).unresolved, 1);
    expect_note(&test, "could not fill");
}

TEST(loss_noise_and_foreign_traffic_give_no_wrong_link)
{
    for (guint32 seed = 0; seed < 36; seed++) {
        g_auto(Case) test = random_case(seed, 1e7, seed % 5 ? 0 : 0.3);
        test.network->loss = seed % 3 == 0 ? 0.02 : 0;
        test.network->foreign_share = seed % 3 == 1 ? 0.5 : 0;
        test.network->foreign_link = g_rand_int_range(test.random, 0, (int)test.truth->links->len);
        test.network->jitter = seed % 3 == 2 ? 1 : 0.08;
        Comparison found = survey(&test, seed % 2);
        expect(&test, seed % 2 ? comparison_is_exact(found) : comparison_is_sound(found), found);
    }
}

TEST(a_busy_hosts_link_does_not_make_another_look_slow)
{
    for (guint32 seed = 0; seed < 100; seed++) {
        g_auto(Case) test = racks_case(8, 8, 2e7, 2e7);
        g_rand_set_seed(test.random, seed);
        test.network->foreign_share = 0.5;
        test.network->foreign_link = (int)seed % 8;
        survey(&test, LEARNING);
        int slow = 0;
        ARRAY_EACH (const Link, link, test.map->links)
            slow += link->capacity_bps < 1.6e7;
        assert_in_range(slow, 0, 1);
    }
}

TEST(switches_that_do_not_learn_are_probed_by_timing)
{
    for (int pins = 0; pins < 2; pins++) {
        g_auto(Case) test = racks_case(12, 4, 1e7, 1e7);
        test.network->pins = pins;
        test.network->floods = !pins;
        expect_exact(&test, LEARNING);
        expect_note(&test, "dropped or flooded");
    }
}

TEST(silent_routers_keep_their_place)
{
    for (guint32 seed = 0; seed < 40; seed++) {
        g_auto(Case) test = random_case(seed, 1e7, 0.6);
        for (guint node = 0; node < test.truth->nodes->len; node++)
            test.network->is_silent[node] =
                topology_node(test.truth, (int)node)->kind == NODE_ROUTER;
        expect_exact(&test, LEARNING);
    }
}

TEST(routers_that_answer_from_one_address_keep_their_subnets_apart)
{
    for (guint32 seed = 0; seed < 40; seed++) {
        g_auto(Case) test = random_case(seed, 1e7, 0.6);
        test.network->has_loopbacks = true;
        Comparison found = survey(&test, TIMING);
        expect(&test, !found.wrong_links && !found.wrong_nodes && !found.missing_routers, found);
    }
}

TEST(routers_side_by_side_are_unresolved)
{
    g_auto(Case) test = racks_case(24, 4, 1e7, 1e7);
    simulated_network_free(test.network);
    wiring_add_routers(test.truth, test.random, 1);
    test.network = simulated_network_new(test.truth, test.random);
    test.network->is_doubled[test.truth->nodes->len - 1] = true;
    Comparison found = survey(&test, LEARNING);
    expect(&test, comparison_is_sound(found) && found.unresolved == 1 && !found.missing_links,
           found);
    expect_note(&test, "several paths");
}

TEST(a_host_that_no_probe_reaches_is_listed)
{
    g_auto(Case) test = racks_case(12, 4, 1e7, 1e7);
    test.network->is_silent[0] = true;
    expect_exact(&test, TIMING);
    assert_int_equal(test.map->unreachable->len, 1);
    assert_string_equal(test.map->unreachable->pdata[0], "h0");
}

static void announce(const Case *test, int host, int chassis, int port)
{
    Announcement *heard = &test->network->network.hosts[host].announcement;
    g_snprintf(heard->chassis, ANNOUNCED_TEXT, "chassis %d", chassis);
    g_snprintf(heard->name, ANNOUNCED_TEXT, "rack%d", chassis);
    g_snprintf(heard->port, ANNOUNCED_TEXT, "Gi%d", port);
}

TEST(announcements_name_a_switch_only_if_they_fit_it)
{
    g_auto(Case) test = racks_case(2, 2, 1e7, 0);
    announce(&test, 0, 7, 1);
    expect_exact(&test, TIMING);
    assert_string_equal(topology_node(test.map, 2)->id, "rack7");
    assert_string_equal(topology_link(test.map, 0)->b_port, "Gi1");
    assert_null(topology_link(test.map, 1)->b_port);
    announce(&test, 1, 7, 1);
    survey(&test, TIMING);
    assert_null(topology_node(test.map, 2)->name);
    announce(&test, 1, 8, 1);
    survey(&test, TIMING);
    assert_int_equal(topology_count(test.map, NODE_SWITCH), 2);
}

TEST(probes_grow_little_faster_than_the_hosts_and_run_side_by_side)
{
    double frames[2], bytes[2];
    for (int i = 0; i < 2; i++) {
        int hosts = i ? 1000 : 100;
        g_auto(Case) test = racks_case(hosts, 20, 1e7, 1e8);
        expect_exact(&test, LEARNING);
        const ProbeCounts *counts = &test.network->network.counts;
        frames[i] = (double)counts->frames / hosts;
        bytes[i] = (double)counts->bytes / hosts;
        assert_true(counts->trials > 3 * counts->batches);
    }
    assert_true(frames[1] < 2 * frames[0] && bytes[1] < 1.5 * bytes[0]);
}

TEST(flows_keep_within_the_budget)
{
    g_auto(Case) test = racks_case(18, 6, 2e7, 2e7);
    test.network->network.budget_bps = 8e7;
    expect_exact(&test, TIMING);
    assert_true(test.network->peak_bps <= 8e7);
    test.network->network.budget_bps = 1e7;
    Comparison found = survey(&test, TIMING);
    expect(&test, comparison_is_sound(found) && found.unresolved, found);
    expect_note(&test, "--budget");
}

TEST(a_failure_at_any_moment_ends_the_mapping)
{
    int partial = 0;
    for (int batches = 1; batches < 32; batches += 3) {
        g_auto(Case) test = random_case(3, 1e7, 0.3);
        g_autoptr(GError) error = NULL;
        test.network->fails_after = batches;
        assert_null(survey_network(&test.network->network, &(Survey){batches % 2, NULL, &test.map},
                                   &error));
        if (test.map) {
            Comparison found = wiring_compare(test.truth, test.map);
            expect(&test,
                   !found.wrong_links && found.wrong_nodes == found.marked_nodes &&
                       found.capacity_error < 0.1,
                   found);
            expect_note(&test, "cut short");
            partial++;
        }
        assert_error(error, "interrupted");
        assert_int_equal(test.network->network.counts.batches, batches);
    }
    assert_true(partial > 3);
}

static Case hardware_case(int hosts, int rack, double host_bps, bool has_lldp)
{
    Case test = racks_case(hosts, rack, host_bps, 1e11);
    simulated_network_use_hardware(test.network, has_lldp);
    return test;
}

TEST(racks_at_25_gigabits_that_announce_themselves_map_with_no_option)
{
    g_auto(Case) test = hardware_case(24, 6, 2.5e10, true);
    for (int host = 0; host < 24; host++)
        test.network->network.hosts[host].speed_bps = 2.5e10;
    expect_exact(&test, TIMING);
    ARRAY_EACH (const Link, link, test.map->links) {
        bool is_cable = link_ends_at(test.map, link, NODE_HOST);
        assert_int_equal(link_is_declared(link), is_cable);
        assert_int_equal(link->may_be_faster, !is_cable);
        assert_true(!is_cable || link->capacity_bps == 2.5e10);
    }
}

TEST(a_gigabit_link_reads_true_whatever_its_card_holds_back)
{
    for (int held_us = 0; held_us <= 400; held_us += 100) {
        g_auto(Case) test = hardware_case(3, 3, 1e9, false);
        for (int host = 0; host < 3; host++) {
            test.network->hosts[host].coalesce_ns = 1e3 * held_us;
            test.network->hosts[host].has_stamps = false;
            test.network->network.hosts[host].speed_bps = 0;
        }
        Comparison found = survey(&test, TIMING);
        expect(&test, found.capacity_error < 0.05, found);
        ARRAY_EACH (const Link, link, test.map->links)
            assert_near(link->capacity_bps, 1e9, 5e7);
    }
}

/* A shaper or a hypervisor makes bursts too, behind a device that is not known for them. */
TEST(a_train_in_bursts_does_not_make_a_link_look_faster)
{
    for (int held_us = 10; held_us <= 200; held_us += 10) {
        g_auto(Case) test = hardware_case(3, 3, 1e9, false);
        for (int host = 0; host < 3; host++) {
            test.network->hosts[host].coalesce_ns = 1e3 * held_us;
            test.network->hosts[host].has_stamps = false;
            test.network->network.hosts[host].speed_bps = 0;
            test.network->network.hosts[host].may_bunch = false;
        }
        survey(&test, TIMING);
        assert_true(test.map->links->len > 0);
        ARRAY_EACH (const Link, link, test.map->links)
            assert_near(link->capacity_bps, 1e9, 0.03e9);
    }
}

TEST(a_full_socket_is_not_a_full_link)
{
    g_auto(Case) test = hardware_case(3, 3, 1e10, false);
    for (int host = 0; host < 3; host++) {
        test.network->hosts[host] = (SimulatedHost){.coalesce_ns = 5e4, .read_ns = 3e4};
        test.network->network.hosts[host].speed_bps = 0;
    }
    assert_int_equal(survey(&test, TIMING).lower_bounds, 3);
}

TEST(a_switch_that_hides_a_fast_link_says_that_it_may)
{
    g_auto(Case) test = racks_case(8, 4, 1e7, 1e11);
    test.network->switch_delay_ns = 0;
    Comparison found = survey(&test, TIMING);
    expect(&test, found.wrong_nodes == 1 && found.marked_nodes == 1, found);
    expect_exact(&test, LEARNING);
    ARRAY_EACH (const Node, node, test.map->nodes)
        assert_false(node->may_be_several);
}

TEST(machine_rooms_get_no_wrong_link_and_no_wrong_capacity)
{
    /* In the last, a host is alone on a switch whose uplink has a tenth of its cable's speed. */
    for (int room = 0; room < 4; room++) {
        guint32 seed = (guint32[]){0, 1, 3, 1084}[room];
        g_auto(Case) test = {.random = g_rand_new_with_seed(seed), .seed = seed};
        test.truth = wiring_machine_room(test.random);
        test.network = simulated_network_new(test.truth, test.random);
        simulated_network_use_hardware(test.network, seed % 2);
        Comparison found = survey(&test, TIMING);
        expect(&test,
               !found.wrong_links && found.wrong_nodes == found.marked_nodes &&
                   found.capacity_error < 0.2,
               found);
    }
}

RUN_TESTS(T(racks_at_25_gigabits_that_announce_themselves_map_with_no_option),
          T(a_gigabit_link_reads_true_whatever_its_card_holds_back),
          T(a_train_in_bursts_does_not_make_a_link_look_faster),
          T(a_full_socket_is_not_a_full_link), T(a_switch_that_hides_a_fast_link_says_that_it_may),
          T(machine_rooms_get_no_wrong_link_and_no_wrong_capacity),
          T(a_link_that_drops_rather_than_queues_is_not_taken_for_no_link),
          T(routers_that_answer_from_one_address_keep_their_subnets_apart),
          T(equal_links_map_exactly_by_either_probe),
          T(queues_alone_suffice_where_switches_add_no_delay), T(learning_is_exact_at_any_speed),
          T(mixed_speeds_give_no_wrong_link_and_true_capacities),
          T(uplinks_faster_than_a_host_are_filled_by_several),
          T(uplinks_too_fast_to_fill_show_by_their_delay_and_get_a_lower_bound),
          T(a_faint_delay_proposes_a_link_but_does_not_prove_one),
          T(links_that_hosts_cannot_fill_leave_a_switch_unresolved),
          T(a_busy_hosts_link_does_not_make_another_look_slow),
          T(loss_noise_and_foreign_traffic_give_no_wrong_link),
          T(switches_that_do_not_learn_are_probed_by_timing), T(silent_routers_keep_their_place),
          T(routers_side_by_side_are_unresolved), T(a_host_that_no_probe_reaches_is_listed),
          T(announcements_name_a_switch_only_if_they_fit_it),
          T(probes_grow_little_faster_than_the_hosts_and_run_side_by_side),
          T(flows_keep_within_the_budget), T(a_failure_at_any_moment_ends_the_mapping))
