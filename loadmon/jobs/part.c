#include "loadmon/jobs/part.h"

#include <math.h>
#include <string.h>

const char *const job_measure_keys[JOB_MEASURES] = {
    "span_s",       "cpu_s",       "run_delay_s",   "throttled_s",   "major_faults", "disk_bytes",
    "memory_bytes", "host_busy_s", "host_rx_bytes", "host_tx_bytes", "host_segments"};

const char *const port_counter_keys[PORT_COUNTERS] = {"rx_bytes", "tx_bytes", "tx_wait",   "errors",
                                                      "flaps",    "resends",  "congestion"};

/* A culprit that stays away for longer has come anew, as a nightly one does. */
static const double longest_pause_s = 600;

static void merge(double *sum, const double *step)
{
    for (JobMeasure i = 0; i < JOB_MEASURES; i++)
        sum[i] =
            i == JOB_MEMORY || isnan(sum[i] + step[i]) ? fmax(sum[i], step[i]) : sum[i] + step[i];
}

void job_part_add_use(JobPart *part, const double use[JOB_MEASURES])
{
    if (part->step_count && part->steps[part->step_count - 1][JOB_SPAN] < part->step_s) {
        merge(part->steps[part->step_count - 1], use);
        return;
    }
    if (part->step_count == JOB_MOST_STEPS) {
        part->step_count /= 2;
        for (size_t i = 0; i < (size_t)part->step_count; i++) {
            memmove(part->steps[i], part->steps[2 * i], sizeof *part->steps);
            merge(part->steps[i], part->steps[2 * i + 1]);
        }
        part->step_s = 0.95 * (part->to_s - part->from_s) / (part->step_count + 1);
    }
    memcpy(part->steps[part->step_count++], use, sizeof *part->steps);
}

void job_part_add_port(JobPart *part, PortRecord rates, double span_s)
{
    PortRecord *port = part->ports;
    while (port < part->ports + part->port_count && !g_str_equal(port->name, rates.name))
        port++;
    bool is_new = port == part->ports + part->port_count;
    if (is_new && (part->port_count == JOB_MOST_PORTS || !(rates.totals[PORT_TX_BYTES] > 0)))
        return;
    for (PortCounter i = 0; i < PORT_COUNTERS; i++) {
        double before = is_new ? NAN : port->totals[i], more = rates.totals[i] * span_s;
        rates.totals[i] = isnan(before + more) ? fmax(before, more) : before + more;
    }
    rates.speed_bps = is_new ? rates.speed_bps : fmin(rates.speed_bps, port->speed_bps);
    *port = rates;
    part->port_count += is_new;
}

static void extend(JobLoss *known, const JobLoss *loss)
{
    known->from_s = fmin(known->from_s, loss->from_s);
    known->to_s = fmax(known->to_s, loss->to_s);
    known->lost_s += loss->lost_s;
    known->low_s += loss->low_s;
    known->high_s += loss->high_s;
    known->count = loss->cpus ? fmax(known->count, loss->count) : known->count + loss->count;
    known->cpus = loss->cpus;
}

static JobLoss *last_like(const GArray *losses, const JobLoss *loss)
{
    JobLoss *last = NULL;
    ARRAY_EACH (JobLoss, known, losses)
        if (known != loss && g_str_equal(known->cause, loss->cause) && known->uid == loss->uid &&
            g_str_equal(known->process, loss->process))
            last = known;
    return last;
}

/* The least joins another of its culprit, or loses its name and joins the nameless of its cause. */
static void make_room(GArray *losses)
{
    while (losses->len >= JOB_MOST_LOSSES) {
        JobLoss *least = NULL;
        ARRAY_EACH (JobLoss, known, losses)
            if ((*known->process || last_like(losses, known)) &&
                (!least || known->lost_s < least->lost_s))
                least = known;
        if (!least)
            return;
        if (!last_like(losses, least)) {
            least->process[0] = '\0';
            least->uid = 0;
        }
        if (!last_like(losses, least))
            continue;
        extend(last_like(losses, least), least);
        g_array_remove_index(losses, (guint)(least - ARRAY_AT(JobLoss, losses, 0)));
    }
}

void job_part_add_loss(JobPart *part, const JobLoss *loss)
{
    JobLoss *known = last_like(part->losses, loss);
    if (known && loss->from_s - known->to_s < longest_pause_s) {
        extend(known, loss);
        return;
    }
    make_room(part->losses);
    g_array_append_vals(part->losses, loss, 1);
}

static json_t *json_brief(double value)
{
    return isnan(value)                         ? json_null()
           : value == 0 || fabs(value) >= 100.0 ? json_integer(llround(CLAMP(value, -1e18, 1e18)))
                                                : json_real(round(value * 1e3) / 1e3);
}

static json_t *json_moment(double time_s)
{
    return json_real(round(time_s * 100) / 100);
}

static json_t *loss_to_json(const JobLoss *loss)
{
    return json_pack("{ss so so so so so so so so si}", "cause", loss->cause, "process",
                     json_text(*loss->process ? loss->process : NULL), "uid",
                     *loss->process ? json_integer(loss->uid) : json_null(), "from_s",
                     json_moment(loss->from_s), "to_s", json_moment(loss->to_s), "lost_s",
                     json_brief(loss->lost_s), "low_s", json_brief(loss->low_s), "high_s",
                     json_brief(loss->high_s), "count", json_brief(loss->count), "cpus",
                     loss->cpus);
}

/* NULL if there are none. */
static json_t *ports_to_json(const JobPart *part)
{
    json_t *ports = part->port_count ? json_array() : NULL;
    for (const PortRecord *port = part->ports; port < part->ports + part->port_count; port++) {
        json_t *object = json_pack("{so si so}", "name", json_text(port->name), "lid",
                                   port->head.subject, "speed_bps", json_brief(port->speed_bps));
        for (PortCounter i = 0; i < PORT_COUNTERS; i++)
            json_object_set_new(object, port_counter_keys[i], json_brief(round(port->totals[i])));
        json_array_append_new(ports, object);
    }
    return ports;
}

json_t *job_part_to_json(const JobPart *part)
{
    json_t *steps = json_object(), *losses = json_array();
    for (JobMeasure measure = 0; measure < JOB_MEASURES; measure++) {
        json_t *column = json_array();
        for (int i = 0; i < part->step_count; i++)
            json_array_append_new(column, json_brief(part->steps[i][measure]));
        json_object_set_new(steps, job_measure_keys[measure], column);
    }
    ARRAY_EACH (const JobLoss, loss, part->losses)
        json_array_append_new(losses, loss_to_json(loss));
    return json_pack("{so so sI so so sb so so so so si sb so so so*}", "id",
                     json_text(*part->id ? part->id : NULL), "program", json_text(part->program),
                     "uid", (json_int_t)part->uid, "from_s", json_moment(part->from_s), "to_s",
                     json_moment(part->to_s), "running", part->is_running, "cpus",
                     json_brief(part->cpus), "memory_limit_bytes",
                     json_brief(part->memory_limit_bytes), "host_cpus", json_brief(part->host_cpus),
                     "host_memory_bytes", json_brief(part->host_memory_bytes), "oom_kills",
                     part->oom_kills, "knows_delay", part->knows_delay, "steps", steps, "losses",
                     losses, "ports", ports_to_json(part));
}
