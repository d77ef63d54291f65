/* Heat flow on a square plate, by Jacobi's method on strips, with MPI.
 *
 *     mpirun -n 4 stencil [SIZE [STEPS]]
 */
#include <math.h>
#include <mpi.h>
#include <pmon.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHECK_EVERY = 20 };

typedef struct {
    int rows, width; /* with a border all round */
    int above, below;
    double *now, *next;
} Strip;

static double *row(const Strip *strip, double *grid, int index)
{
    return grid + (size_t)index * (size_t)strip->width;
}

/* Returns the greatest change. */
static double relax(const Strip *strip, int first, int last)
{
    double change = 0;
    for (int i = first; i <= last; i++) {
        const double *up = row(strip, strip->now, i - 1), *own = row(strip, strip->now, i),
                     *down = row(strip, strip->now, i + 1);
        double *result = row(strip, strip->next, i);
        for (int j = 1; j < strip->width - 1; j++) {
            result[j] = (up[j] + down[j] + own[j - 1] + own[j + 1]) / 4;
            change = fabs(result[j] - own[j]) > change ? fabs(result[j] - own[j]) : change;
        }
    }
    return change;
}

/* The inner rows are done while the borders travel. */
static double step(Strip *strip)
{
    MPI_Request requests[4];
    int last = strip->rows - 2, width = strip->width;
    MPI_Irecv(row(strip, strip->now, 0), width, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Irecv(row(strip, strip->now, last + 1), width, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Isend(row(strip, strip->now, 1), width, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD,
              &requests[2]);
    MPI_Isend(row(strip, strip->now, last), width, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD,
              &requests[3]);
    pmon_begin("inner rows");
    double change = relax(strip, 2, last - 1);
    pmon_end();
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
    change = fmax(change, fmax(relax(strip, 1, 1), relax(strip, last, last)));
    double *swapped = strip->now;
    strip->now = strip->next;
    strip->next = swapped;
    return change;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long size = argc > 1 ? strtol(argv[1], NULL, 10) : 1200,
         steps = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    if (size < ranks || size > 30000 || steps < 1) {
        if (rank == 0)
            fprintf(
                stderr,
                "usage: stencil [SIZE [STEPS]], with a size from the number of ranks to 30000\n");
        MPI_Finalize();
        return 2;
    }
    Strip strip = {.rows = (int)(size * (rank + 1) / ranks - size * rank / ranks) + 2,
                   .width = (int)size + 2,
                   .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                   .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
    size_t cells = (size_t)strip.rows * (size_t)strip.width;
    double *both = malloc(2 * cells * sizeof *both), change = 0;
    if (!both)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    for (size_t i = 0; i < 2 * cells; i++) /* the left edge is hot */
        both[i] = i % (size_t)strip.width == 0 ? 100 : 20;
    strip.now = both;
    strip.next = both + cells;

    double began = MPI_Wtime();
    for (long done = 1; done <= steps; done++) {
        change = step(&strip);
        if (done % CHECK_EVERY == 0 || done == steps) {
            MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
            pmon_counter("change", change);
        }
    }
    if (rank == 0) {
        printf("after %ld steps the greatest change is %.12f\n", steps, change);
        fprintf(stderr, "solved in %.4f s\n", MPI_Wtime() - began);
    }
    free(both);
    return MPI_Finalize();
}
