#include "trace/record/writer/descriptor.h"

#include "trace/record/writer/old_glibc.h"

#include <fcntl.h>
#include <unistd.h>

Descriptor descriptor_adopt(int fd)
{
    int moved = -1;
    for (int lowest = 768; fd >= 0 && moved < 0 && lowest > STDERR_FILENO; lowest /= 2)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
    if (fd >= 0)
        close(fd);
    struct stat status;
    if (moved < 0 || status_of(moved, &status) != 0)
        return (Descriptor){.fd = -1};
    return (Descriptor){moved, status.st_dev, status.st_ino};
}

bool descriptor_is_ours(const Descriptor *descriptor)
{
    struct stat status;
    return descriptor->fd >= 0 && status_of(descriptor->fd, &status) == 0 &&
           status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
}

void descriptor_close(Descriptor *descriptor)
{
    if (descriptor_is_ours(descriptor))
        close(descriptor->fd);
    descriptor->fd = -1;
}
