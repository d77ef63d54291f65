#include "loadmon/pace.h"
#include "tests/support/unit.h"

static double interval_after(Pace *pace, bool is_calm, int samples)
{
    for (int i = 0; i < samples; i++) {
        pace_begin(pace);
        pace->is_backed_off = is_calm;
        pace_end(pace, 0);
        pace->cost_ns = 0;
    }
    return pace_interval_s(pace);
}

TEST(a_host_that_the_job_alone_fills_is_sampled_ever_less_often_until_something_happens)
{
    Pace pace = {0};
    assert_near(interval_after(&pace, true, 100), 0.25, 0);
    assert_near(interval_after(&pace, true, 50), 0.5, 0);
    assert_near(interval_after(&pace, true, 1000), 1, 0);
    assert_near(interval_after(&pace, false, 1), 0.05, 0);
    assert_near(interval_after(&pace, true, 1), 0.25, 0);
}

RUN_TESTS(T(a_host_that_the_job_alone_fills_is_sampled_ever_less_often_until_something_happens))
