#include "common/address.h"
#include "tests/support/unit.h"

TEST(parses_endpoints_of_both_families)
{
    const struct {
        const char *text, *address;
        int port;
    } cases[] = {{"127.0.0.2", "127.0.0.2", 7},
                 {"127.0.0.2:9", "127.0.0.2", 9},
                 {"[::1]:9", "::1", 9},
                 {"::1", "::1", 7},
                 {":9", "::", 9},
                 {"*", "::", 7}};
    Address address;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(address_parse_endpoint(cases[i].text, 7, &address, NULL));
        assert_string_equal(address_text(&address).text, cases[i].address);
        assert_int_equal(address_port(&address), cases[i].port);
    }
    assert_false(address_parse_endpoint("7666", 7, &address, NULL));
    assert_false(address_parse_endpoint("127.0.0.1:70000", 7, &address, NULL));
}

TEST(subnets_end_inside_a_byte)
{
    Subnet subnet;
    Address inside, outside;
    assert_true(subnet_parse("127.0.0.0/20", &subnet) &&
                address_parse("::ffff:127.0.15.1", &inside) &&
                address_parse("127.0.16.1", &outside));
    assert_true(subnet_contains(&subnet, &inside));
    assert_false(subnet_contains(&subnet, &outside));
}

RUN_TESTS(T(parses_endpoints_of_both_families), T(subnets_end_inside_a_byte))
