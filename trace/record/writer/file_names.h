/* The files that the process has used, by small numbers. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t hash, system;
    char text[248];
} FileName;

/* Returns its number, or 0 for one of the kernel's own. `fd` is the file's, or -1. */
uint8_t file_names_add(const char *path, int fd);

const FileName *file_names_get(uint16_t file);
