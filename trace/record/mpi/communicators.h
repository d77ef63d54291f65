/* Communicators, with an id on which all members agree without a word: it is made of the parent's
 * id, the number of the call that made it, and its members. */
#pragma once

#include "trace/record/mpi/library.h"

#include <stdatomic.h>

enum { NOT_IN_WORLD = -2 };

typedef struct {
    _Atomic int references;
    uint32_t id, membership;
    uint32_t collectives; /* so far, with those that made communicators */
    bool is_inter;
    int members, peer_count;
    int *peers; /* their ranks in the world; NULL in the world itself */
} Communicator;

extern Communicator world;

void communicators_start(int ranks);

Communicator *communicator_find(Word handle);

/* NULL for a bad handle. */
static inline Communicator *communicator_of(Word argument)
{
    Word handle = handle_from(argument);
    return handle == mpi.abi.world ? &world : communicator_find(handle);
}

static inline int communicator_peer(const Communicator *communicator, int rank)
{
    return rank < 0 || rank >= communicator->peer_count ? NOT_IN_WORLD
           : communicator->peers                        ? communicator->peers[rank]
                                                        : rank;
}

/* `parent` is NULL if not all of one communicator's members made the call. A duplicate may not be
 * usable yet, so its members are taken from its parent. */
const Communicator *communicator_add(Word handle, const Communicator *parent, bool is_duplicate);
/* Returns its id, or 0. */
uint32_t communicator_remove(Word handle);

/* For a request that may outlive the handle. */
Communicator *communicator_hold(Communicator *communicator);
void communicator_release(Communicator *communicator);
