#include "common/hostlist.h"
#include "tests/support/unit.h"

static void assert_hosts(GStrv names, const char *expected)
{
    assert_non_null(names);
    g_autofree char *joined = g_strjoinv(" ", names);
    assert_string_equal(joined, expected);
    g_strfreev(names);
}

TEST(expands_ranges)
{
    assert_hosts(hostlist_parse("n[08-10,20],gw, N09 r[1-2]c[1-2],fd00::1", NULL),
                 "n08 n09 n10 n20 gw r1c1 r1c2 r2c1 r2c2 fd00::1");
}

TEST(reads_pvm_and_mpi_host_files)
{
    put_file("hosts", "# ours\r\n* ep=/bin\r\n&n1 sp=2000\r\n\r\nn2 slots = 4\r\n\tn3:8 # "
                      "MPICH\r\nme@n4 2\r\nn1");
    assert_hosts(hostlist_read("hosts", NULL), "n1 n2 n3 n4");
}

TEST(errors_name_the_place)
{
    GError *error = NULL;
    put_file("hosts", "n1\nn[5-2]\n");
    assert_null(hostlist_read("hosts", &error));
    assert_error(error, "hosts:2: \"5-2\"");
    assert_null(hostlist_parse("n1;reboot", &error));
    assert_error(error, "not a host name");
}

TEST(refuses_a_huge_list_at_once)
{
    GError *error = NULL;
    assert_null(hostlist_parse("a[1-999999999]b[1-999999999]", &error));
    assert_error(error, "limit of 65536");
}

TEST(formats_runs_as_ranges)
{
    g_autofree char *text = hostlist_format((char *[]){"n8", "n9", "n10", "gw", "m1", "m2", NULL});
    assert_string_equal(text, "n[8-10], gw, m1, m2");
}

RUN_TESTS(T(expands_ranges), T(reads_pvm_and_mpi_host_files), T(errors_name_the_place),
          T(refuses_a_huge_list_at_once), T(formats_runs_as_ranges))
