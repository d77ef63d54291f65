#include "common/quantile.h"

#include <math.h>

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double quantile_of(GArray *values, double share)
{
    if (!values->len)
        return NAN;
    g_array_sort(values, compare_doubles);
    double place = share * (values->len - 1);
    double below = *ARRAY_AT(double, values, (guint)floor(place)),
           above = *ARRAY_AT(double, values, (guint)ceil(place));
    return below + (above - below) * (place - floor(place));
}
