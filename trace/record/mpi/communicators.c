#include "trace/record/mpi/communicators.h"

#include "trace/format/records.h"
#include "trace/record/mpi/table.h"
#include "trace/record/writer/recorder.h"

#include <stdlib.h>

Communicator world;

static WorldGroupFunction *get_world_group;
static Table by_handle;
static Table orphans; /* membership to how many have been made without a parent */
static _Atomic unsigned removals;
static _Atomic int bridges;

static THREAD_LOCAL struct {
    Word handle;
    Communicator *communicator;
    unsigned removals;
} last_found;

bool communicators_start(WorldGroupFunction *get_group)
{
    Word group = 0;
    get_world_group = get_group;
    if (world.members)
        return true;
    if (!get_group(&group))
        return false;
    world = (Communicator){.id = 1, .bridge = NO_BRIDGE};
    mpi.group_size(group, &world.members);
    mpi.group_rank(group, &world.rank);
    mpi.group_free(&group);
    world.local.count = world.members;
    return true;
}

/* Names those of a group's members who are in the group `known` too, which it frees. Returns
 * whether any is still unknown. */
static bool name_members(Word group, Members *members, Word known, const Members *of_known)
{
    int *ranks = calloc(2 * (size_t)members->count + 1, sizeof *ranks);
    bool lacks_any = !ranks;
    for (int i = 0; ranks && i < members->count; i++)
        ranks[members->count + i] = i;
    if (ranks)
        mpi.group_translate_ranks(group, members->count, ranks + members->count, known, ranks);
    for (int i = 0; ranks && i < members->count; i++) {
        if (members->peers[i] == UNKNOWN_PEER && ranks[i] != mpi.abi.undefined)
            members->peers[i] = members_peer(of_known, ranks[i]);
        lacks_any |= members->peers[i] == UNKNOWN_PEER;
    }
    mpi.group_free(&known);
    free(ranks);
    return lacks_any;
}

/* Frees the group. Members of other jobs are known only through the parent. */
static bool learn_members(Word group, const Birth *birth, Members *members)
{
    mpi.group_size(group, &members->count);
    members->peers = malloc(((size_t)members->count + 1) * sizeof(int));
    for (int i = 0; members->peers && i < members->count; i++)
        members->peers[i] = UNKNOWN_PEER;
    const Communicator *parent = birth->parent;
    Word known = 0;
    if (members->peers && get_world_group(&known) &&
        name_members(group, members, known, &world.local) && parent &&
        mpi.comm_group(birth->parent_handle, &known) == 0 &&
        name_members(group, members, known, &parent->local) && parent->is_inter &&
        mpi.comm_remote_group(birth->parent_handle, &known) == 0)
        name_members(group, members, known, &parent->remote);
    mpi.group_free(&group);
    return members->peers != NULL;
}

static bool learn_groups(Word handle, const Birth *birth, Communicator *communicator)
{
    int is_inter = 0;
    Word group = 0;
    if (mpi.comm_test_inter(handle, &is_inter) != 0 || mpi.comm_group(handle, &group) != 0)
        return false;
    mpi.group_rank(group, &communicator->rank);
    communicator->is_inter = is_inter;
    return learn_members(group, birth, &communicator->local) &&
           (!is_inter || (mpi.comm_remote_group(handle, &group) == 0 &&
                          learn_members(group, birth, &communicator->remote)));
}

static bool copy_members(const Members *from, Members *to)
{
    size_t size = sizeof(int) * (size_t)from->count;
    *to = (Members){from->count, from->peers ? malloc(size) : NULL};
    return !from->peers || (to->peers && memcpy(to->peers, from->peers, size));
}

static bool copy_groups(const Communicator *parent, Communicator *communicator)
{
    communicator->is_inter = parent->is_inter;
    communicator->rank = parent->rank;
    return copy_members(&parent->local, &communicator->local) &&
           copy_members(&parent->remote, &communicator->remote);
}

