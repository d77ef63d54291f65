#include "loadmon/command/sick_links.h"

#include "loadmon/fleet.h"
#include "loadmon/link_history.h"
#include "netprobe/watch_plan.h"

#include <math.h>

/* NULL if it lost none. */
static json_t *judge(const json_t *link, const json_t *history)
{
    double first = NAN, last = NAN, last_known = NAN, sum = 0, count = 0,
           step_s = member_number(history, "step_s");
    MEMBERS_EACH (point, history, "loss") {
        double loss = measure_of(point) / 100;
        last_known = isnan(loss) ? last_known : (double)point_index;
        if (!(loss >= TELLING_LOSS))
            continue;
        first = fmin(first, last = (double)point_index);
        sum += loss;
        count++;
    }
    if (count < 2)
        return NULL;
    return json_pack("{sO s[O?O?] sf sf sf sb}", "link", json_object_get(link, "id"), "hosts",
                     json_object_get(link, "a"), json_object_get(link, "b"), "loss", sum / count,
                     "from_s", member_number(history, "from_s") + first * step_s, "to_s",
                     member_number(history, "from_s") + (last + 1) * step_s, "goes_on",
                     last == last_known);
}

json_t *sick_links_find(Client *client, int64_t from_s, int64_t to_s)
{
    g_autoptr(json_t) map = fleet_map(client),
                      histories = link_history_read(client, map, NULL, from_s, to_s);
    GPtrArray *rows = g_ptr_array_new();
    MEMBERS_EACH (link, map, "links") {
        json_t *row = member_text(link, "id")
                          ? judge(link, json_object_get(histories, member_text(link, "id")))
                          : NULL;
        if (row)
            g_ptr_array_add(rows, row);
    }
    return json_sorted_rows(rows, "loss");
}
