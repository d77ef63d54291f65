#include "loadmon/prometheus.h"
#include "tests/support/unit.h"

TEST(names_stay_text_and_the_unknown_is_left_out)
{
    g_autoptr(Sample) sample = sample_new();
    sample_add_part(sample, SUBJECT_INTERFACE, "a\"\\\n")->value[NET_RX_BYTES] = 12345678901234;
    g_autoptr(GString) text = g_string_new(NULL);
    prometheus_append_sample(text, sample, NULL);
    assert_string_equal(
        text->str, "# HELP pmon_interface_rx_bytes_total Bytes received.\n"
                   "# TYPE pmon_interface_rx_bytes_total counter\n"
                   "pmon_interface_rx_bytes_total{interface=\"a\\\"\\\\\\n\"} 12345678901234\n");
}

TEST(a_cores_counter_never_falls)
{
    g_autoptr(GHashTable) peaks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int iowait_s = 5000; iowait_s >= 4999; iowait_s--) {
        g_autoptr(Sample) sample = sample_new();
        sample_values(sample, SUBJECT_CPU)[CPU_IOWAIT] = iowait_s;
        sample_add_part(sample, SUBJECT_CORE, "0")->value[CPU_IOWAIT] = iowait_s;
        g_autoptr(GString) text = g_string_new(NULL);
        prometheus_append_sample(text, sample, peaks);
        assert_contains(text->str, "{core=\"0\"} 5000\n");
        assert_null(strstr(text->str, "4999"));
    }
}

RUN_TESTS(T(a_cores_counter_never_falls), T(names_stay_text_and_the_unknown_is_left_out))
