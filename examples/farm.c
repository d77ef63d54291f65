/* A master that hands out rows of the Mandelbrot set to whichever PVM worker is free.
 *
 *     farm [WORKERS [ROWS]]
 */
#include <pmon.h>
#include <pvm3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TAG_ROW = 1, TAG_RESULT, STOP = -1, MAX_WORKERS = 256, COLUMNS = 2000, MAX_TURNS = 4000 };

static int points_inside(int row, int rows)
{
    int inside = 0;
    for (int column = 0; column < COLUMNS; column++) {
        double a = -2 + 2.5 * column / COLUMNS, b = 1.25 * row / rows, x = 0, y = 0;
        int turns = 0;
        for (; turns < MAX_TURNS && x * x + y * y < 4; turns++) {
            double next_x = x * x - y * y + a;
            y = 2 * x * y + b;
            x = next_x;
        }
        inside += turns == MAX_TURNS;
    }
    return inside;
}

static void send_numbers(int tid, int tag, int first, int second)
{
    pvm_initsend(PvmDataDefault);
    pvm_pkint((int[]){first, second}, 2, 1);
    pvm_send(tid, tag);
}

static int work(int master)
{
    int order[2];
    while (pvm_recv(master, TAG_ROW) > 0 && pvm_upkint(order, 2, 1) == 0 && order[0] != STOP) {
        pmon_begin("row");
        int inside = points_inside(order[0], order[1]);
        pmon_end();
        send_numbers(master, TAG_RESULT, pvm_mytid(), inside);
    }
    return pvm_exit();
}

static int lead(int workers, int rows)
{
    char program[4096] = "";
    int tids[MAX_WORKERS], next = 0;
    long inside = 0;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 ||
        pvm_spawn(program, NULL, PvmTaskDefault, "", workers, tids) != workers) {
        fprintf(stderr, "farm: cannot start %d workers. Is PVM running?\n", workers);
        return 1;
    }
    for (int i = 0; i < workers; i++)
        send_numbers(tids[i], TAG_ROW, next < rows ? next++ : STOP, rows);
    for (int done = 0, result[2]; done < rows; done++) {
        if (pvm_recv(-1, TAG_RESULT) < 0 || pvm_upkint(result, 2, 1) < 0)
            return 1;
        inside += result[1];
        pmon_counter("rows done", done + 1);
        send_numbers(result[0], TAG_ROW, next < rows ? next++ : STOP, rows);
    }
    printf("the set's area is about %.4f\n", 2 * 2.5 * 1.25 * (double)inside / COLUMNS / rows);
    return pvm_exit();
}

int main(int argc, char **argv)
{
    long workers = argc > 1 ? strtol(argv[1], NULL, 10) : 4,
         rows = argc > 2 ? strtol(argv[2], NULL, 10) : 400;
    if (workers < 1 || workers > MAX_WORKERS || rows < 1 || rows > 1000000) {
        fprintf(stderr, "usage: farm [WORKERS [ROWS]], with 1 to %d workers\n", MAX_WORKERS);
        return 2;
    }
    int parent = pvm_parent();
    return parent > 0 ? work(parent) : lead((int)workers, (int)rows);
}
