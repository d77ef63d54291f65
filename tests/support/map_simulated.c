/* map_simulated HOSTS learning|timing: maps simulated racks of 40 hosts at 100 Mbit/s, under
 * switches of 16 ports at 1 Gbit/s, and prints a line of figures.
 * map_simulated SEED hardware|lldp: maps a random machine room, and says how the map compares. */
#include "netprobe/infer/survey.h"
#include "tests/support/simulated_network.h"

#include <stdio.h>
#include <stdlib.h>

static int map_machine_room(guint32 seed, bool has_lldp)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(Topology) truth = wiring_machine_room(random);
    g_autoptr(SimulatedNetwork) network = simulated_network_new(truth, random);
    simulated_network_use_hardware(network, has_lldp);
    g_autoptr(Topology) map = survey_network(&network->network, &(Survey){0}, NULL);
    Comparison found = wiring_compare(truth, map);
    printf(
        "seed %u hosts %d wrong_links %u unmarked %u marked %u unresolved %u misplaced %u exact %d "
        "capacity_error %.3f bounds %u links %u seconds %.0f\n",
        seed, network->network.host_count, found.wrong_links,
        found.wrong_nodes - found.marked_nodes, found.marked_nodes, found.unresolved,
        found.misplaced_hosts, comparison_is_exact(found), found.capacity_error, found.lower_bounds,
        map->links->len, network->elapsed_s);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int hosts = (int)strtol(argv[1], NULL, 10);
    if (g_str_equal(argv[2], "hardware") || g_str_equal(argv[2], "lldp"))
        return map_machine_room((guint32)hosts, g_str_equal(argv[2], "lldp"));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Topology) truth = wiring_racks(random, hosts, 40, 16, 1e8, 1e9);
    g_autoptr(SimulatedNetwork) network = simulated_network_new(truth, random);
    g_autoptr(Topology) map = survey_network(
        &network->network, &(Survey){g_str_equal(argv[2], "learning"), NULL, NULL}, NULL);
    Comparison found = wiring_compare(truth, map);
    const ProbeCounts *counts = &network->network.counts;
    printf("%5d hosts by %-8s %s; for each host %.1f frames, %.0f ping and %.0f flow packets, %.2f "
           "MB; %" G_GUINT64_FORMAT " packets, %.2f GB, %" G_GUINT64_FORMAT
           " trials in %" G_GUINT64_FORMAT " batches, %.0f simulated s\n",
           hosts, argv[2], comparison_is_exact(found) ? "exact" : "NOT EXACT",
           (double)counts->frames / hosts, (double)counts->ping_packets / hosts,
           (double)counts->flow_packets / hosts, (double)counts->bytes / hosts / 1e6,
           probe_packets(counts), (double)counts->bytes / 1e9, counts->trials, counts->batches,
           network->elapsed_s);
    return !comparison_is_exact(found);
}
