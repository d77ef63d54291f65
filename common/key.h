/* The cluster key file. It holds several keys while they are being rotated. */
#pragma once

#include "common/base.h"

enum { KEY_BYTES = 32, KEYRING_MAX = 4 };

typedef struct {
    int count;
    uint8_t keys[KEYRING_MAX][KEY_BYTES];
} Keyring;

/* Refuses a file that anyone but its owner can read or write. */
MUST_CHECK bool keyring_read(const char *path, Keyring *keyring, GError **error);

/* Writes a new file with one fresh key, never over an existing one. */
MUST_CHECK bool keyring_create(const char *path, GError **error);

/* Puts a fresh key ahead of those in the file. */
MUST_CHECK bool keyring_add(const char *path, GError **error);

/* Drops all keys but the first. */
MUST_CHECK bool keyring_retire(const char *path, GError **error);
