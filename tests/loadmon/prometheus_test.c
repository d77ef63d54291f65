#include "loadmon/prometheus.h"
#include "tests/support/unit.h"

TEST(names_stay_text_and_the_unknown_is_left_out)
{
    g_autoptr(Sample) sample = sample_new();
    sample_add_part(sample, SUBJECT_INTERFACE, "a\"\\\n")->value[NET_RX_BYTES] = 12345678901234;
    g_autoptr(GString) text = g_string_new(NULL);
    prometheus_append_sample(text, sample);
    assert_string_equal(
        text->str, "# HELP pmon_interface_rx_bytes_total Bytes received.\n"
                   "# TYPE pmon_interface_rx_bytes_total counter\n"
                   "pmon_interface_rx_bytes_total{interface=\"a\\\"\\\\\\n\"} 12345678901234\n");
}

RUN_TESTS(T(names_stay_text_and_the_unknown_is_left_out))
