/* A block's records with like parts side by side, in which form they compress to half the size.
 *
 * First come the number of records and the size of the second column, in 32 bits each. Then each
 * record's type, size and subject; each one's elapsed time; and each one's other words, as
 * 32-bit differences from those of the last record of its type. Times and differences are varints.
 */
#pragma once

#include "common/base.h"

static inline size_t columns_room(size_t record_bytes)
{
    return 8 + record_bytes / 2 * 3;
}

/* `records` are whole, and the first is a time. Returns the size of the columns. */
size_t columns_split(const uint8_t *records, size_t size, uint8_t *columns);

/* Returns whether the columns give just `size` bytes of records. */
MUST_CHECK bool columns_join(const uint8_t *columns, size_t column_bytes, uint8_t *records,
                             size_t size);
