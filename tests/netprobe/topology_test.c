#include "netprobe/topology.h"
#include "tests/support/unit.h"

static Topology *read_text(const char *rest, GError **error)
{
    g_autofree char *text =
        g_strdelimit(g_strconcat("{'format': 'pmon-topology', ", rest, NULL), "'", '"');
    put_file("map.json", text);
    return topology_read("map.json", error);
}

TEST(an_unknown_capacity_stays_null)
{
    g_autoptr(Topology) topology =
        read_text("'version': 1, 'nodes': [{'id': 'a.example', 'kind': 'host'}, {'id': 'b', "
                  "'kind': 'Switch'}],"
                  "'links': [{'a': 'a.example', 'b': 'b', 'capacity_bps': null}]}",
                  NULL);
    g_autoptr(json_t) document = topology_to_json(topology);
    assert_true(json_is_null(
        json_object_get(json_array_get(json_object_get(document, "links"), 0), "capacity_bps")));
    assert_int_equal(topology_find_host(topology, "a", NULL), 0);
    assert_int_equal(topology_find_host(topology, "b", NULL), -1);
}

TEST(errors_name_the_file_the_place_and_the_cause)
{
    const char *const cases[][2] = {{"\n'version': }", "map.json:2:12: not valid JSON"},
                                    {"'version': 2}", "Use a newer pmon"},
                                    {"'version': 1, 'nodes': [{'id': 'a', 'kind': 'hub'}]}",
                                     "map.json: nodes[0]: the \"kind\""},
                                    {"'version': 1, 'nodes': [], 'links': [{'a': 'x', 'b': 'y'}]}",
                                     "links[0]: there is no node \"x\""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        assert_null(read_text(cases[i][0], &error));
        assert_error(error, cases[i][1]);
    }
}

RUN_TESTS(T(an_unknown_capacity_stays_null), T(errors_name_the_file_the_place_and_the_cause))
