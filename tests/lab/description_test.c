#include "lab/wiring.h"
#include "tests/support/unit.h"

TEST(a_router_divides_subnets_and_nothing_has_a_default_route)
{
    g_autoptr(Lab) lab = lab_parse(
        "SWITCH a b\nrouter r on a\nlink r b rate = 10M\nhost n[1-2] on A\nhost n3 on b cpus=1-\n",
        "lab", NULL);
    g_autofree char *hosts = wiring_hosts_file(lab),
                    *script = wiring_for_node(lab, lab_find_node(lab, "n3", false, NULL));
    assert_contains(hosts, "10.1.0.1 r\n10.1.0.2 n1\n10.1.0.3 n2\n10.2.0.2 n3\n");
    assert_contains(script, "route add 10.1.0.0/16 via 10.2.0.1\n");
    assert_null(strstr(script, "default"));
}

TEST(errors_name_the_line_and_the_cause)
{
    const char *const cases[][2] = {
        {"switch s\nhost a on t", "lab:2: \"t\" is not declared"},
        {"switch s t\nlink s t\nlink t s", "lab:3: this link would close a loop"},
        {"switch s\nswitch t on s\nhost a on s\nlink a t\nlink a t",
         "lab:5: this link would close a loop"},
        {"switch s\nhost a on s rate=fast", "lab:2: \"fast\" is not a rate"},
        {"switch s\nhost a on s\nhost b", "lab: b is not connected"},
        {"switch s\nhost s", "declared twice"},
        {"hub h", "not \"hub\""},
        {"host a$(x)", "not a host name"},
        {"switch s\nhost n[1-5000] on s", "limit of 1000"},
        {"", "needs a host"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        assert_null(lab_parse(cases[i][0], "lab", &error));
        assert_error(error, cases[i][1]);
    }
}

RUN_TESTS(T(a_router_divides_subnets_and_nothing_has_a_default_route),
          T(errors_name_the_line_and_the_cause))
