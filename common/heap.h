/* A priority queue for inner loops, where GSequence would allocate for each item. */
#pragma once

#include "common/base.h"

typedef struct {
    double key;
    uint64_t value;
} HeapItem;

/* All zeros is an empty one. The least key is in items[0]. */
typedef struct {
    HeapItem *items;
    size_t count, room;
} Heap;

static inline void heap_push(Heap *heap, double key, uint64_t value)
{
    if (heap->count == heap->room)
        heap->items = g_renew(HeapItem, heap->items, heap->room = 2 * heap->room + 4);
    size_t at = heap->count++;
    for (; at && heap->items[(at - 1) / 2].key > key; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = (HeapItem){key, value};
}

static inline HeapItem heap_pop(Heap *heap)
{
    HeapItem least = heap->items[0], last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->items[child + 1].key < heap->items[child].key;
        if (heap->items[child].key >= last.key)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return least;
}
