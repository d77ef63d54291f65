/* A conjugate-gradient solver on PVM: one implicit step of nonlocal diffusion on a square plate,
 *     u + STEP * (u - the weighted mean of u within `radius`) = f,    u = 0 off the plate.
 *
 * It starts one task on each host and gives each a band of rows in proportion to its host's speed
 * (sp= in the host file). It ends by checking the true residual, and the error against the
 * solution that f was made from. */
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <pvm3.h>

enum { MAX_TASKS = 512, MAX_ITERATIONS = 1000 };
enum { TAG_PLAN = 1, TAG_HALO, TAG_PART, TAG_SUM };

static const double step = 10, tolerance = 1e-8;

/* The same in every task. */
typedef struct {
    int size, radius, task_count;
    int tids[MAX_TASKS];
    int first_row[MAX_TASKS + 1];
} Plan;

/* A vector is this task's band, with a margin of `radius` all round. */
typedef struct {
    Plan plan;
    int rank, rows;
    ptrdiff_t stride;
    double *weights;
} Solver;

static int checked(int result)
{
    if (result < 0) { /* libpvm has said why */
        pvm_exit();
        exit(EXIT_FAILURE);
    }
    return result;
}

static double *allocate(size_t count)
{
    double *values = calloc(count, sizeof *values);
    if (!values) {
        perror("cg");
        checked(-1);
    }
    return values;
}

static double *new_vector(const Solver *solver)
{
    return allocate((size_t)(solver->stride * (solver->rows + 2 * solver->plan.radius)));
}

static double *row_of(const Solver *solver, double *vector, int row)
{
    return vector + (row + solver->plan.radius) * solver->stride + solver->plan.radius;
}

static void exchange_halos(const Solver *solver, double *vector)
{
    const Plan *plan = &solver->plan;
    int radius = plan->radius, count = radius * (int)solver->stride;
    const struct {
        int rank, own_row, halo_row;
    } sides[] = {{solver->rank - 1, 0, -radius},
                 {solver->rank + 1, solver->rows - radius, solver->rows}};
    for (int i = 0; i < 2; i++) {
        if (sides[i].rank < 0 || sides[i].rank == plan->task_count)
            continue;
        pvm_initsend(PvmDataRaw);
        pvm_pkdouble(row_of(solver, vector, sides[i].own_row) - radius, count, 1);
        checked(pvm_send(plan->tids[sides[i].rank], TAG_HALO));
    }
    for (int i = 0; i < 2; i++) {
        if (sides[i].rank < 0 || sides[i].rank == plan->task_count)
            continue;
        checked(pvm_recv(plan->tids[sides[i].rank], TAG_HALO));
        pvm_upkdouble(row_of(solver, vector, sides[i].halo_row) - radius, count, 1);
    }
}

static void multiply(const Solver *solver, double *vector, double *product)
{
    int size = solver->plan.size, radius = solver->plan.radius;
    exchange_halos(solver, vector);
    for (int row = 0; row < solver->rows; row++) {
        double *out = row_of(solver, product, row);
        const double *weight = solver->weights, *own = row_of(solver, vector, row);
        for (int column = 0; column < size; column++)
            out[column] = (1 + step) * own[column];
        for (int down = -radius; down <= radius; down++)
            for (int across = -radius; across <= radius; across++, weight++)
                for (int column = 0; column < size; column++)
                    out[column] -= step * *weight * own[down * solver->stride + across + column];
    }
}

/* Summed in the order of the ranks, so that every run gives the same digits. */
static double sum_over_tasks(Solver *solver, double part)
{
    Plan *plan = &solver->plan;
    double sum = part;
    pvm_initsend(PvmDataRaw);
    if (solver->rank > 0) {
        pvm_pkdouble(&part, 1, 1);
        checked(pvm_send(plan->tids[0], TAG_PART));
        checked(pvm_recv(plan->tids[0], TAG_SUM));
        pvm_upkdouble(&sum, 1, 1);
        return sum;
    }
    for (int rank = 1; rank < plan->task_count; rank++) {
        checked(pvm_recv(plan->tids[rank], TAG_PART));
        pvm_upkdouble(&part, 1, 1);
        sum += part;
    }
    pvm_pkdouble(&sum, 1, 1);
    checked(pvm_mcast(plan->tids + 1, plan->task_count - 1, TAG_SUM));
    return sum;
}

