/* inside_job MODE: what the tests of `pmon instrument`, --sample and --memory run. */
#include <fcntl.h>
#include <pmon.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { ARRAY_BYTES = 96 << 20, PAGE = 4096, ROUNDS = 20, SPINS = 20000 };

static volatile long sink;
static jmp_buf way_out;
static pthread_barrier_t barrier;
static char global_table[4 << 20];
static volatile long counters[2] __attribute__((aligned(64))),
    padded[2][8] __attribute__((aligned(64)));

__attribute__((noinline)) static void tiny(long i)
{
    sink += i;
}

static long fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void jump(void)
{
    longjmp(way_out, 1);
}

static void land(void)
{
    if (!setjmp(way_out))
        jump();
}

static void begin_for_caller(void)
{
    pmon_begin("phase");
}

static void functions(long calls)
{
    land();
    begin_for_caller();
    for (long i = 0; i < calls; i++)
        tiny(i);
    pmon_end();
    printf("%ld\n", fibonacci(20));
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A sleep is never cut short by a sample. Each round spans several ticks, on any processor. */
static int spin(void)
{
    pmon_mark("start");
    for (int round = 0; round < 50; round++) {
        for (double end = seconds() + 0.02; seconds() < end;)
            for (long i = 0; i < 1000000; i++)
                sink += i; /* the hot line */
        if (nanosleep(&(struct timespec){0, 1000000}, NULL) != 0)
            return 1;
    }
    return 0;
}

/* Beside a hog, it yields before each tick comes, until its last loop. It prints its CPU time. */
static void dodge(void)
{
    pmon_mark("start");
    clock_t start = clock();
    for (int round = 0; round < 400; round++) {
        for (long i = 0; i < 200000; i++)
            sink += i;
        sched_yield();
    }
    for (long i = 0; i < 20000000; i++)
        sink += i;
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}

static const char *map(const char *path)
{
    char *data = mmap(NULL, ARRAY_BYTES, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    madvise(data, ARRAY_BYTES, MADV_RANDOM);
    return data;
}

static void walk(void)
{
    const char *arrays[] = {map("density"), map("pressure"), map("velocity")};
    pmon_begin("walk");
    sink += arrays[0][0] + arrays[2][0];
    for (long at = 0; at < ARRAY_BYTES; at += 4L * PAGE)
        sink += arrays[1][at];
    pmon_end();
}

static void touch(void)
{
    char *early = malloc(8 << 20);
    pmon_mark("start");
    char *late = calloc(16 << 20, 1);
    for (long at = 0; at < 16 << 20; at += PAGE)
        ((volatile char *)late)[at] = ((volatile char *)early)[at / 2] =
            ((volatile char *)global_table)[at / 4] = 1;
    pmon_mark("end");
    exit(0);
}

static void *count(void *counter)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < SPINS; i++)
            ++*(volatile long *)counter;
    }
    return NULL;
}

static void share(volatile long *first, volatile long *second)
{
    pthread_t threads[2];
    *first = *second = 0;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&threads[0], NULL, count, (void *)first);
    pthread_create(&threads[1], NULL, count, (void *)second);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    printf("%ld\n", __atomic_add_fetch(first, *second, __ATOMIC_RELAXED));
}

static void name_steps(int steps)
{
    for (int step = 0; step < steps; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        pmon_begin(name);
        pmon_end();
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "functions"))
        functions(100000);
    else if (!strcmp(mode, "names"))
        name_steps(3000);
    else if (!strcmp(mode, "dodge"))
        dodge();
    else if (!strcmp(mode, "walk"))
        walk();
    else if (!strcmp(mode, "touch"))
        touch();
    else if (!strcmp(mode, "false"))
        share(&counters[0], &counters[1]);
    else if (!strcmp(mode, "padded"))
        share(padded[0], padded[1]);
    else if (!strcmp(mode, "true"))
        share(counters, counters);
    else
        return spin();
    return 0;
}
