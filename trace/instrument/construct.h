/* The parts of a source file that can become regions. */
#pragma once

#include "common/base.h"

typedef enum { KIND_FUNCTION, KIND_LOOP, KIND_CALL, KIND_COMMUNICATION, KIND_COUNT } ConstructKind;

extern const char *const kind_names[KIND_COUNT];

typedef struct {
    ConstructKind kind;
    int depth; /* a function's is 0 */
    int line, last_line;
    char *name;        /* of the function, or of the one called; NULL for a loop */
    char *function;    /* that it is in */
    char *reason;      /* why it cannot be instrumented, or NULL */
    size_t start, end; /* in C, bytes; in Fortran, its first and last statement */
    bool is_chosen;
} Construct;

/* In the order of their starts. */
GArray *constructs_new(void);

/* KIND_COMMUNICATION for PVM's and MPI's functions. */
ConstructKind kind_of_call(const char *name);

/* The first reason stands. */
void construct_skip(Construct *construct, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool construct_is_marked(const Construct *construct)
{
    return construct->is_chosen && !construct->reason && construct->kind != KIND_FUNCTION;
}

/* In C, a function that is left out is spared even the call of the hooks. */
static inline bool construct_is_unhooked(const Construct *construct)
{
    return !construct->is_chosen && !construct->reason && construct->kind == KIND_FUNCTION;
}

/* "loop at cg.c:97", "call of dot at cg.c:160". */
char *construct_region_name(const Construct *construct, const char *path);

/* Tells it from any other in a program. */
uint64_t construct_id(const Construct *construct, const char *path);

/* As a string in C, or in a line marker. */
char *quoted_for_c(const char *text);
