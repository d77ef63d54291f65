/* mpi_job SCENARIO [NUMBER]: MPI programs whose traces are known beforehand. */
#include "random_traffic.h"

#include <mpi.h>
#include <pmon.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The analyser does not follow requests through arrays, threads or tests. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

#define WORLD MPI_COMM_WORLD

enum { UNIQUE_TAGS = 100, MAX_PENDING = 24, THREADS = 4 };

static int rank, ranks, data[RANDOM_MAX_INTS];
static long number;

typedef struct {
    MPI_Request requests[MAX_PENDING];
    int count;
} Pending;

static void complete_some(Pending *pending, unsigned style)
{
    MPI_Request *requests = pending->requests;
    MPI_Status statuses[MAX_PENDING];
    int count = pending->count, is_done = 0, found = 0, indices[MAX_PENDING];
    if (style % 8 == 0)
        MPI_Waitall(count, requests, style % 16 ? statuses : MPI_STATUSES_IGNORE);
    while (style % 8 == 1 && !is_done)
        MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE);
    while (style % 8 == 2 && found != MPI_UNDEFINED)
        MPI_Waitany(count, requests, &found, MPI_STATUS_IGNORE);
    while (style % 8 == 3 && !(is_done && found == MPI_UNDEFINED))
        MPI_Testany(count, requests, &found, &is_done, statuses);
    while (style % 8 == 4 && found != MPI_UNDEFINED)
        MPI_Waitsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
    while (style % 8 == 5 && found != MPI_UNDEFINED)
        MPI_Testsome(count, requests, &found, indices, statuses);
    for (int i = count - 1; style % 8 == 6 && i >= 0; i--)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    for (int i = count - 1; style % 8 == 7 && i >= 0; i -= is_done)
        MPI_Test(&requests[i], &is_done, MPI_STATUS_IGNORE);
    pending->count = 0;
}

