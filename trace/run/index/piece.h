/* What an index holds: one call, message or sample, or many of a kind as one. */
#pragma once

#include "common/base.h"

typedef enum {
    FORM_EXACT = 1 << 0,
    FORM_MIX = 1 << 1,   /* the parts of short ones that lie in one narrow bin */
    FORM_GROUP = 1 << 2, /* short ones of about one length and size, that end in one wide cell */
} Form;

/* Every field is a column of a stored chunk, so all have one type. */
typedef struct {
    int64_t from_ns, to_ns;
    int64_t amount; /* lies evenly between the two; for calls and messages, the sum of lengths */
    int64_t key;    /* what it is one of */
    int64_t count, bytes, lost_ns;
    int64_t peer, tag; /* of an exact one */
    int64_t form;
} Piece;

enum { PIECE_COLUMNS = sizeof(Piece) / sizeof(int64_t) };

static inline Piece piece_of(int64_t from_ns, int64_t to_ns, int64_t key)
{
    return (Piece){from_ns, to_ns, to_ns - from_ns, key, .count = 1, .form = FORM_EXACT};
}

static inline int64_t piece_length_ns(const Piece *piece)
{
    return piece->to_ns - piece->from_ns;
}

/* How much of it lies in a window, from 0 to 1. */
static inline double piece_share(const Piece *piece, int64_t from_ns, int64_t to_ns)
{
    int64_t inside_ns = MIN(piece->to_ns, to_ns) - MAX(piece->from_ns, from_ns);
    return inside_ns < 0             ? 0
           : !piece_length_ns(piece) ? 1
                                     : (double)inside_ns / (double)piece_length_ns(piece);
}

/* Octave n is from 2^(n-1) up to but not including 2^n, and octave 0 is for 0. */
static inline int octave_of(int64_t value)
{
    return value > 0 ? 64 - __builtin_clzll((uint64_t)value) : 0;
}

/* The octave of the mean of `count` values. */
static inline int octave_of_mean(int64_t sum, int64_t count)
{
    return octave_of(count > 1 ? sum / count : sum);
}
