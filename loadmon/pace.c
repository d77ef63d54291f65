#include "loadmon/pace.h"

#include <math.h>
#include <time.h>

/* Of one CPU. On a host with thousands of processes, up to half of it is left to those who list
 * them every few seconds. */
static const double most_share = 0.005, between_listings_s = 3;

/* It grows with the calm, as the periods in which a run's links are judged grow with the run. */
static const double backed_off_s = 0.25, samples_in_calm = 128;

static int64_t own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

void pace_begin(Pace *pace)
{
    pace->began_cpu_ns = own_cpu_ns();
}

/* It rises slowly, since the first samples open files, and a short job should get them all. */
void pace_end(Pace *pace, int64_t apart_ns)
{
    pace->calm_s = pace->is_backed_off ? pace->calm_s + pace_interval_s(pace) : 0;
    pace->listing_ns = apart_ns ? (double)apart_ns : pace->listing_ns;
    pace->cost_ns +=
        (fmax((double)(own_cpu_ns() - pace->began_cpu_ns - apart_ns), 0) - pace->cost_ns) / 16;
}

double pace_interval_s(const Pace *pace)
{
    const double intervals_s[] = {0.05, 0.0625, 0.1, 0.125, 0.2, 0.25, 0.5};
    double share = fmax(most_share - pace->listing_ns / between_listings_s / 1e9, most_share / 2);
    for (size_t i = 0; i < G_N_ELEMENTS(intervals_s); i++)
        if (intervals_s[i] * share * 1e9 >= pace->cost_ns &&
            (!pace->is_backed_off ||
             intervals_s[i] >= fmax(backed_off_s, pace->calm_s / samples_in_calm)))
            return intervals_s[i];
    return 1;
}
