/* Jobs that hang, or only seem to, under PVM or with WITH_MPI under MPI: stuck_job SCENE [TASKS].
 * Those that can end do so once there is a file "stop". Tests find lines by their comments. */
#ifndef __clang__
#pragma GCC optimize("O0") /* so that each call keeps its line */
#endif

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGE = 1 << 20, MOST_TASKS = 256 };

static int self, count;
static char data[LARGE];

#ifdef WITH_MPI
#include <mpi.h>

static char other[LARGE];

#define SEND(to, tag, size) MPI_Send(data, size, MPI_BYTE, to, tag, MPI_COMM_WORLD)
#define RECEIVE(from, tag)                                                                         \
    MPI_Recv(other, LARGE, MPI_BYTE, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
#define MEET() MPI_Barrier(MPI_COMM_WORLD)
#define SUM(root) MPI_Reduce(data, other, 1, MPI_INT, MPI_SUM, root, MPI_COMM_WORLD)
#define POLL(from, tag, found) MPI_Iprobe(from, tag, MPI_COMM_WORLD, &(found), MPI_STATUS_IGNORE)
#define ANYONE MPI_ANY_SOURCE
#define END() MPI_Finalize()

static void begin(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
}
#else
#include <pvm3.h>

static int tids[MOST_TASKS];
static char group[32];

#define SEND(to, tag, size)                                                                        \
    (pvm_initsend(PvmDataRaw), pvm_pkbyte(data, size, 1), pvm_send(tids[to], tag))
#define RECEIVE(from, tag) pvm_recv((from) < 0 ? -1 : tids[abs(from)], tag)
#define MEET() pvm_barrier(group, count)
#define SUM(root) pvm_reduce(PvmSum, data, 1, PVM_INT, 50, group, root)
#define POLL(from, tag, found) ((found) = pvm_probe(tids[from], tag))
#define ANYONE (-1)
#define END() (pvm_lvgroup(group), pvm_exit())

/* The tasks go to the hosts in equal blocks. */
static void begin(int argc, char **argv)
{
    char place[4096];
    count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 3;
    int parent = pvm_parent(), hosts, kinds;
    snprintf(group, sizeof group, "stuck%x", parent < 0 ? pvm_mytid() : parent);
    if (parent < 0) {
        struct pvmhostinfo *list;
        pvm_joingroup(group);
        pvm_config(&hosts, &kinds, &list);
        tids[0] = pvm_mytid();
        for (int i = 1; i < count; i++)
            pvm_spawn(argv[0], argv + 1, PvmTaskHost, list[i * hosts / count].hi_name, 1, &tids[i]);
        pvm_initsend(PvmDataRaw);
        pvm_pkint(tids, count, 1);
        pvm_pkstr(getcwd(place, sizeof place));
        pvm_mcast(tids, count, 99);
        return;
    }
    pvm_recv(parent, 99);
    pvm_upkint(tids, count, 1);
    pvm_upkstr(place);
    while (tids[self] != pvm_mytid())
        self++;
    if (chdir(place) != 0 || pvm_joingroup(group) < 0)
        exit(1);
}
#endif

static int is_told_to_stop(void)
{
    return access("stop", F_OK) == 0;
}

static void work(long steps)
{
    for (volatile long i = 0; i < steps; i++)
        continue;
}

static void ring(void)
{
    RECEIVE((self + 1) % count, 7); /* ring */
    SEND((self + count - 1) % count, 7, 8);
}

static void large_sends(void)
{
    if (self < 2) {
        SEND(1 - self, 3, LARGE); /* large send */
        RECEIVE(1 - self, 3);
    }
}

static void wrong_tag(void)
{
    if (self == 0) {
        SEND(1, 5, 8); /* wrong send */
        RECEIVE(1, 8);
    } else if (self == 1) {
        RECEIVE(0, 6); /* wrong receive */
    }
}

static void never_sent(void)
{
    if (self == 0)
        RECEIVE(ANYONE, 4); /* never sent */
}

static void skipped(void)
{
    if (self != 2)
        MEET(); /* skipped */
}

static void different(void)
{
    if (self == 2)
        SUM(0); /* different sum */
    else
        MEET(); /* different meeting */
}

static void dead(void)
{
    if (self == 1) {
        SEND(0, 1, 8); /* last words */
        usleep(200000);
        raise(SIGKILL);
    }
    for (int i = 0; self == 0 && i < 2; i++)
        RECEIVE(1, 1); /* for the dead */
}

/* Tasks 0 and 1 would be deadlocked, but for the wildcard. */
static void long_work(void)
{
    if (self == 0) {
        RECEIVE(ANYONE, 1); /* wildcard */
        SEND(1, 2, 8);
    } else if (self == 1) {
        RECEIVE(0, 2);
    } else if (self == 2) {
        while (!is_told_to_stop())
            work(1000000);
        SEND(0, 1, 8);
    }
    MEET();
}

/* Each waits for the other, and both have sent. */
static void transfer(void)
{
    if (self == 0) {
        SEND(1, 1, LARGE);
        RECEIVE(1, 2);
    } else if (self == 1) {
        RECEIVE(0, 1); /* transfer */
        SEND(0, 2, 8);
    }
}

static void polling(void)
{
    for (int found = 0; self < 2 && !found; usleep(1000))
        POLL(1 - self, 1, found); /* polling */
}

/* Task 0 says how often the token went round. */
static void go_round(long steps, unsigned pause_us)
{
    long rounds = 0;
    for (int goes_on = 1; goes_on; rounds++) {
        if (self)
            RECEIVE(self - 1, 1); /* token */
        goes_on = self ? access("stopped", F_OK) != 0 : !is_told_to_stop();
        if (!self && !goes_on)
            fclose(fopen("stopped", "w"));
        work(steps);
        if (pause_us)
            usleep(pause_us);
        SEND((self + 1) % count, 1, 8);
        if (!self)
            RECEIVE(count - 1, 1);
    }
    if (!self)
        printf("%ld\n", rounds);
}

static void steady(void)
{
    go_round(0, 2000);
}

static void fast(void)
{
    go_round(0, 0);
}

static void busy(void)
{
    go_round(self == 1 ? 20000000 : 0, 0);
}

#ifdef WITH_MPI
static void await_stop(void)
{
    while (!is_told_to_stop())
        usleep(10000);
}

/* Task 1 needs only task 0, which is slow. Task 2 has no neighbour, and waits for task 1 first. */
static void neighbours(void)
{
    MPI_Comm pair;
    int peer = 1 - self, degree = self < 2, one = 1, zero = 0;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, degree, &peer, &one, degree, &peer, &one,
                                   MPI_INFO_NULL, 0, &pair);
    if (self == 0)
        await_stop();
    if (self == 2)
        RECEIVE(1, 1);
    MPI_Neighbor_alltoallv(data, &one, &zero, MPI_INT, other, &one, &zero, MPI_INT, pair);
    if (self == 1)
        SEND(2, 1, 8);
}