/* Finds whether it has members in other jobs. Those on the far side of a new bridge get names. */
static void find_bridge(const Birth *birth, Communicator *fresh)
{
    Members *sides[] = {&fresh->local, &fresh->remote};
    int new_bridge = NO_BRIDGE;
    bool has_foreigners = false;
    for (int is_remote = 0; is_remote < 2; is_remote++) {
        for (int i = 0, *peers = sides[is_remote]->peers; peers && i < sides[is_remote]->count;
             i++) {
            if (peers[i] == UNKNOWN_PEER && is_remote && birth->origin == ORIGIN_BRIDGE) {
                new_bridge = new_bridge == NO_BRIDGE ? bridges++ : new_bridge;
                peers[i] = foreign_peer(new_bridge, i);
            }
            has_foreigners |= peers[i] <= FIRST_FOREIGN_PEER;
            fresh->has_unknown_peers |= peers[i] == UNKNOWN_PEER;
        }
    }
    bool inherits = new_bridge == NO_BRIDGE && has_foreigners && birth->parent;
    fresh->bridge = inherits ? birth->parent->bridge : new_bridge;
}

static uint32_t count_orphan(uint32_t membership)
{
    Word count = (Word)table_get(&orphans, membership) + 1;
    table_put(&orphans, membership, (void *)count);
    return (uint32_t)count;
}

static uint32_t hash_members(const Members *members)
{
    return members->peers ? record_hash(members->peers, sizeof(int) * (size_t)members->count) : 0;
}

/* A parent with members in other jobs has no id that even this job's processes share. */
static void identify(const Birth *birth, Communicator *fresh)
{
    const Communicator *parent = birth->origin <= ORIGIN_DUPLICATE ? birth->parent : NULL;
    uint32_t membership = hash_members(&fresh->local) + hash_members(&fresh->remote);
    bool is_child = parent && parent->bridge == NO_BRIDGE;
    const uint32_t descent[] = {is_child ? parent->id : 0,
                                is_child                        ? parent->collectives
                                : birth->origin == ORIGIN_FOUND ? 0
                                                                : count_orphan(membership),
                                membership};
    fresh->id = record_hash(descent, sizeof descent);
    if (fresh->bridge == NO_BRIDGE || birth->origin == ORIGIN_BRIDGE)
        return;
    const uint32_t lineage[] = {parent ? parent->lineage : 0,
                                parent ? parent->collectives
                                       : count_orphan((uint32_t)fresh->members),
                                (uint32_t)fresh->members, (uint32_t)birth->colour};
    fresh->lineage = record_hash(lineage, sizeof lineage);
}

SELDOM static Communicator *add(Word handle, Birth birth)
{
    Communicator *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    fresh->references = 1;
    if (!(birth.origin == ORIGIN_DUPLICATE ? copy_groups(birth.parent, fresh)
                                           : learn_groups(handle, &birth, fresh))) {
        communicator_release(fresh);
        return NULL;
    }
    fresh->members = fresh->local.count + fresh->remote.count;
    find_bridge(&birth, fresh);
    library_lock();
    identify(&birth, fresh);
    Communicator *displaced = birth.origin == ORIGIN_FOUND ? table_get(&by_handle, handle) : NULL;
    Communicator *kept = displaced ? displaced : fresh; /* another thread found it first */
    displaced = displaced ? fresh : table_put(&by_handle, handle, fresh);
    removals += displaced != NULL;
    library_unlock();
    kept = kept == displaced ? NULL : kept;
    communicator_release(displaced);
    return kept;
}

const Communicator *communicator_add(Word handle, Birth birth)
{
    if (!birth.parent && birth.origin <= ORIGIN_DUPLICATE)
        birth.origin = ORIGIN_ORPHAN;
    return handle == mpi.abi.null_communicator ? NULL : add(handle, birth);
}

Communicator *communicator_find(Word handle)
{
    unsigned now = atomic_load_explicit(&removals, memory_order_relaxed);
    if (last_found.handle == handle && last_found.removals == now)
        return last_found.communicator;
    if (!handle || handle == mpi.abi.null_communicator)
        return NULL;
    library_lock();
    Communicator *found = table_get(&by_handle, handle);
    library_unlock();
    last_found.communicator = found ? found : add(handle, (Birth){.origin = ORIGIN_FOUND});
    last_found.handle = handle;
    last_found.removals = now;
    return last_found.communicator;
}

uint32_t communicator_remove(Word handle)
{
    library_lock();
    Communicator *gone = table_take(&by_handle, handle);
    removals++;
    library_unlock();
    uint32_t id = gone ? gone->id : 0;
    communicator_release(gone);
    return id;
}

Communicator *communicator_hold(Communicator *communicator)
{
    if (communicator != &world)
        communicator->references++;
    return communicator;
}

void communicator_release(Communicator *communicator)
{
    if (communicator && communicator != &world && --communicator->references == 0) {
        free(communicator->local.peers);
        free(communicator->remote.peers);
        free(communicator);
    }
}
