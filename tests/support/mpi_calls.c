/* Jobs for MPI's less common calls. The first argument names one. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Open MPI 5 has these calls, and still says 3.1. */
#define HAS_MPI_4 (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)
#define WORLD MPI_COMM_WORLD

static int rank, out[400], in[400];
static char **words;

/* Three ranks, and each part is 10 ints. With an argument, in place wherever that is allowed. */
static void bytes(void)
{
    int parts[] = {10, 10, 10}, at[] = {0, 10, 20}, at_bytes[] = {0, 40, 80}, is_open = 0;
    MPI_Aint at_addresses[] = {0, 40};
    MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    void *all = words[2] ? MPI_IN_PLACE : out, *root = rank ? out : all;
    MPI_Comm line;
    MPI_Request request;
    MPI_Cart_create(WORLD, 1, (int[]){3}, &is_open, 0, &line);
#if HAS_MPI_4
#define PERSIST(name, ...)                                                                         \
    MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request);                                       \
    MPI_Start(&request);                                                                           \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                                         \
    MPI_Request_free(&request)
#else
#define PERSIST(name, ...)
#endif
#define EACH_FORM(name, lower, ...)                                                                \
    MPI_##name(__VA_ARGS__);                                                                       \
    MPI_I##lower(__VA_ARGS__, &request);                                                           \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                                         \
    PERSIST(name, __VA_ARGS__)
    EACH_FORM(Barrier, barrier, WORLD);
    EACH_FORM(Bcast, bcast, in, 10, MPI_INT, 0, WORLD);
    EACH_FORM(Reduce, reduce, root, in, 10, MPI_INT, MPI_SUM, 0, WORLD);
    EACH_FORM(Allreduce, allreduce, all, in, 10, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Scan, scan, all, in, 10, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Exscan, exscan, all, in, 10, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Gather, gather, root, 10, MPI_INT, in, 10, MPI_INT, 0, WORLD);
    EACH_FORM(Gatherv, gatherv, root, 10, MPI_INT, in, parts, at, MPI_INT, 0, WORLD);
    EACH_FORM(Scatter, scatter, in, 10, MPI_INT, root, 10, MPI_INT, 0, WORLD);
    EACH_FORM(Scatterv, scatterv, in, parts, at, MPI_INT, root, 10, MPI_INT, 0, WORLD);
    EACH_FORM(Allgather, allgather, all, 10, MPI_INT, in, 10, MPI_INT, WORLD);
    EACH_FORM(Allgatherv, allgatherv, all, 10, MPI_INT, in, parts, at, MPI_INT, WORLD);
    EACH_FORM(Alltoall, alltoall, all, 10, MPI_INT, in, 10, MPI_INT, WORLD);
    EACH_FORM(Alltoallv, alltoallv, all, parts, at, MPI_INT, in, parts, at, MPI_INT, WORLD);
    EACH_FORM(Alltoallw, alltoallw, all, parts, at_bytes, types, in, parts, at_bytes, types, WORLD);
    EACH_FORM(Reduce_scatter, reduce_scatter, all, in, parts, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Reduce_scatter_block, reduce_scatter_block, all, in, 10, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Neighbor_allgather, neighbor_allgather, out, 10, MPI_INT, in, 10, MPI_INT, line);
    EACH_FORM(Neighbor_allgatherv, neighbor_allgatherv, out, 10, MPI_INT, in, parts, at, MPI_INT,
              line);
    EACH_FORM(Neighbor_alltoall, neighbor_alltoall, out, 10, MPI_INT, in, 10, MPI_INT, line);
    EACH_FORM(Neighbor_alltoallv, neighbor_alltoallv, out, parts, at, MPI_INT, in, parts, at,
              MPI_INT, line);
    EACH_FORM(Neighbor_alltoallw, neighbor_alltoallw, out, parts, at_addresses, types, in, parts,
              at_addresses, types, line);
}

/* Rank 0 is on one side, and ranks 1 and 2 on the other. */
static void inter(void)
{
    MPI_Comm half, both;
    int root = rank ? 0 : MPI_ROOT;
    MPI_Comm_split(WORLD, rank > 0, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank ? 0 : 1, 9, &both);
    MPI_Bcast(in, 10, MPI_INT, root, both);
    MPI_Gather(out, 10, rank ? MPI_INT : MPI_DATATYPE_NULL, in, 10, MPI_INT, root, both);
    MPI_Alltoall(out, 10, MPI_INT, in, 10, MPI_INT, both);
}

/* Two parents spawn two children, twice. Each time 2 messages go over the bridge, and 4 over a
 * merged communicator, in whose barrier the parents wait for the second child. */
static void spawn(void)
{
    MPI_Comm parent, bridge, merged;
    MPI_Comm_get_parent(&parent);
    for (int round = 0; round < (parent == MPI_COMM_NULL ? 2 : 1); round++) {
        int is_child = parent != MPI_COMM_NULL, own;
        bridge = parent;
        if (!is_child) {
            MPI_Comm_spawn(words[0], words + 1, 2, MPI_INFO_NULL, 0, WORLD, &bridge,
                           MPI_ERRCODES_IGNORE);
            MPI_Send(out, 1 + round + 2 * rank, MPI_INT, rank, 0, bridge);
        } else {
            MPI_Recv(in, 400, MPI_INT, MPI_ANY_SOURCE, 0, bridge, MPI_STATUS_IGNORE);
        }
        MPI_Intercomm_merge(bridge, is_child, &merged);
        MPI_Comm_rank(merged, &own);
        MPI_Sendrecv(out, 1 + own, MPI_INT, (own + 1) % 4, 0, in, 400, MPI_INT, (own + 3) % 4, 0,
                     merged, MPI_STATUS_IGNORE);
        if (own == 3)
            usleep(200000);
        MPI_Barrier(merged);
        MPI_Comm_free(&merged);
        MPI_Comm_disconnect(&bridge);
    }
}

