/* What a cause is shown, so that it can say whether it was at work. */
#pragma once

#include "trace/run/trace.h"

#include <math.h>

/* A task's time off its CPU without sleeping, in one of its host's samples. */
typedef struct {
    const Host *host;
    int sample;
    int pid;
    const Stall *stall;
    bool is_queued; /* it is run delay, and not time in which the task was stopped */
} CpuWait;

/* A task's sleep, within from_ns..to_ns. */
typedef struct {
    const Host *host;
    const Stall *stall;
    int64_t from_ns, to_ns;
    double asleep_ns;
    bool is_waiting;   /* for a message, and so it would have slept anyway */
    bool is_starting;  /* it has yet to exchange its first message */
    double stopped_ns; /* by a signal or a freezer; this is not part of `asleep_ns` */
    double blocked_ns; /* in the kernel, where no signal wakes it */
    bool is_in_file_call;
    /* Its counters were read when that call had returned, so their blocks are the call's. */
    bool precedes_file_call;
    double counted_file_ns;      /* of its interval, in file calls that were only counted */
    double job_disk_bytes_per_s; /* on its host, over the whole run */
} Sleep;

/* What some witnesses said. Those that are close in time are not independent, so they count for
 * less than their number. */
typedef struct {
    double yes, no;
} Votes;

typedef struct {
    double sent, lost;
} Losses;

/* What was seen in one period on a path, or on all the paths across a link. */
typedef struct {
    Votes small_late, large_late; /* transfers; a large one's time is mostly on the wire */
    Votes large_ns;               /* the large ones again, by their time under way */
    Votes delayed;                /* probes: even the quickest were late, and steadily so */
    Votes queued;                 /* probes: they waited, about as long as any did then */
    Votes at_speed;               /* connections: they ran at the mapped rate while busy */
    Votes faulty;                 /* RDMA ports: they counted errors, flaps or resends */
    Losses probes, segments;
    double foreign_share; /* of a link's capacity */

    double overdue_ns; /* waited beyond the map's time, whatever software may explain */

    /* For the words. */
    double late, excess_ns, transit_ns; /* of the late transfers */
    double resent;
    double probe_delay_ns; /* summed over the votes for `delayed` */
    double timed_probes; /* or ports' samples; 0 if there is nothing to contradict the transfers */
} LinkSigns;

/* The log of the odds that each vote gives, if a witness is right nine times in ten. */
#define VOTE_WEIGHT 2.2

static inline double votes_weight(Votes votes)
{
    return VOTE_WEIGHT * (votes.yes - votes.no);
}

/* 1 if at least half say yes, and down to 0 if none does. */
static inline double votes_support(Votes votes)
{
    return votes.yes > 0 ? fmin(2 * votes.yes / (votes.yes + votes.no), 1) : 0;
}

/* What late transfers count for, given the probes. Many of them must not turn a stray probe into a
 * fault, or outvote the probes on where it is: at most two count for each. */
static inline double votes_confirmed(double late, Votes probes)
{
    return fmin(late * votes_support(probes), 2 * probes.yes);
}

/* The log of the odds that the losses are those of a lossy link, and not of a sound one. */
double signs_loss_weight(const LinkSigns *signs);

/* And that the link was a bottleneck which the map does not show. A transfer that was on time
 * counts `clearing` times as much as a late one. */
double signs_bottleneck_weight(const LinkSigns *signs, double clearing);

/* A link of the map, and what is usual there. */
typedef struct {
    const Link *link;
    double peers_bps; /* 0 unless they are far faster */
    double usual_latency_ns;
} MappedLink;

/* How a running job's tasks have spent the last few seconds. */
typedef struct {
    double call_share;  /* of the average task */
    const GArray *busy; /* the tasks that hardly wait */
} JobPace;

/* The mean of a measure over the samples that a sleep touches. */
double sleep_mean(const Sleep *sleep, LoadMeasure measure);

/* Whether it had major faults for want of memory. */
bool sleep_is_paging(const Sleep *sleep);

/* The kernel counts it when it is over, so it may show a sample or two late. */
static inline double cpu_wait_measure_ns(const CpuWait *wait, LoadMeasure measure)
{
    double most_ns = 0;
    for (int i = wait->sample; i < MIN(wait->sample + 3, (int)wait->host->samples->len); i++) {
        const HostLoad *load = &ARRAY_AT(HostSample, wait->host->samples, i)->load;
        most_ns = fmax(most_ns, load->value[measure] * (double)load->span_ns);
    }
    return most_ns;
}
