/* A job of a chosen shape, for PVM or, with WITH_MPI, for MPI.
 *
 *     shaped_job solver|pipeline|farm|turns [NAME=VALUE]...
 *
 * - hosts: under PVM, where the tasks run, such as n1,n2
 * - rounds, ms, bytes: how often it works, for how long, and what it then sends
 * - how: spin (for so much CPU time), sleep, pages (spin and read) or disk (spin and write)
 * - file, mb: what it maps to read, and how much of it
 * - heavy, times: a task that does so many times the work, and alone reads or writes
 * - route: under PVM, direct or daemon
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MAX_TASKS = 64, MAX_BYTES = 4 << 20, PAGES_IN_A_ROUND = 400, PAGE = 4096, ANYONE = -1 };
enum { TAG_DATA = 1, TAG_SUM, TAG_TIDS };

static char **settings;
static int me, tasks, bytes;
static _Alignas(8) char out[MAX_BYTES], in[2][MAX_BYTES];

static const char *setting(const char *name, const char *otherwise)
{
    for (char **each = settings; *each; each++)
        if (strncmp(*each, name, strlen(name)) == 0 && (*each)[strlen(name)] == '=')
            return *each + strlen(name) + 1;
    return otherwise;
}

static double number(const char *name, const char *otherwise)
{
    return strtod(setting(name, otherwise), NULL);
}

#ifdef WITH_MPI
#include <mpi.h>

static void begin(char **argv)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &tasks);
}

static void send_to(int task, int tag, int size)
{
    MPI_Send(out, size, MPI_BYTE, task, tag, MPI_COMM_WORLD);
}

static int receive_from(int task, int tag)
{
    MPI_Status status;
    MPI_Recv(in[0], MAX_BYTES, MPI_BYTE, task == ANYONE ? MPI_ANY_SOURCE : task, tag,
             MPI_COMM_WORLD, &status);
    return status.MPI_SOURCE;
}

static void exchange(void)
{
    MPI_Request requests[4];
    int count = 0;
    for (int side = 0, peer = me - 1; side < 2; side++, peer += 2) {
        if (peer < 0 || peer == tasks)
            continue;
        MPI_Irecv(in[side], bytes, MPI_BYTE, peer, TAG_DATA, MPI_COMM_WORLD, &requests[count++]);
        MPI_Isend(out, bytes, MPI_BYTE, peer, TAG_DATA, MPI_COMM_WORLD, &requests[count++]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void sum(void)
{
    MPI_Allreduce(out, in[0], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void end(void)
{
    MPI_Finalize();
}
#else
#include <pvm3.h>

static int tids[MAX_TASKS];

static void begin(char **argv)
{
    if (strcmp(setting("route", "direct"), "direct") == 0)
        pvm_setopt(PvmRoute, PvmRouteDirect);
    char *hosts = strdup(setting("hosts", ".")), program[4096] = "";
    bool is_first = pvm_parent() < 0 && readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    tids[0] = pvm_mytid();
    for (char *host = strtok(hosts, ","); host && tasks < MAX_TASKS;
         host = strtok(NULL, ","), tasks++)
        if (is_first && tasks &&
            pvm_spawn(program, argv + 1, PvmTaskHost, host, 1, &tids[tasks]) != 1)
            exit(1);
    free(hosts);
    if (is_first) {
        pvm_initsend(PvmDataRaw);
        pvm_pkint(tids, tasks, 1);
        pvm_mcast(tids + 1, tasks - 1, TAG_TIDS);
        return;
    }
    pvm_recv(pvm_parent(), TAG_TIDS);
    pvm_upkint(tids, tasks, 1);
    while (tids[me] != pvm_mytid())
        me++;
}

static void send_to(int task, int tag, int size)
{
    pvm_initsend(PvmDataRaw);
    pvm_pkbyte(out, size, 1);
    pvm_send(tids[task], tag);
}

static int receive_from(int task, int tag)
{
    int size, sender;
    pvm_bufinfo(pvm_recv(task == ANYONE ? -1 : tids[task], tag), &size, NULL, &sender);
    pvm_upkbyte(in[0], size, 1);
    for (task = 0; tids[task] != sender;)
        task++;
    return task;
}

static void exchange(void)
{
    for (int peer = me - 1; peer <= me + 1; peer += 2)
        if (peer >= 0 && peer < tasks)
            send_to(peer, TAG_DATA, bytes);
    for (int peer = me - 1; peer <= me + 1; peer += 2)
        if (peer >= 0 && peer < tasks)
            receive_from(peer, TAG_DATA);
}

static void sum(void)
{
    for (int task = 1; me == 0 && task < tasks; task++)
        receive_from(task, TAG_SUM);
    for (int task = 1; me == 0 && task < tasks; task++)
        send_to(task, TAG_SUM, 8);
    if (me) {
        send_to(0, TAG_SUM, 8);
        receive_from(0, TAG_SUM);
    }
}

static void end(void)
{
    pvm_exit();
}
#endif

static double ms_by(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int scratch_file(void)
{
    static int fd = -1;
    if (fd < 0 && (fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600)) < 0)
        exit(1);
    return fd;
}

static void read_pages(void)
{
    static char *pages;
    static size_t at, size;
    if (!pages) {
        size = (size_t)number("mb", "4") << 20;
        pages = mmap(NULL, size, PROT_READ, MAP_SHARED, open(setting("file", ""), O_RDONLY), 0);
        if (pages == MAP_FAILED)
            exit(1);
        madvise(pages, size, MADV_RANDOM);
    }
    for (int i = 0; i < PAGES_IN_A_ROUND; i++, at = (at + PAGE) % size)
        (void)*(volatile char *)(pages + at);
}

static void write_pages(void)
{
    for (int i = 0; i < 12; i++)
        if (pwrite(scratch_file(), out, 1 << 20, 0) < 0 || fdatasync(scratch_file()) != 0)
            exit(1);
}

static void work(void)
{
    const char *how = setting("how", "spin");
    bool is_heavy = me == (int)number("heavy", "-1");
    double ms = number("ms", "10") * (is_heavy ? number("times", "1") : 1);
    if (strcmp(how, "sleep") == 0) {
        usleep((useconds_t)(1000 * ms));
        return;
    }
    for (double until_ms = ms_by(CLOCK_THREAD_CPUTIME_ID) + ms;
         ms_by(CLOCK_THREAD_CPUTIME_ID) < until_ms;)
        for (volatile int i = 0; i < 2000; i++)
            continue;
    if (is_heavy && strcmp(how, "pages") == 0)
        read_pages();
    if (is_heavy && strcmp(how, "disk") == 0)
        write_pages();
}

static void solver(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        work();
        exchange();
        sum();
    }
}

static void pipeline(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        if (me > 0)
            receive_from(me - 1, TAG_DATA);
        work();
        if (me + 1 < tasks)
            send_to(me + 1, TAG_DATA, bytes);
    }
    sum();
}

/* The solver's work, but only the task that holds the token does any. */
static void turns(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        if (me > 0 || round > 0)
            receive_from((me + tasks - 1) % tasks, TAG_DATA);
        work();
        if (me + 1 < tasks || round + 1 < rounds)
            send_to((me + 1) % tasks, TAG_DATA, bytes);
    }
    sum();
}

