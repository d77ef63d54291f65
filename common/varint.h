/* Integers in as few bytes as they need: seven bits in each, the lowest first. */
#pragma once

#include <stdint.h>

/* Makes small numbers of either sign small. */
static inline uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

/* Past the end, it leaves `*at` there. */
static inline uint64_t varint_take(const uint8_t **at, const uint8_t *end)
{
    if (*at < end && **at < 0x80)
        return *(*at)++;
    uint64_t value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}