static double dot(Solver *solver, double *a, double *b)
{
    double sum = 0;
    for (int row = 0; row < solver->rows; row++)
        for (int column = 0; column < solver->plan.size; column++)
            sum += row_of(solver, a, row)[column] * row_of(solver, b, row)[column];
    return sum_over_tasks(solver, sum);
}

/* y = keep * y + scale * x */
static void combine(const Solver *solver, double keep, double *y, double scale, double *x)
{
    for (int row = 0; row < solver->rows; row++) {
        double *out = row_of(solver, y, row);
        const double *in = row_of(solver, x, row);
        for (int column = 0; column < solver->plan.size; column++)
            out[column] = keep * out[column] + scale * in[column];
    }
}

static int solve(Solver *solver, double *f, double *u)
{
    double *residual = new_vector(solver), *direction = new_vector(solver),
           *product = new_vector(solver);
    combine(solver, 0, residual, 1, f);
    combine(solver, 0, direction, 1, f);
    double square = dot(solver, f, f), goal = square * tolerance * tolerance;
    int iterations = 0;
    for (; square > goal && iterations < MAX_ITERATIONS; iterations++) {
        multiply(solver, direction, product);
        double distance = square / dot(solver, direction, product), previous = square;
        combine(solver, 1, u, distance, direction);
        combine(solver, 1, residual, -distance, product);
        square = dot(solver, residual, residual);
        combine(solver, square / previous, direction, 1, residual);
    }
    free(residual);
    free(direction);
    free(product);
    return iterations;
}

static double *make_weights(int radius)
{
    int width = 2 * radius + 1;
    double *weights = allocate((size_t)width * (size_t)width), total = 0;
    for (int i = 0; i < width * width; i++) {
        int down = i / width - radius, across = i % width - radius;
        total += weights[i] = 1.0 / (1 + down * down + across * across);
    }
    for (int i = 0; i < width * width; i++)
        weights[i] /= total;
    return weights;
}

static bool solve_and_check(Solver *solver)
{
    const Plan *plan = &solver->plan;
    double *truth = new_vector(solver), *f = new_vector(solver), *u = new_vector(solver),
           *check = new_vector(solver);
    for (int row = 0; row < solver->rows; row++) {
        int y = plan->first_row[solver->rank] + row;
        for (int x = 0; x < plan->size; x++)
            row_of(solver, truth, row)[x] =
                1 + sin(0.05 * x) * cos(0.03 * y) + (x * 7 + y * 13) % 10 / 10.0;
    }
    multiply(solver, truth, f);
    int iterations = solve(solver, f, u);

    multiply(solver, u, check);
    combine(solver, 1, check, -1, f);
    combine(solver, 1, u, -1, truth);
    double residual = dot(solver, check, check), error = dot(solver, u, u);
    residual = sqrt(residual / dot(solver, f, f));
    error = sqrt(error / dot(solver, truth, truth));
    bool is_right = residual < 10 * tolerance && error < 1000 * tolerance;
    if (solver->rank == 0)
        printf("cg: %d unknowns, %d tasks, %d iterations; residual %.1e, error %.1e: %s\n",
               plan->size * plan->size, plan->task_count, iterations, residual, error,
               is_right ? "ok" : "WRONG");
    free(truth);
    free(f);
    free(u);
    free(check);
    return is_right;
}

/* The size at which a product takes one CPU of this kind that long. */
static int size_for_pace(int radius, int milliseconds)
{
    Solver trial = {.plan = {.size = 500, .radius = radius, .task_count = 1}, .rows = 8};
    trial.stride = trial.plan.size + 2 * radius;
    trial.weights = make_weights(radius);
    double *vector = new_vector(&trial), *product = new_vector(&trial), points = 0;
    clock_t began = clock(), spent = 0;
    for (; spent < CLOCKS_PER_SEC / 20; spent = clock() - began) {
        multiply(&trial, vector, product);
        points += trial.rows * trial.plan.size;
    }
    free(trial.weights);
    free(vector);
    free(product);
    return (int)sqrt(points / (double)spent * CLOCKS_PER_SEC * milliseconds / 1000);
}

