/* pvm_job SCENARIO: a parent and one child on n2, whose messages are known by construction. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <pvm3.h>

static int peer, is_parent;

static void send_ints(int tag, int count)
{
    static int values[100];
    pvm_initsend(PvmDataRaw);
    pvm_pkint(values, count, 1);
    pvm_send(peer, tag);
}

static void ping_pong(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        if (is_parent)
            send_ints(1, 1);
        pvm_recv(peer, 1);
        if (!is_parent)
            send_ints(1, 1);
    }
}

/* The parent sends 7 messages of 4 + 8 + 12 + 16 + 20 + 24 + 28 bytes. */
static void every_call(void)
{
    int values[8] = {0};
    pvm_joingroup("all");
    pvm_barrier("all", 2);
    if (is_parent) {
        send_ints(1, 1);
        send_ints(2, 2);
        pvm_psend(peer, 3, values, 3, PVM_INT);
        pvm_initsend(PvmDataRaw);
        pvm_pkint(values, 4, 1);
        pvm_mcast((int[]){peer, pvm_mytid(), peer}, 3, 4);
        pvm_pkint(values, 1, 1);
        pvm_bcast("all", 5);
        pvm_setopt(PvmRoute, PvmRouteDirect);
        send_ints(6, 6);
        send_ints(7, 7);
        pvm_notify(PvmTaskExit, 9, 1, &peer);
    } else {
        pvm_recv(-1, 2);
        pvm_recv(-1, -1);
        pvm_precv(peer, 3, values, 3, PVM_INT, NULL, NULL, NULL);
        while (pvm_nrecv(peer, 4) == 0)
            usleep(1000);
        pvm_trecv(peer, 5, &(struct timeval){10, 0});
        pvm_recv(peer, 6);
        pvm_recv(peer, 7);
    }
    pvm_reduce(PvmSum, values, 1, PVM_INT, 8, "all",
               is_parent ? pvm_getinst("all", pvm_mytid()) : pvm_getinst("all", peer));
    pvm_barrier("all", -1);
    if (is_parent)
        pvm_recv(-1, 9); /* from pvmd, so not one of the program's messages */
}

static void be_killed(void)
{
    ping_pong(50);
    if (is_parent) {
        usleep(200000);
        pvm_sendsig(peer, SIGKILL);
    } else {
        pvm_recv(peer, 2);
    }
}

static void fork_and_close(void)
{
    ping_pong(5);
    pid_t child = fork();
    if (child == 0)
        exit(0);
    waitpid(child, NULL, 0);
    printf("next descriptor %d\n", dup(STDOUT_FILENO));
    /* Every high descriptor becomes the program's own file, which the tracer must leave alone. */
    FILE *own = tmpfile();
    for (int fd = 100; fd < 1000; fd++)
        dup2(fileno(own), fd);
    ping_pong(8000);
    printf("own file has %ld bytes\n", (long)lseek(fileno(own), 0, SEEK_END));
}

static void long_talk(void)
{
    ping_pong(10000);
}

/* Goes on until the file "stop" appears. */
static void until_stopped(void)
{
    ping_pong(1);
    if (is_parent)
        close(creat("started", 0644));
    while (is_parent && access("stop", F_OK) != 0)
        usleep(20000);
    ping_pong(1);
}

/* The child computes for a second of CPU time while the parent waits. */
static void one_worker(void)
{
    while (!is_parent && clock() < CLOCKS_PER_SEC)
        continue;
    ping_pong(1);
}

static void work_briefly(void)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        continue;
}

/* The parent waits for that in a reduction, in a polling loop, or for an exit notice. */
static void reduce_worker(void)
{
    int value = 1, own = pvm_joingroup("all");
    pvm_barrier("all", 2);
    if (!is_parent)
        work_briefly();
    pvm_reduce(PvmSum, &value, 1, PVM_INT, 1, "all", is_parent ? own : 1 - own);
    ping_pong(1);
}

static void poll_for_worker(void)
{
    while (is_parent && pvm_nrecv(peer, 1) == 0)
        usleep(1000);
    if (!is_parent) {
        work_briefly();
        send_ints(1, 1);
    }
}

static void await_exit(void)
{
    if (!is_parent)
        work_briefly();
    else if (pvm_notify(PvmTaskExit, 9, 1, &peer) == 0)
        pvm_recv(-1, 9);
}

static void outlive_parent(void)
{
    if (!is_parent)
        sleep(1);
}

static void enrol_twice(void)
{
    if (is_parent) {
        pvm_exit();
        send_ints(1, 1);
    } else {
        pvm_recv(-1, 1);
    }
}

/* The child has 0.2 s of work and 2 s to do it in. */
static void slack(void)
{
    while (!is_parent && clock() < CLOCKS_PER_SEC / 5)
        continue;
    if (is_parent)
        sleep(2);
    ping_pong(1);
}

static int count_message(int buffer)
{
    return 0;
}

/* The child's handler takes two of the three messages that it is sent. */
static void use_handler(void)
{
    if (is_parent) {
        pvm_recv(peer, 1);
        send_ints(5, 2);
        send_ints(5, 3);
    } else {
        pvm_addmhf(-1, 5, -1, count_message);
    }
    send_ints(1, 1);
    if (!is_parent)
        pvm_recv(peer, 1);
}

static char program[PATH_MAX];

static void add_host(void)
{
    if (is_parent &&
        (pvm_addhosts((char *[]){"n4"}, 1, &(int){0}) != 1 ||
         pvm_spawn(program, (char *[]){"report", NULL}, PvmTaskHost, "n4", 1, &peer) != 1))
        exit(6);
    if (is_parent)
        pvm_recv(peer, 1);
}

static void report(void)
{
    send_ints(1, 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {{"every-call", every_call},
                     {"be-killed", be_killed},
                     {"fork-and-close", fork_and_close},
                     {"long-talk", long_talk},
                     {"until-stopped", until_stopped},
                     {"one-worker", one_worker},
                     {"reduce-worker", reduce_worker},
                     {"poll-for-worker", poll_for_worker},
                     {"await-exit", await_exit},
                     {"outlive-parent", outlive_parent},
                     {"enrol-twice", enrol_twice},
                     {"slack", slack},
                     {"handler", use_handler},
                     {"new-host", add_host},
                     {"report", report}};
    if (argc < 2 || pvm_mytid() < 0 || readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return 3;
    peer = pvm_parent();
    is_parent = peer < 0;
    setenv("PVM_EXPORT", "HOME", 1); /* as programs do, with no thought for a tracer */
    if (is_parent && pvm_spawn(program, argv + 1, PvmTaskHost, "n2", 1, &peer) != 1)
        return 4;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].play();
    return pvm_exit() < 0 ? 5 : 0;
}