static void run_persistent(MPI_Request *request)
{
    MPI_Start(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    MPI_Wait(request, MPI_STATUS_IGNORE); /* inactive now */
    MPI_Request_free(request);
}

static void send_one(RandomMessage message, int to, MPI_Comm comm, Pending *pending)
{
    static int strided[2 * RANDOM_MAX_INTS];
    MPI_Datatype type;
    MPI_Request request;
    switch (message.send_style % 6) {
    case 0:
        MPI_Send(data, message.ints, MPI_INT, to, message.tag, comm);
        break;
    case 1:
        MPI_Ssend(data, message.ints, MPI_INT, to, message.tag, comm);
        break;
    case 2:
        MPI_Type_vector(message.ints, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Isend(strided, 1, type, to, message.tag, comm, &pending->requests[pending->count++]);
        MPI_Type_free(&type);
        break;
    case 3:
        MPI_Send_init(data, message.ints, MPI_INT, to, message.tag, comm, &request);
        run_persistent(&request);
        break;
    case 4:
        MPI_Sendrecv(data, message.ints, MPI_INT, to, message.tag, NULL, 0, MPI_INT, MPI_PROC_NULL,
                     0, comm, MPI_STATUS_IGNORE);
        break;
    default:
        MPI_Issend(data, message.ints, MPI_INT, to, message.tag, comm,
                   &pending->requests[pending->count++]);
    }
}

static void receive_one(RandomMessage message, int from, MPI_Comm comm, Pending *pending)
{
    static int rooms[MAX_PENDING][RANDOM_MAX_INTS];
    int *room = rooms[pending->count], is_there = 0;
    int source = message.tag >= UNIQUE_TAGS ? MPI_ANY_SOURCE : from;
    int tag = message.receive_style % 7 == 1 ? MPI_ANY_TAG : message.tag;
    MPI_Message matched;
    MPI_Request request;
    switch (message.receive_style % 8) {
    case 0:
        MPI_Probe(source, tag, comm, MPI_STATUS_IGNORE);
        MPI_Recv(room, RANDOM_MAX_INTS, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
        break;
    case 1:
        MPI_Mprobe(source, tag, comm, &matched, MPI_STATUS_IGNORE);
        MPI_Mrecv(room, RANDOM_MAX_INTS, MPI_INT, &matched, MPI_STATUS_IGNORE);
        break;
    case 2:
        while (!is_there)
            MPI_Improbe(source, tag, comm, &is_there, &matched, MPI_STATUS_IGNORE);
        MPI_Imrecv(room, RANDOM_MAX_INTS, MPI_INT, &matched, &pending->requests[pending->count++]);
        break;
    case 3:
        MPI_Recv_init(room, RANDOM_MAX_INTS, MPI_INT, source, tag, comm, &request);
        run_persistent(&request);
        break;
    default:
        MPI_Irecv(room, RANDOM_MAX_INTS, MPI_INT, source, tag, comm,
                  &pending->requests[pending->count++]);
    }
}

/* Over the world, a duplicate, a reversed copy, and an inter-communicator between odd and even. */
static void random_messages(void)
{
    MPI_Comm comms[4] = {WORLD}, half;
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_split(WORLD, 0, -rank, &comms[2]);
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 7, &comms[3]);
    uint64_t state = (uint64_t)number;
    RandomTotals totals = {0};
    Pending pending = {0};
    for (int i = 0; i < RANDOM_MESSAGES; i++) {
        RandomMessage message = random_message(&state, ranks);
        message.tag = message.receive_style % 7 == 0 ? UNIQUE_TAGS + i : message.tag;
        unsigned which = message.channel % ((message.from + message.to) % 2 ? 4 : 3);
        int peer = message.from == rank ? message.to : message.from;
        peer = which == 2 ? ranks - 1 - peer : which == 3 ? peer / 2 : peer;
        if (message.from == rank)
            send_one(message, peer, comms[which], &pending);
        if (message.to == rank)
            receive_one(message, peer, comms[which], &pending);
        random_count(&totals, message, rank);
        if (pending.count == MAX_PENDING - 1 ||
            random_below(&(uint64_t){state + (uint64_t)rank}, 40) == 0)
            complete_some(&pending, message.channel);
    }
    MPI_Comm_free(&comms[2]); /* with requests still pending on it */
    complete_some(&pending, 0);
    RandomTotals all[16];
    MPI_Gather(&totals, 4, MPI_LONG, all, 4, MPI_LONG, 0, WORLD);
    for (int i = 0; i < ranks && rank == 0; i++)
        printf("%ld %ld %ld %ld\n", all[i].sent, all[i].sent_bytes, all[i].received,
               all[i].received_bytes);
}

/* Rank 0 sends 4, 8 and so on up to 24 bytes with one tag; the third goes to a freed request. */
static void awkward_requests(void)
{
    static int rooms[6][8];
    MPI_Request requests[2], none = MPI_REQUEST_NULL;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Send(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Irecv(rooms[0], 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Wait(&none, MPI_STATUS_IGNORE);
    if (MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, WORLD) == MPI_SUCCESS ||
        MPI_Send(data, 1, MPI_INT, 99, 0, WORLD) == MPI_SUCCESS)
        abort();
    MPI_Irecv(rooms[0], 8, MPI_INT, 0, 5, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    for (int i = 1; i <= 6 && rank == 0; i++)
        MPI_Send(data, i, MPI_INT, 1, 5, WORLD);
    if (rank != 1)
        return;
    MPI_Irecv(rooms[0], 8, MPI_INT, 0, 5, WORLD, &requests[0]);
    MPI_Irecv(rooms[1], 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Irecv(rooms[2], 8, MPI_INT, 0, 5, WORLD, requests);
    MPI_Request_free(requests);
    MPI_Recv_init(rooms[3], 8, MPI_INT, 0, 5, WORLD, requests);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(1, requests);
        MPI_Waitall(1, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(requests);
    MPI_Recv(rooms[5], 8, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
}

static void collectives(void)
{
    static int all[64], counts[16], places[16];
    for (int i = 0; i < ranks; i++)
        counts[i] = 2, places[i] = 2 * i;
    MPI_Request requests[2];
    MPI_Allreduce(MPI_IN_PLACE, data, 3, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all, 2, MPI_INT, WORLD);
    MPI_Gather(rank ? data : MPI_IN_PLACE, 1, rank ? MPI_INT : MPI_DATATYPE_NULL, all, 1,
               rank ? MPI_DATATYPE_NULL : MPI_INT, 0, WORLD);
    MPI_Scatter(all, 1, MPI_INT, rank ? data : MPI_IN_PLACE, 1, rank ? MPI_INT : MPI_DATATYPE_NULL,
                0, WORLD);
    MPI_Alltoallv(data, counts, places, MPI_INT, all, counts, places, MPI_INT, WORLD);
    if (rank == 1)
        usleep(300000);
    MPI_Ibcast(data, 5, MPI_INT, 1, WORLD, &requests[0]);
    MPI_Ibarrier(WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    MPI_Win window;
    MPI_Win_create(all, sizeof all, 4, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(data, 4, MPI_INT, (rank + 1) % ranks, 0, 4, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File file;
    MPI_File_open(WORLD, "out.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 40L * rank, data, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void *finish_requests(void *requests)
{
    for (int is_done = 0; !is_done;)
        MPI_Testall(2, requests, &is_done, MPI_STATUSES_IGNORE);
    return NULL;
}

static void *chatter(void *tag)
{
    for (int i = 0, in, out = 0; i < 200; i++) {
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, *(int *)tag, WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, 1 - rank, *(int *)tag, WORLD, &requests[1]);
        pthread_t helper;
        if (i == 0 && pthread_create(&helper, NULL, finish_requests, requests) == 0)
            pthread_join(helper, NULL);
        else
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    int tags[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&all[i], NULL, chatter, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

static void polling(void)
{
    MPI_Request request;
    if (rank == 1) {
        MPI_Irecv(data, 1, MPI_INT, 0, 0, WORLD, &request);
        for (int i = 0, is_done; i < 500000; i++) {
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
            MPI_Iprobe(0, 1, WORLD, &is_done, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void bounce(long trips)
{
    for (long i = 0; i < trips; i++) {
        if (rank == 1)
            MPI_Recv(data, 2, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(data, 2, MPI_INT, 1 - rank, 0, WORLD);
        if (rank == 0)
            MPI_Recv(data, 2, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

/* The same two calls, while what their arguments stand for changes: a freed handle comes back.
 * There are 120 messages, of 30 × (1 + 2 + 3 + 4) ints in all. */
static void changing_habits(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    for (int ints = 1; ints <= 4; ints++) {
        MPI_Datatype type;
        if (ints == 3)
            MPI_Comm_free(&comm);
        if (ints % 2)
            MPI_Comm_dup(WORLD, &comm);
        MPI_Type_contiguous(ints, MPI_INT, &type);
        MPI_Type_commit(&type);
        for (int i = 0; i < 30; i++) {
            if (rank == 0)
                MPI_Send(data, 1, type, 1, i / 10 == 1, comm);
            else
                MPI_Recv(data, 4, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
        }
        MPI_Type_free(&type);
    }
}

/* Rank 0 waits in MPI_Wait for rank 1 to ask for its message. */
static void late_receiver(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Issend(data, 1, MPI_INT, 1, 0, WORLD, &request);
        fclose(fopen("sent", "w"));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return;
    }
    while (access("sent", F_OK) != 0)
        usleep(1000);
    usleep(300000);
    MPI_Recv(data, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void ping_pong(void)
{
    bounce(1000);
    double began = MPI_Wtime();
    bounce(number);
    if (rank == 0)
        printf("%.1f\n", (MPI_Wtime() - began) * 1e9 / (double)number);
}

/* A halo exchange of two ranks, whose sizes and tags vary, with a reduction every fourth time. */
static void exchange_halos(long count)
{
    enum { MOST = 16 };
    static double outgoing[MOST], incoming[MOST];
    static unsigned seed = 1;
    for (long i = 0; i < count; i++) {
        MPI_Request requests[2];
        seed = seed * 1103515245 + 12345;
        int size = 1 + (int)(seed >> 16) % MOST, tag = (int)(i % MOST);
        MPI_Irecv(incoming, MOST, MPI_DOUBLE, 1 - rank, tag, WORLD, &requests[0]);
        MPI_Isend(outgoing, size, MPI_DOUBLE, 1 - rank, tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (i % 4 == 3)
            MPI_Allreduce(outgoing, incoming, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    }
}

static void exchange(void)
{
    exchange_halos(1000);
    double began = MPI_Wtime();
    exchange_halos(number);
    if (rank == 0)
        printf("%.1f\n", (MPI_Wtime() - began) * 1e9 / (double)number);
}

static long resident_kib(void)
{
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        kib = strncmp(line, "VmRSS:", 6) == 0 ? strtol(line + 6, NULL, 10) : kib;
    fclose(status);
    return kib;
}

/* Prints by how many KiB the process grew in the last nine tenths of its life. */
static void growth(void)
{
    long early_kib = 0;
    for (long i = 0; i < number; i++) {
        MPI_Comm copy = WORLD;
        MPI_Request requests[2];
        if (i % 10 == 0)
            MPI_Comm_dup(WORLD, &copy);
        MPI_Irecv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, &requests[0]);
        MPI_Isend(data + 1, 1, MPI_INT, rank, 0, copy, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (copy != WORLD)
            MPI_Comm_free(&copy);
        char name[32];
        snprintf(name, sizeof name, "step %ld", i % 5000);
        pmon_mark(name);
        early_kib = i == number / 10 ? resident_kib() : early_kib;
    }
    printf("%ld\n", resident_kib() - early_kib);
}

/* One message is sent in a pause and received after it. */
static void own_notes(void)
{
    pmon_end(); /* of nothing */
    pmon_begin("outer <b>");
    for (int i = 0; i < 3; i++) {
        pmon_begin("inner");
        bounce(1);
        pmon_counter("residual", 1.0 / (1 << i));
        pmon_end();
    }
    pmon_pause();
    pmon_begin("hidden");
    bounce(50);
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 1, 0, WORLD);
    pmon_resume();
    pmon_end();
    if (rank == 1)
        MPI_Recv(data, 2, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    pmon_mark("halfway");
    bounce(2);
    pmon_end();
    if (fork() == 0)
        _exit(execlp("true", "true", NULL));
    wait(NULL);
}

/* After 100 round trips rank 1 ends by signal NUMBER, by MPI_Abort for 0, or hangs for -1. */
static void death(void)
{
    bounce(100);
    if (rank == 0) {
        fclose(fopen("waiting", "w"));
        MPI_Recv(data, 1, MPI_INT, 1, 9, WORLD, MPI_STATUS_IGNORE); /* for ever */
    }
    while (access("waiting", F_OK) != 0 || number < 0)
        usleep(1000);
    usleep(100000);
    if (number)
        raise((int)number);
    MPI_Abort(WORLD, 3);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"random", random_messages},  {"awkward", awkward_requests},
                     {"collectives", collectives}, {"threads", threads},
                     {"polling", polling},         {"ping-pong", ping_pong},
                     {"exchange", exchange},       {"growth", growth},
                     {"notes", own_notes},         {"death", death},
                     {"habits", changing_habits},  {"late-receiver", late_receiver}};
    if (argc < 2)
        return 2;
    int level;
    if (strcmp(argv[1], "threads") == 0)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return MPI_Finalize();
}
