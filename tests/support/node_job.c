/* Threads, files and sleep, for the tests of what happens inside a node. Work is a fixed CPU time.
 *
 *   node_job openmp|serial|tasks|pthreads|sleep|mpiio|small|tiny|stdio|sync|nap [ROUNDS] */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifndef WITHOUT_MPI
#include <mpi.h>
#endif

static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *work(void *unused)
{
    for (double end_s = cpu_s() + 0.02; cpu_s() < end_s;) /* the busy line */
        continue;
    return NULL;
}

static void work_in_threads(const char *how)
{
    pthread_t threads[2];
    if (strcmp(how, "openmp") == 0) {
#pragma omp parallel for
        for (int i = 0; i < 2; i++)
            work(NULL);
    } else if (strcmp(how, "serial") == 0) {
#pragma omp parallel
#pragma omp master
        work(NULL);
    } else if (strcmp(how, "tasks") == 0) {
#pragma omp parallel
#pragma omp single
        for (int i = 0; i < 2; i++) {
#pragma omp task
            work(NULL);
        }
    } else if (strcmp(how, "pthreads") == 0) {
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
}

static void write_file(const char *name, int writes, size_t size, int syncs)
{
    static char bytes[4 << 20];
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < writes; i++)
        if (write(fd, bytes, size) < 0) /* the writing line */
            abort();
    if (syncs)
        fsync(fd);
    close(fd);
}

static void use_files(const char *how, int rank)
{
    char name[64];
    snprintf(name, sizeof name, "out.%d", rank);
    if (strcmp(how, "tiny") == 0)
        write_file(name, 30000, 8, 0);
    if (strcmp(how, "sync") == 0 && !rank)
        write_file(name, 4, 4 << 20, 1);
    if (strcmp(how, "nap") == 0) {
        static char bytes[256 << 10];
        static int fd;
        fd = fd ? fd : open(name, O_WRONLY | O_CREAT, 0600);
        usleep(1000);
        if (pwrite(fd, bytes, sizeof bytes, 0) < 0 || fsync(fd) != 0)
            abort();
    }
    for (int i = 0; strcmp(how, "small") == 0 && i < 500; i++) {
        snprintf(name, sizeof name, "part.%d.%d", rank, i);
        write_file(name, 1, 100, 0);
        unlink(name);
    }
    FILE *stream = strcmp(how, "stdio") == 0 ? fopen(name, "w") : NULL;
    for (int i = 0; stream && i < 10000; i++) {
        fprintf(stream, "%05d", i);
        fwrite(name, 1, 5, stream);
    }
    if (stream)
        fclose(stream);
#ifndef WITHOUT_MPI
    static char block[16 << 20];
    MPI_File file;
    if (strcmp(how, "mpiio") != 0)
        return;
    MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof block, block, sizeof block, MPI_BYTE,
                          MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_close(&file);
#endif
}

int main(int argc, char **argv)
{
    int rank = 0;
#ifndef WITHOUT_MPI
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    for (long round = argc > 2 ? strtol(argv[2], NULL, 10) : 30; round > 0; round--) {
        work_in_threads(argv[1]);
        use_files(argv[1], rank);
        if (strcmp(argv[1], "sleep") == 0)
            usleep(100000);
#ifndef WITHOUT_MPI
        MPI_Barrier(MPI_COMM_WORLD);
#endif
    }
#ifndef WITHOUT_MPI
    MPI_Finalize();
#endif
    return 0;
}