static int on_delete(MPI_Comm communicator, int key, void *value, void *unused)
{
    return MPI_Sendrecv_replace(in, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void callback(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void *exchange_with_self(void *unused)
{
    MPI_Sendrecv(out, 1, MPI_INT, 0, 0, in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    for (long left = strtol(words[2], NULL, 10); left > 0; left--) {
        pthread_t thread;
        pthread_create(&thread, NULL, exchange_with_self, NULL);
        pthread_join(thread, NULL);
    }
}

/* So many round trips; then a file of so many MiB, if one is named. */
static void flood(void)
{
    /* On a busy machine each exchange with another rank costs a time slice, about 2 ms, so long
     * jobs have each rank talk to itself. */
    int peer = strcmp(words[1], "flood") == 0 ? 1 - rank : rank;
    for (long left = strtol(words[2], NULL, 10); left > 0; left--)
        MPI_Sendrecv(out, (int)(1 + left % 7), MPI_INT, peer, 0, in, 8, MPI_INT, peer, 0, WORLD,
                     MPI_STATUS_IGNORE);
    FILE *file = words[3] && !rank ? fopen(words[3], "w") : NULL;
    static const char mebibyte[1 << 20];
    for (long left = file ? strtol(words[4], NULL, 10) : 0; left > 0; left--)
        if (fwrite(mebibyte, sizeof mebibyte, 1, file) != 1 || fflush(file) != 0)
            exit(1);
}

static void withdraw(void)
{
    MPI_Request request;
    MPI_Isend(out, 1, MPI_INT, rank, 0, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
}

static void fail(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0)
        exit(6);
    MPI_Barrier(WORLD);
}

/* One request is then freed, and the other waited for. */
static void peek(void)
{
    for (int round = 0; round < 2; round++) {
        MPI_Request request;
        if (rank) {
            usleep(100000);
            MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
            continue;
        }
        MPI_Irecv(in, 1, MPI_INT, 1, 0, WORLD, &request);
        for (int is_done = 0; !is_done;)
            MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
        if (round)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        else
            MPI_Request_free(&request);
    }
}

static void unseen(void)
{
    if (rank) {
        MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    __typeof__(dlsym) *unwatched = dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");
    __typeof__(MPI_Send) *send = unwatched(dlopen("libmpi.so", RTLD_LAZY), "MPI_Send");
    send(out, 1, MPI_INT, 1, 0, WORLD);
}

static void handle(void)
{
    __typeof__(MPI_Barrier) *barrier = dlsym(dlopen("libmpi.so", RTLD_LAZY), "MPI_Barrier");
    barrier(WORLD);
}

static void typeless(void)
{
    MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, 1 - rank, 0, NULL, 0, MPI_DATATYPE_NULL, 1 - rank, 0,
                 WORLD, MPI_STATUS_IGNORE);
}

/* It makes the file "flooded", and waits to be killed, or for the file "go". */
static void linger(void)
{
    flood();
    MPI_Barrier(WORLD);
    fclose(fopen("flooded", "w"));
    while (access("go", F_OK) != 0)
        usleep(20000);
    flood();
}

#if HAS_MPI_4
/* In each of two rounds, one rank is late for each of three kinds of request. */
static void requests(void)
{
    MPI_Request parts, sum, swap;
    if (rank == 0)
        MPI_Psend_init(out, 4, 10, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &parts);
    else
        MPI_Precv_init(in, 2, 20, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &parts);
    MPI_Allreduce_init(out, in, 10, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &sum);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&parts);
        if (rank == 0) {
            MPI_Pready(0, parts);
            usleep(100000);
            MPI_Pready_range(1, 2, parts);
            MPI_Pready_list(1, (int[]){3}, parts);
        }
        MPI_Waitall(1, &parts, MPI_STATUSES_IGNORE);
        usleep(rank ? 100000 : 0);
        MPI_Start(&sum);
        MPI_Waitany(1, &sum, &(int){0}, MPI_STATUS_IGNORE);
        usleep(rank ? 100000 : 0);
        MPI_Isendrecv(out, 5, MPI_INT, 1 - rank, 0, in, 400, MPI_INT, 1 - rank, 0, WORLD, &swap);
        MPI_Wait(&swap, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&parts);
    MPI_Request_free(&sum);
}

static int session(void)
{
    MPI_Session own;
    MPI_Group everybody;
    MPI_Comm all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &everybody);
    MPI_Comm_create_from_group(everybody, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Comm_rank(all, &rank);
    MPI_Sendrecv_replace(in, 3, MPI_INT, 1 - rank, 0, 1 - rank, 0, all, MPI_STATUS_IGNORE);
    MPI_Barrier(all);
    MPI_Comm_free(&all);
    MPI_Group_free(&everybody);
    return MPI_Session_finalize(&own);
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {
        {"bytes", bytes},
        {"inter", inter},
        {"spawn", spawn},
        {"callback", callback},
        {"threads", threads},
        {"flood", flood},
        {"monologue", flood},
        {"linger", linger},
        {"fail", fail},
        {"peek", peek},
        {"unseen", unseen},
        {"handle", handle},
        {"withdraw", withdraw},
        {"typeless", typeless},
#if HAS_MPI_4
        {"requests", requests},
#endif
    };
    words = argv;
#if HAS_MPI_4
    if (strcmp(argv[1], "session") == 0)
        return session();
#endif
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(argv[1], jobs[i].name) == 0)
            jobs[i].run();
    return MPI_Finalize();
}
