/* pvm_random SEED: four PVM tasks exchange a seeded list of messages in every way there is. Prints
 * each one's messages and bytes, sent and received. */
#include "tests/support/random_traffic.h"

#include <pvm3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { TASKS = 4, UNIQUE_TAGS = 100 };

static int data[RANDOM_MAX_INTS];

static void send_one(RandomMessage message, int tid)
{
    static const int encodings[] = {PvmDataDefault, PvmDataRaw};
    if (message.send_style % 3 == 0) {
        pvm_psend(tid, message.tag, data, message.ints, PVM_INT);
        return;
    }
    pvm_initsend(encodings[message.send_style % 2]);
    for (int i = 0; i < message.ints; i++)
        pvm_pkint(&data[i], 1, 1);
    if (message.send_style % 3 == 1)
        pvm_send(tid, message.tag);
    else
        pvm_mcast(&tid, 1, message.tag);
}

static void receive_one(RandomMessage message, int tid)
{
    int tag = message.receive_style % 7 == 1 ? -1 : message.tag, found[3];
    tid = message.tag >= UNIQUE_TAGS ? -1 : tid;
    tag = tid < 0 ? message.tag : tag;
    switch (message.receive_style % 5) {
    case 0:
        pvm_precv(tid, tag, data, RANDOM_MAX_INTS, PVM_INT, &found[0], &found[1], &found[2]);
        return;
    case 1:
        while (pvm_nrecv(tid, tag) == 0)
            usleep(50);
        break;
    case 2:
        while (pvm_trecv(tid, tag, &(struct timeval){0, 2000}) == 0)
            continue;
        break;
    case 3:
        while (pvm_probe(tid, tag) == 0)
            usleep(50);
        __attribute__((fallthrough));
    default:
        pvm_recv(tid, tag);
    }
    pvm_upkint(data, message.ints, 1);
}

int main(int argc, char **argv)
{
    uint64_t state = argc > 1 ? strtoull(argv[1], NULL, 10) : 0, seed = state;
    int tids[TASKS + 1] = {pvm_mytid()}, self = 0;
    pvm_setopt(PvmRoute, seed % 2 ? PvmRouteDirect : PvmAllowDirect);
    if (pvm_parent() < 0) {
        if (pvm_spawn("pvm_random", argv + 1, PvmTaskDefault, "", TASKS - 1, tids + 1) != TASKS - 1)
            return 1;
        tids[TASKS] = pvm_newcontext();
        pvm_initsend(PvmDataRaw);
        pvm_pkint(tids, TASKS + 1, 1);
        pvm_mcast(tids + 1, TASKS - 1, 99);
    } else {
        pvm_recv(-1, 99);
        pvm_upkint(tids, TASKS + 1, 1);
    }
    while (tids[self] != pvm_mytid())
        self++;
    RandomTotals totals[TASKS] = {0};
    for (int task = 1; task < TASKS; task++) {
        random_count(&totals[0], (RandomMessage){.to = task, .ints = TASKS + 1}, 0);
        random_count(&totals[task], (RandomMessage){.to = task, .ints = TASKS + 1}, task);
    }
    const int contexts[] = {pvm_getcontext(), tids[TASKS]};
    for (int i = 0; i < RANDOM_MESSAGES; i++) {
        RandomMessage message = random_message(&state, TASKS);
        message.tag = message.receive_style % 7 == 0 ? UNIQUE_TAGS + i : message.tag;
        pvm_setcontext(contexts[message.channel % 2]);
        if (message.from == self)
            send_one(message, tids[message.to]);
        if (message.to == self)
            receive_one(message, tids[message.from]);
        for (int task = 0; task < TASKS; task++)
            random_count(&totals[task], message, task);
    }
    /* A task that left now could lose what is still on a direct route. */
    pvm_setcontext(contexts[0]);
    pvm_joingroup("random");
    pvm_barrier("random", TASKS);
    for (int task = 0; task < TASKS && self == 0; task++)
        printf("%ld %ld %ld %ld\n", totals[task].sent, totals[task].sent_bytes,
               totals[task].received, totals[task].received_bytes);
    return pvm_exit();
}