static void read_options(int argc, char **argv, Plan *plan)
{
    static const struct option options[] = {{"size", required_argument, NULL, 's'},
                                            {"radius", required_argument, NULL, 'r'},
                                            {"pace", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    int letter, pace = 0;
    while ((letter = getopt_long(argc, argv, "", options, NULL)) > 0 && strchr("srp", letter)) {
        char *end;
        long value = strtol(optarg, &end, 10);
        if (*end || value < 1 || value > 20000)
            break;
        *(letter == 's' ? &plan->size : letter == 'r' ? &plan->radius : &pace) = (int)value;
    }
    if (letter == -1 && optind == argc) {
        if (pace)
            plan->size = size_for_pace(plan->radius, pace);
        return;
    }
    fprintf(letter == 'h' ? stdout : stderr,
            "Usage: cg [--size N | --pace MS] [--radius R]\n"
            "Solves on N x N points, each tied to those within R.\n"
            "--pace chooses N so that an iteration is MS milliseconds of work for one CPU.\n");
    exit(letter == 'h' ? EXIT_SUCCESS : 2);
}

static void share_rows(Plan *plan, const double *speed_before)
{
    /* A band is at least as tall as the halo that its neighbour needs. */
    int spare = plan->size - plan->task_count * plan->radius;
    if (spare < 0) {
        fprintf(stderr, "cg: %d tasks need a size of at least %d\n", plan->task_count,
                plan->size - spare);
        checked(-1);
    }
    for (int rank = 0; rank <= plan->task_count; rank++)
        plan->first_row[rank] = rank * plan->radius + (int)lround(spare * speed_before[rank] /
                                                                  speed_before[plan->task_count]);
}

static void start_tasks(Plan *plan)
{
    struct pvmhostinfo *hosts;
    int host_count, kinds, own = 0;
    plan->tids[0] = checked(pvm_mytid());
    checked(pvm_config(&host_count, &kinds, &hosts));
    while (own + 1 < host_count && hosts[own].hi_tid != pvm_tidtohost(plan->tids[0]))
        own++;
    plan->task_count = host_count < MAX_TASKS ? host_count : MAX_TASKS;
    double speed_before[MAX_TASKS + 1] = {0};
    for (int rank = 0; rank < plan->task_count; rank++)
        speed_before[rank + 1] = speed_before[rank] + hosts[(own + rank) % host_count].hi_speed;
    share_rows(plan, speed_before);

    char program[PATH_MAX] = "";
    checked((int)readlink("/proc/self/exe", program, sizeof program - 1));
    for (int rank = 1; rank < plan->task_count; rank++) {
        char *host = hosts[(own + rank) % host_count].hi_name;
        if (pvm_spawn(program, (char *[]){"--worker", NULL}, PvmTaskHost, host, 1,
                      &plan->tids[rank]) == 1)
            continue;
        fprintf(stderr, "cg: cannot start %s on %s\n", program, host);
        while (--rank > 0)
            pvm_kill(plan->tids[rank]);
        checked(-1);
    }
    pvm_initsend(PvmDataRaw);
    pvm_pkbyte((char *)plan, sizeof *plan, 1);
    checked(pvm_mcast(plan->tids + 1, plan->task_count - 1, TAG_PLAN));
}

int main(int argc, char **argv)
{
    Solver solver = {.plan = {.size = 720, .radius = 12}};
    Plan *plan = &solver.plan;
    if (argc == 2 && strcmp(argv[1], "--worker") == 0) {
        checked(pvm_recv(checked(pvm_parent()), TAG_PLAN));
        pvm_upkbyte((char *)plan, sizeof *plan, 1);
    } else {
        read_options(argc, argv, plan);
        start_tasks(plan);
    }
    for (int tid = pvm_mytid(); plan->tids[solver.rank] != tid;)
        solver.rank++;
    solver.rows = plan->first_row[solver.rank + 1] - plan->first_row[solver.rank];
    solver.stride = plan->size + 2 * plan->radius;
    solver.weights = make_weights(plan->radius);

    char group[32];
    snprintf(group, sizeof group, "cg-%x", (unsigned)plan->tids[0]);
    checked(pvm_joingroup(group));
    checked(pvm_barrier(group, plan->task_count));
    bool is_right = solve_and_check(&solver);
    pvm_lvgroup(group);
    pvm_exit();
    free(solver.weights);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
