#include "common/units.h"
#include "tests/support/unit.h"

TEST(formats_with_three_digits_and_a_unit)
{
    assert_string_equal(format_seconds(12.44).text, "12.4 s");
    assert_string_equal(format_seconds(0.99999).text, "1.00 s");
    assert_string_equal(format_seconds(0.00025).text, "250 µs");
    assert_string_equal(format_bytes(1536).text, "1.5 KiB");
    assert_string_equal(format_bit_rate(1e8).text, "100 Mbit/s");
    assert_string_equal(format_percent(0).text, "0%");
    assert_string_equal(format_bytes(NAN).text, "unknown");
}

TEST(parses_the_spellings_people_use)
{
    double value;
    assert_true(parse_seconds("200ms", &value, NULL) && value == 0.2);
    assert_true(parse_seconds("2 MIN", &value, NULL) && value == 120);
    assert_true(parse_bit_rate("100Mbit/s", &value, NULL) && value == 1e8);
    assert_true(parse_bytes("1.5G", &value, NULL) && value == 1.5 * (1 << 30));
}

TEST(refuses_what_is_not_a_quantity)
{
    const char *const bad[] = {"", "s", "nan", "inf", "0x10", "1,5", "1e30", "5 parsecs", "\xff"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(parse_seconds(bad[i], &(double){0}, NULL));
}

RUN_TESTS(T(formats_with_three_digits_and_a_unit), T(parses_the_spellings_people_use),
          T(refuses_what_is_not_a_quantity))
