#include "loadmon/thread_stat.h"

#include "loadmon/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { TEXT_BYTES = 1024 };

static bool read_text(const char *proc, int pid, int thread, const char *name,
                      char text[TEXT_BYTES])
{
    g_snprintf(text, TEXT_BYTES, "%s/%d/task/%d/%s", proc, pid, thread, name);
    AUTO_FD int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);
    text[MAX(size, 0)] = '\0';
    return size > 0;
}

bool thread_stat_read_times(const char *proc, int pid, int thread, ThreadStat *stat)
{
    char text[TEXT_BYTES], *rest;
    int64_t cpu_ns = read_text(proc, pid, thread, "schedstat", text) ? strtoll(text, &rest, 10) : 0;
    if (cpu_ns > 0) {
        stat->cpu_ns = cpu_ns;
        stat->run_delay_ns = strtoll(rest, NULL, 10);
    }
    return cpu_ns > 0;
}

ThreadStat thread_stat_read(int pid, int thread)
{
    char text[TEXT_BYTES];
    ProcessStat stat;
    if (!read_text("/proc", pid, thread, "stat", text) || !procfs_parse_process(text, &stat))
        return (ThreadStat){.run_delay_ns = -1};
    ThreadStat thread_stat = {stat.state, stat.cpu_ns, -1, stat.major_faults};
    thread_stat_read_times("/proc", pid, thread, &thread_stat);
    return thread_stat;
}
