/* map_simulated HOSTS learning|timing: maps simulated racks of 40 hosts at 100 Mbit/s, under
 * switches of 16 ports at 1 Gbit/s, and prints a line of figures. */
#include "netprobe/infer/survey.h"
#include "tests/support/simulated_network.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int hosts = (int)strtol(argv[1], NULL, 10);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Topology) truth = wiring_racks(random, hosts, 40, 16, 1e8, 1e9);
    g_autoptr(SimulatedNetwork) network = simulated_network_new(truth, random);
    g_autoptr(Topology) map =
        survey_network(&network->network, &(Survey){g_str_equal(argv[2], "learning"), NULL}, NULL);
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