static int send_at_last(MPI_Comm communicator, int key, void *value, void *state)
{
    await_stop();
    return SEND(0, 1, 8);
}

static void late_callback(void)
{
    int key;
    if (self == 1) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_at_last, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else if (self == 0) {
        RECEIVE(1, 1);
    }
}
#else
/* Task 0 awaits the end of the task that the file "outsider" names. */
static void notice(void)
{
    char line[32];
    FILE *file = self ? NULL : fopen("outsider", "r");
    if (file && fgets(line, sizeof line, file)) {
        pvm_notify(PvmTaskExit, 5, 1, (int[]){(int)strtol(line, NULL, 10)});
        RECEIVE(ANYONE, 5);
    }
    if (file)
        fclose(file);
    MEET();
}

static void outsider(void)
{
    if (!self)
        printf("%d\n", pvm_mytid());
    fflush(stdout);
    while (!is_told_to_stop())
        usleep(10000);
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"ring", ring},
        {"large-sends", large_sends},
        {"wrong-tag", wrong_tag},
        {"never-sent", never_sent},
        {"skipped", skipped},
        {"different", different},
        {"dead", dead},
        {"long-work", long_work},
        {"transfer", transfer},
        {"polling", polling},
        {"steady", steady},
        {"busy", busy},
        {"fast", fast},
#ifdef WITH_MPI
        {"neighbours", neighbours},
        {"late-callback", late_callback},
#else
        {"notice", notice},       {"outside", outsider},
#endif
    };
    begin(argc, argv);
    MEET();
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    END();
    return 0;
}
