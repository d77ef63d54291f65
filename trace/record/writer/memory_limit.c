#include "trace/record/writer/memory_limit.h"

#include "trace/record/writer/kernel_text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `group` is cut short as it climbs to the root. */
static uint64_t least_above(const char *mount, char *group, const char *file, uint64_t least)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char path[PATH_MAX], text[32];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
        kernel_text(path, text, sizeof text);
        uint64_t bytes = strtoull(text, NULL, 10); /* 0 for "max" */
        least = bytes && bytes < least ? bytes : least;
    }
    return least;
}

uint64_t memory_limit_bytes(void)
{
    uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    char groups[2048], *rest;
    kernel_text("/proc/self/cgroup", groups, sizeof groups);
    for (char *line = strtok_r(groups, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *of_version_1 = strstr(line, ":memory:");
        if (of_version_1)
            least = least_above("/sys/fs/cgroup/memory", of_version_1 + strlen(":memory:"),
                                "memory.limit_in_bytes", least);
        else if (strncmp(line, "0::", 3) == 0)
            least = least_above("/sys/fs/cgroup", line + 3, "memory.max", least);
    }
    return least;
}
