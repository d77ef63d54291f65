#include "analysis/causes/port_signs.h"

#include "netprobe/infiniband.h"

/* Of a port's rate. Past it, what it sends waits its turn. */
static const double full_share = 0.8;

/* A flap stops a link for seconds, where an error costs one packet. */
static const double errors_a_flap = 8, most_faults = 8;

/* One host in one period. */
typedef struct {
    double stalled, resends;
} Sending;

static bool was_stalled(const HostPort *port, const PortSample *sample)
{
    const double *counts = sample->counts;
    return infiniband_was_stalled(counts[PORT_TX_WAIT], counts[PORT_TX_BYTES]) ||
           counts[PORT_CONGESTION] > 0 ||
           8 * counts[PORT_TX_BYTES] >
               full_share * port->last.speed_bps * seconds_of(sample->span_ns);
}

/* A sample says only that something happened within it, so it speaks for each period that it
 * touches. */
static void add_port(OrderedMap *cells, const Model *model, int host, const HostPort *port,
                     Sending *sending)
{
    int node = *ARRAY_AT(int, model->fabric->nodes, host),
        link = fabric_port_link(model->fabric, host, port);
    ARRAY_EACH (const PortSample, sample, port->samples) {
        double faults = fmax(sample->counts[PORT_ERRORS], 0) +
                        errors_a_flap * fmax(sample->counts[PORT_FLAPS], 0);
        int first = model_period(model, sample->time_ns - sample->span_ns),
            last = model_period(model, sample->time_ns);
        for (int period = first; period <= last && sample->span_ns > 1; period++) {
            sending[period].stalled = fmax(sending[period].stalled, was_stalled(port, sample));
            sending[period].resends += fmax(sample->counts[PORT_RESENDS], 0) / (last - first + 1);
            if (link < 0 || isnan(sample->counts[PORT_ERRORS]))
                continue;
            int far_end = link_other_end(topology_link(model->fabric->topology, link), node);
            Votes *votes = &path_cell_at(cells, key_of_pair(node, far_end), period)->signs.faulty;
            votes->yes += fmin(faults, most_faults) / (last - first + 1);
            votes->no += !(faults > 0);
        }
    }
}

void port_signs_add(OrderedMap *cells, const Model *model)
{
    const Topology *topology = model->fabric->topology;
    g_autofree Sending *all = g_new0(Sending, (size_t)(model->trace->hosts->len + 1) * PERIODS);
    g_autofree int *host_plus_one = g_new0(int, topology->nodes->len);
    for (int host = 0; host < (int)model->trace->hosts->len; host++) {
        Sending *own = all + (size_t)(host + 1) * PERIODS;
        host_plus_one[*ARRAY_AT(int, model->fabric->nodes, host)] = host + 1;
        ARRAY_EACH (const HostPort, port, trace_host(model->trace, host)->ports)
            add_port(cells, model, host, port, own);
        /* A collective has them all for senders. */
        for (int period = 0; period < PERIODS; period++)
            all[period] = (Sending){fmax(all[period].stalled, own[period].stalled),
                                    fmax(all[period].resends, own[period].resends)};
    }
    ARRAY_EACH (PathCell, cell, cells->rows) {
        int from = (int32_t)(cell->route >> 32);
        LinkSigns *signs = &cell->signs;
        double transfers = signs->late + signs->small_late.no + signs->large_late.no;
        Sending sender = all[(size_t)(from == NOBODY ? 0 : host_plus_one[from]) * PERIODS +
                             (size_t)cell->period];
        if (!(transfers > 0))
            continue;
        /* Which of a sender's paths had to resend, only their lateness tells. */
        signs->faulty.yes += signs->late > 0 ? fmin(sender.resends, 1) : 0;
        signs->timed_probes = fmin(transfers, most_faults);
        cell->queue_ns = sender.stalled * signs->timed_probes;
    }
}

void port_signs_add_facts(const Baseline *baseline, int link, json_t *facts)
{
    const Trace *trace = baseline->trace;
    json_object_set_new(facts, "is_rdma", json_boolean(trace_used_rdma(trace)));
    for (int host = 0; host < (int)trace->hosts->len; host++) {
        ARRAY_EACH (const HostPort, port, trace_host(trace, host)->ports) {
            double errors = port_total(port, PORT_ERRORS), flaps = port_total(port, PORT_FLAPS),
                   resends = port_total(port, PORT_RESENDS);
            if (fabric_port_link(baseline->model->fabric, host, port) == link)
                json_object_update_new(
                    facts, json_pack("{so so so so so}", "port", json_text(port->last.name),
                                     "port_host", json_text(trace_host(trace, host)->id),
                                     "port_errors", json_measure(errors > 0 ? errors : NAN),
                                     "port_flaps", json_measure(flaps > 0 ? flaps : NAN),
                                     "port_resends", json_measure(resends > 0 ? resends : NAN)));
        }
    }
}

bool port_signs_are_known(const Trace *trace)
{
    ARRAY_EACH (const Task, task, trace->tasks) {
        bool is_known = false;
        ARRAY_EACH (const HostPort, port, trace_host(trace, task->host)->ports)
            is_known |= !isnan(port->last.totals[PORT_TX_WAIT]) ||
                        !isnan(port->last.totals[PORT_CONGESTION]);
        if (!is_known)
            return false;
    }
    return true;
}
