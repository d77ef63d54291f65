#include "pmond/config.h"
#include "tests/support/unit.h"

static const Override none[] = {{NULL, NULL, NULL}};

TEST(reads_settings_as_people_type_them_under_the_command_line)
{
    put_file("conf", "\xef\xbb\xbf[pmond]\r\nInterval=500ms # quick\r\n\r\n\t allow-learning : "
                     "YES\r\nname = \"a b\"\r\nbatch = 5\r\npeers = 10.1.0.0/16, fd00::/8");
    g_autoptr(Config) config =
        config_load("conf", (Override[]){{"batch", "batch", "7"}, {NULL, NULL, NULL}}, NULL);
    assert_non_null(config);
    assert_true(config->interval_s == 0.5 && config->allow_learning && config->batch_s == 7 &&
                address_port(&config->metrics) == 0);
    assert_string_equal(config->name, "a b");
    Address inside, outside;
    assert_true(address_parse("fd00::5", &inside) && address_parse("10.2.0.1", &outside));
    assert_true(config_allows_peer(config, &inside) && !config_allows_peer(config, &outside));
}

TEST(errors_name_the_line_the_setting_and_the_cause)
{
    const char *const cases[][2] = {
        {"\n\nintervall = 1", "conf:3: intervall: there is no such setting"},
        {"interval = 0", "conf:1: interval: \"0\" is not from"},
        {"interval 1", "conf:1: expected a line such as"},
        {"metrics = 127.0.0.1", "is not a numeric address and port"},
        {"user = no-such-user", "there is no user"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        put_file("conf", cases[i][0]);
        assert_null(config_load("conf", none, &error));
        assert_error(error, cases[i][1]);
    }
}

RUN_TESTS(T(reads_settings_as_people_type_them_under_the_command_line),
          T(errors_name_the_line_the_setting_and_the_cause))