static void farm(int rounds)
{
    int left = rounds * (tasks - 1), busy = tasks - 1;
    for (int task = 1; me == 0 && task < tasks; task++, left--)
        send_to(task, TAG_DATA, bytes);
    while (me == 0 && busy) {
        int worker = receive_from(ANYONE, TAG_DATA);
        out[0] = (char)(left-- <= 0);
        busy -= out[0];
        send_to(worker, TAG_DATA, out[0] ? 8 : bytes);
    }
    while (me > 0 && receive_from(0, TAG_DATA) == 0 && !in[0][0]) {
        work();
        send_to(0, TAG_DATA, 8);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int rounds);
    } shapes[] = {{"solver", solver}, {"pipeline", pipeline}, {"turns", turns}, {"farm", farm}};
    settings = argv + 1;
    bytes = (int)number("bytes", "1000");
    for (size_t i = 0;
         argc > 1 && bytes > 0 && bytes <= MAX_BYTES && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) != 0)
            continue;
        begin(argv);
        double began_ms = ms_by(CLOCK_MONOTONIC);
        shapes[i].run((int)number("rounds", "100"));
        if (me == 0)
            printf("solved in %.4f s\n", (ms_by(CLOCK_MONOTONIC) - began_ms) / 1000);
        end();
        return 0;
    }
    return 2;
}
