/* The MPI library of this process, and what the tracer asks of it. None of that sends anything, so
 * ranks that are traced and ranks that are not can work together. */
#pragma once

#include "trace/record/mpi/abi.h"
#include "trace/record/writer/attributes.h"

#include <stdatomic.h>
#include <string.h>

typedef struct {
    Abi abi;
    _Atomic uint64_t freed_types; /* a handle may come back for a type of another size */
    bool was_called;              /* MPI_Init or MPI_Session_init came through the wrappers */
    bool is_running, has_world, has_threads, has_cancelled;
    bool is_direct; /* it is running, and a call's site is just where it returns to */
    int (*comm_test_inter)(Word, int *), (*comm_get_parent)(Word *);
    int (*comm_group)(Word, Word *), (*comm_remote_group)(Word, Word *);
    int (*group_from_session_pset)(Word, const char *, Word *); /* NULL before MPI 4 */
    int (*group_size)(Word, int *), (*group_rank)(Word, int *), (*group_free)(Word *);
    int (*group_translate_ranks)(Word, int, const int *, Word, int *);
    int (*type_size_x)(Word, long long *);
    int (*get_count)(const void *, Word, int *), (*get_elements_x)(const void *, Word, long long *);
    int (*test_cancelled)(const void *, int *), (*error_class)(int, int *), (*query_thread)(int *);
    int (*topo_test)(Word, int *), (*cartdim_get)(Word, int *);
    int (*cart_shift)(Word, int, int, int *, int *), (*graph_neighbors_count)(Word, int, int *);
    int (*dist_graph_neighbors_count)(Word, int *, int *, int *);
} Library;

extern Library mpi;

/* Returns false for a library of an unknown kind. `function` is one of its own. */
bool library_recognise(const void *function);

/* Whether a process that never came through the wrappers has used MPI all the same. */
bool library_was_bypassed(void);

/* The tracer's tables need these only under MPI_THREAD_MULTIPLE. */
void library_lock(void);
void library_unlock(void);

static inline Word handle_from(Word argument)
{
    return mpi.abi.handle_bytes == sizeof(Word) ? argument : (uint32_t)argument;
}

/* From an array of handles. */
static inline Word handle_at(Word array, int index)
{
    return mpi.abi.handle_bytes == sizeof(Word) ? ((const Word *)array)[index]
                                                : ((const uint32_t *)array)[index];
}

static inline int status_field(const void *status, size_t offset)
{
    int value;
    memcpy(&value, (const char *)status + offset, sizeof value);
    return value;
}

SELDOM uint64_t library_type_bytes(Word type);

SELDOM uint64_t library_ask_received_bytes(const void *status);

static inline uint64_t library_received_bytes(const void *status)
{
    /* The count is in two halves, of which the upper is hardly ever used. */
    return __builtin_expect(
               mpi.abi.has_plain_count && !status_field(status, mpi.abi.count_at + sizeof(int)), 1)
               ? (uint32_t)status_field(status, mpi.abi.count_at)
               : library_ask_received_bytes(status);
}

/* For an error code. A message that was too long for its buffer has been taken all the same. */
SELDOM bool library_took_message(int result);
