#include "trace/record/mpi/table.h"

#include "trace/record/writer/attributes.h"
#include "trace/record/writer/hashing.h"

#include <stdlib.h>

static size_t home_of(const Table *table, Word key)
{
    return hash_slot(key, 32) & (table->size - 1);
}

static struct Slot *slot_for(const Table *table, Word key)
{
    size_t at = home_of(table, key);
    while (table->slots[at].value && table->slots[at].key != key)
        at = (at + 1) & (table->size - 1);
    return &table->slots[at];
}

void *table_get(const Table *table, Word key)
{
    return table->used ? slot_for(table, key)->value : NULL;
}

SELDOM static bool grow(Table *table)
{
    size_t size = table->size ? 2 * table->size : 64;
    Table larger = {calloc(size, sizeof(struct Slot)), size, table->used};
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < table->size; i++)
        if (table->slots[i].value)
            *slot_for(&larger, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = larger;
    return true;
}

void *table_put(Table *table, Word key, void *value)
{
    if (2 * table->used >= table->size && !grow(table))
        return value;
    struct Slot *slot = slot_for(table, key);
    void *before = slot->value;
    table->used += !before;
    *slot = (struct Slot){key, value};
    return before;
}

void *table_take(Table *table, Word key)
{
    struct Slot *slot = table->used ? slot_for(table, key) : NULL;
    void *value = slot ? slot->value : NULL;
    if (!value)
        return NULL;
    /* Later slots move back into the gap, unless that would put them before their home. */
    size_t mask = table->size - 1, gap = (size_t)(slot - table->slots);
    for (size_t at = (gap + 1) & mask; table->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(table, table->slots[at].key)) & mask) >= ((at - gap) & mask)) {
            table->slots[gap] = table->slots[at];
            gap = at;
        }
    }
    table->slots[gap].value = NULL;
    table->used--;
    return value;
}
