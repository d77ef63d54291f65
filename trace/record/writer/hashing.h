/* Fibonacci hashing, for the tracer's own tables. */
#pragma once

#include "trace/record/writer/attributes.h"

#include <stddef.h>
#include <stdint.h>

/* A key's place in a table of 2^bits slots. */
INLINE size_t hash_slot(uint64_t key, int bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}
