#include "netprobe/announcement.h"
#include "tests/support/unit.h"

/* A chassis and a port by MAC address, a lifetime, a port's description, a name, and capabilities.
 */
static const uint8_t lldp[] = "\x02\x07\x04\x00\x11\x22\x33\x44\x55"
                              "\x04\x07\x03\x00\x11\x22\x33\x44\x66"
                              "\x06\x02\x00\x78"
                              "\x08\x05port7"
                              "\x0a\x06rack\xff\n"
                              "\x0e\x04\x00\x94\x00\x04";
static const uint8_t cdp[] = "\xaa\xaa\x03\x00\x00\x0c\x20\x00\x02\xb4\x00\x00"
                             "\x00\x01\x00\x08mesh"
                             "\x00\x03\x00\x09Gi0/1"
                             "\x00\x04\x00\x08\x00\x00\x00\x28";

TEST(a_switch_gives_its_chassis_name_and_port)
{
    Announcement heard;
    assert_true(announcement_from_lldp(lldp, sizeof lldp, &heard) && heard.lifetime_s == 120);
    assert_string_equal(heard.chassis, "00:11:22:33:44:55");
    assert_string_equal(heard.port, "port7");
    assert_string_equal(heard.name, "rack\xef\xbf\xbd");
    assert_true(announcement_from_cdp(cdp, sizeof cdp, &heard) && heard.lifetime_s == 180);
    assert_string_equal(heard.name, "mesh");
    assert_string_equal(heard.port, "Gi0/1");
}

TEST(a_host_that_announces_itself_is_not_a_switch)
{
    Announcement heard;
    g_autofree uint8_t *station = g_memdup2(lldp, sizeof lldp), *host = g_memdup2(cdp, sizeof cdp);
    station[sizeof lldp - 2] = 0x80;
    host[sizeof cdp - 2] = 0x10;
    assert_false(announcement_from_lldp(station, sizeof lldp, &heard));
    assert_false(announcement_from_cdp(host, sizeof cdp, &heard));
}

TEST(damaged_frames_are_refused_or_give_valid_text)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        size_t size = (size_t)g_rand_int_range(random, 1, i % 2 ? sizeof cdp : sizeof lldp);
        g_autofree uint8_t *bytes = g_memdup2(i % 2 ? cdp : lldp, size);
        bytes[g_rand_int_range(random, 0, (int)size)] = (uint8_t)g_rand_int(random);
        Announcement heard;
        if ((i % 2 ? announcement_from_cdp : announcement_from_lldp)(bytes, size, &heard))
            assert_true(heard.port[0] && g_utf8_validate(heard.port, -1, NULL) &&
                        g_utf8_validate(heard.name, -1, NULL));
    }
}

RUN_TESTS(T(a_switch_gives_its_chassis_name_and_port),
          T(a_host_that_announces_itself_is_not_a_switch),
          T(damaged_frames_are_refused_or_give_valid_text))
