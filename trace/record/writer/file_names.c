#include "trace/record/writer/file_names.h"

#include "trace/format/records.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/statfs.h>

/* Later ones share a pattern, since a job may write a million. */
enum { MOST_EXACT = 64 };

static FileName names[MOST_FILES] = {
    [FILE_OF_CODE] = {.text = "Python's modules"}, [FILE_OF_OTHERS] = {.text = "other files"}};
static atomic_int count = FIRST_NAMED_FILE;

const FileName *file_names_get(uint16_t file)
{
    return &names[file];
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_code(const char *path)
{
    const char *end = strrchr(path, '.');
    return strstr(path, "/lib/python") || strstr(path, "/lib64/python") ||
           (end && (strcmp(end, ".py") == 0 || strcmp(end, ".pyc") == 0));
}

static uint8_t find(const char *text, uint32_t hash)
{
    for (int i = FIRST_NAMED_FILE, end = count; i < end && i < MOST_FILES; i++)
        if (names[i].hash == hash && strcmp(names[i].text, text) == 0)
            return (uint8_t)i;
    return 0;
}

/* A file that is not there yet lies where its directory does. */
static uint32_t system_of(const char *path, int fd)
{
    char directory[sizeof names->text] = ".";
    const char *slash = strrchr(path, '/');
    if (slash && (size_t)(slash - path) + 1 < sizeof directory)
        ((char *)memcpy(directory, path, (size_t)(slash - path) + 1))[slash - path + 1] = '\0';
    struct statfs system;
    return (fd >= 0 ? fstatfs(fd, &system) : statfs(directory, &system)) == 0
               ? (uint32_t)system.f_type
               : 0;
}

/* Two threads may both add a name. Readers go by the text, so that does no harm. */
uint8_t file_names_add(const char *path, int fd)
{
    if (!*path || begins_with(path, "/proc/") || begins_with(path, "/sys/") ||
        (begins_with(path, "/dev/") && !begins_with(path, "/dev/shm/")))
        return 0;
    if (is_code(path))
        return FILE_OF_CODE;
    char pattern[sizeof names->text];
    size_t length = strlen(path);
    const char *text = length < sizeof pattern ? path : path + length + 1 - sizeof pattern;
    uint32_t hash = record_hash(text, strlen(text));
    uint8_t known = find(text, hash);
    if (!known && count >= MOST_EXACT) {
        file_pattern(text, pattern);
        text = pattern;
        known = find(text, hash = record_hash(text, strlen(text)));
    }
    int fresh = known || count >= MOST_FILES ? MOST_FILES : count++;
    if (fresh >= MOST_FILES)
        return known ? known : FILE_OF_OTHERS;
    names[fresh].system = system_of(path, fd);
    memcpy(names[fresh].text, text, strlen(text));
    names[fresh].hash = hash;
    return (uint8_t)fresh;
}
