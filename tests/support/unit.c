#include "tests/support/unit.h"

#include "common/files.h"

#include <sodium.h>
#include <unistd.h>

int enter_scratch_directory(void **state)
{
    *state = g_dir_make_tmp("pmon-test-XXXXXX", NULL);
    return sodium_init() < 0 || !*state ? -1 : chdir(*state);
}

int leave_scratch_directory(void **state)
{
    directory_remove(*state);
    g_free(*state);
    return 0;
}

void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%.9g is not within %g of %.9g\n", value, tolerance, expected);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}

void put_file(const char *path, const char *text)
{
    g_autofree char *directory = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(directory, 0755), 0);
    assert_true(file_write(path, text, strlen(text), NULL));
}
