/* Binary search in arrays that are sorted by time. */
#pragma once

#include "common/base.h"

#include <string.h>

/* The index of the first element that is later than `time_ns`, or the array's length. Each
 * element begins with its time, an int64_t. */
static inline guint first_after(const GArray *array, int64_t time_ns)
{
    size_t size = g_array_get_element_size((GArray *)array);
    guint low = 0, high = array->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        int64_t middle_ns;
        memcpy(&middle_ns, array->data + middle * size, sizeof middle_ns);
        if (middle_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
