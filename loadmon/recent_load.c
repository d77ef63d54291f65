#include "loadmon/recent_load.h"

#include <string.h>

static const int64_t half_ns = 500 * NS_PER_MS;

void recent_load_add_load(RecentLoad *recent_load, const HostLoad *load)
{
    if (recent_load->current.span_ns >= half_ns)
        *recent_load = (RecentLoad){.earlier = recent_load->current};
    recent_load->current.span_ns += load->span_ns;
    for (int i = 0; i < LOAD_COUNT; i++)
        recent_load->current.weighted[i] += load->value[i] * (double)load->span_ns;
}

/* When there is no room, the least active makes way. */
static void add_outsider(RecentLoadSums *sums, const ProcessRecord *process)
{
    ProcessRecord *least = sums->outsiders;
    for (ProcessRecord *known = least; known < sums->outsiders + sums->outsider_count; known++) {
        if (known->pid == process->pid && known->uid == process->uid) {
            known->cpu_ns += process->cpu_ns;
            memcpy(known->name, process->name, sizeof known->name);
            return;
        }
        least = known->cpu_ns < least->cpu_ns ? known : least;
    }
    if (sums->outsider_count < RECENT_LOAD_OUTSIDERS)
        sums->outsiders[sums->outsider_count++] = *process;
    else if (least->cpu_ns < process->cpu_ns)
        *least = *process;
}

void recent_load_add_outsider(RecentLoad *recent_load, const ProcessRecord *process)
{
    add_outsider(&recent_load->current, process);
}

json_t *recent_load_to_json(const RecentLoad *recent_load)
{
    RecentLoadSums sums = recent_load->earlier;
    double span_ns = (double)(sums.span_ns + recent_load->current.span_ns);
    for (int i = 0; i < recent_load->current.outsider_count; i++)
        add_outsider(&sums, &recent_load->current.outsiders[i]);
    json_t *load = json_array(), *outsiders = json_array();
    for (int i = 0; i < LOAD_COUNT; i++)
        json_array_append_new(
            load, json_measure((sums.weighted[i] + recent_load->current.weighted[i]) / span_ns));
    for (const ProcessRecord *each = sums.outsiders; each < sums.outsiders + sums.outsider_count;
         each++)
        json_array_append_new(outsiders,
                              json_pack("{si sI so so}", "pid", each->pid, "uid",
                                        (json_int_t)each->uid, "name", json_text(each->name),
                                        "cpus", json_measure((double)each->cpu_ns / span_ns)));
    return json_pack("{so so}", "load", load, "outsiders", outsiders);
}
