/* Rows of one type, found by a 64-bit key and kept in the order of their first use. It is for inner
 * loops, where GHashTable would allocate for each key and row. */
#pragma once

#include "common/base.h"

typedef struct {
    GArray *rows; /* each begins with its key, a uint64_t */
    size_t row_size;
    uint32_t *slots; /* a row's index plus one */
    int bits;
} Ledger;

#define LEDGER_OF(Type) ledger_new(sizeof(Type))
Ledger ledger_new(size_t row_size);
void ledger_clear(Ledger *ledger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ledger, ledger_clear)

void *ledger_add(Ledger *ledger, uint64_t key);

static inline uint64_t key_of_pair(int32_t high, int32_t low)
{
    return (uint64_t)(uint32_t)high << 32 | (uint32_t)low;
}

static inline uint64_t *ledger_row(const Ledger *ledger, size_t index)
{
    return (uint64_t *)(void *)(ledger->rows->data + index * ledger->row_size);
}

static inline uint32_t *ledger_slot(const Ledger *ledger, uint64_t key)
{
    size_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ledger->bits);
    while (ledger->slots[slot] && *ledger_row(ledger, ledger->slots[slot] - 1) != key)
        slot = (slot + 1) & (((size_t)1 << ledger->bits) - 1);
    return &ledger->slots[slot];
}

/* NULL if there is none. A row stays in place until the next is added. */
static inline void *ledger_find(const Ledger *ledger, uint64_t key)
{
    uint32_t found = *ledger_slot(ledger, key);
    return found ? ledger_row(ledger, found - 1) : NULL;
}

/* Adds a row of zeros if there is none. */
static inline void *ledger_at(Ledger *ledger, uint64_t key)
{
    uint32_t found = *ledger_slot(ledger, key);
    return found ? ledger_row(ledger, found - 1) : ledger_add(ledger, key);
}
