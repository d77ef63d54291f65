/* What every unit test includes. */
#pragma once

#include "common/base.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state)
#define T(name) cmocka_unit_test(name)

/* Each test file runs in an empty directory of its own. */
int enter_scratch_directory(void **state);
int leave_scratch_directory(void **state);

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests_name(__FILE__, tests, enter_scratch_directory,               \
                                           leave_scratch_directory);                               \
    }

#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

/* Also clears the error. */
#define assert_error(error, part)                                                                  \
    do {                                                                                           \
        check_contains((error) ? (error)->message : "no error", part, __FILE__, __LINE__);         \
        g_clear_error(&(error));                                                                   \
    } while (0)

void check_near(double value, double expected, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* Makes the directories on the way too. */
void put_file(const char *path, const char *text);
