/* What the records of an SDDF file mean. docs/converting.md describes a mapping file. */
#pragma once

#include "common/base.h"
#include "trace/format/records.h"

typedef enum {
    ROLE_ENTER,
    ROLE_LEAVE,
    ROLE_STATE,
    ROLE_SEND,
    ROLE_MULTICAST,
    ROLE_RECEIVE,
    ROLE_JOIN,
    ROLE_PART,
    ROLE_BARRIER,
    ROLE_MARK,
    ROLE_COUNTER,
    ROLE_BEGIN,
    ROLE_END,
    /* These are of no task. */
    ROLE_LOAD,
    ROLE_HOST,
    ROLE_EPOCH,
    ROLE_LAST,
    SDDF_ROLES
} SddfRole;

typedef enum {
    KEY_SECONDS,
    KEY_MICROSECONDS,
    KEY_NANOSECONDS,
    KEY_TASK,
    KEY_NAME,
    KEY_SOURCE,
    KEY_HOST,
    KEY_RANK,
    KEY_PARENT,
    KEY_ID,
    KEY_PEER,
    KEY_TAG,
    KEY_CONTEXT,
    KEY_BYTES,
    KEY_PVM_TYPE,
    KEY_INTERNAL,
    KEY_OTHER_SECONDS,
    KEY_OTHER_NANOSECONDS,
    KEY_CALLS,
    KEY_SEQUENCE,
    KEY_ROOT,
    KEY_WAITING,
    KEY_MEMBERS,
    KEY_VALUE,
    SDDF_KEYS
} SddfKey;

extern const char *const sddf_key_names[SDDF_KEYS];

typedef struct {
    GRegex *pattern;
    SddfRole role;
    bool is_optional;        /* it passes over a record that lacks its fields */
    char *values[SDDF_KEYS]; /* each names a field, or is a constant; or NULL */
    int line;
} SddfRule;

typedef struct {
    char *path, *title;
    char *detect;  /* text near the beginning of the files that it is for; or NULL */
    char *skipped; /* a program whose tasks are left out; or NULL */
    Runtime runtime;
    bool is_pmons;
    int64_t host_mask;          /* the bits of a task's id that are its host's; or 0 */
    int64_t system_contexts[2]; /* from and to */
    GArray *rules;
} SddfMap;

SddfMap *sddf_map_read(const char *path, GError **error);
void sddf_map_free(SddfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SddfMap, sddf_map_free)
