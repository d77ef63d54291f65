/* The one list of what is measured. It drives samples, RRD files, JSON and /metrics. */
#pragma once

#include "common/units.h"

typedef enum {
    /* A host has one of each of these, */
    SUBJECT_CPU,
    SUBJECT_LOAD,
    SUBJECT_MEMORY,
    SUBJECT_PAGING,
    SUBJECT_DISK,
    SUBJECT_NETWORK,
    SUBJECT_TCP,
    SUBJECT_PRESSURE,
    SUBJECT_CGROUP,
    /* and any number of these named parts. */
    SUBJECT_CORE,
    SUBJECT_DEVICE,
    SUBJECT_INTERFACE,
    SUBJECT_RDMA,
    SUBJECT_LINK,
    SUBJECT_RDMA_HEALTH,
    SUBJECT_COUNT,
    SUBJECT_FIRST_PART = SUBJECT_CORE,
} SubjectId;

enum { CPU_BUSY, CPU_IOWAIT, CPU_STEAL, CPU_USER, CPU_SYSTEM, CPU_IDLE, CPU_ONLINE };
enum { LOADAVG_1, LOADAVG_5, LOADAVG_15, LOADAVG_RUNNING, LOADAVG_BLOCKED };
enum { MEMORY_TOTAL, MEMORY_AVAILABLE, MEMORY_USED, MEMORY_SWAP_TOTAL, MEMORY_SWAP_FREE };
enum { PAGING_MAJOR_FAULTS, PAGING_SWAP_IN, PAGING_SWAP_OUT };
enum { DISK_READ_BYTES, DISK_WRITE_BYTES, DISK_READS, DISK_WRITES, DISK_BUSY };
enum {
    NET_RX_BYTES,
    NET_TX_BYTES,
    NET_RX_PACKETS,
    NET_TX_PACKETS,
    NET_RX_DROPS,
    NET_TX_DROPS,
    NET_RX_ERRORS,
    NET_TX_ERRORS,
    NET_SPEED
};
enum { TCP_SEGMENTS, TCP_RETRANSMITS };
enum { PRESSURE_CPU, PRESSURE_MEMORY, PRESSURE_MEMORY_FULL, PRESSURE_IO, PRESSURE_IO_FULL };
enum {
    CGROUP_CPU,
    CGROUP_THROTTLED,
    CGROUP_THROTTLES,
    CGROUP_CPU_LIMIT,
    CGROUP_MEMORY,
    CGROUP_MEMORY_LIMIT
};
enum { RDMA_RX_BYTES, RDMA_TX_BYTES, RDMA_RX_PACKETS, RDMA_TX_PACKETS, RDMA_SPEED };
enum { RDMA_TX_WAIT, RDMA_ERRORS, RDMA_FLAPS, RDMA_RESENDS, RDMA_CONGESTION, RDMA_HEALTH_FIELDS };
enum { LINK_DELAY, LINK_LOSS };
enum { FIELDS_MAX = 9 };

typedef enum { UNIT_NONE, UNIT_SECONDS, UNIT_BYTES, UNIT_BIT_RATE, UNIT_PERCENTAGE } FieldUnit;

typedef struct {
    const char *name; /* also its data source in the RRD file */
    bool is_counter;
    FieldUnit unit;
    const char *help;
} Field;

typedef struct {
    const char *name;
    const char *list_name; /* a part's array in JSON */
    const Field *fields;
    int field_count;
    /* The first so many fields have history. RRD files in use have just these, so a new field
     * that needs history goes into a new subject. */
    int kept_count;
} Subject;

extern const Subject subjects[SUBJECT_COUNT];

/* Each returns -1 for an unknown name. */
int subject_find(const char *name);
int field_find(const Subject *subject, const char *name);

/* A field's name with its unit: as sampled ("rx_bytes") and as a rate ("rx_bytes_per_s"). */
ShortText field_key(const Field *field);
ShortText field_rate_key(const Field *field);

/* A rate in words: "45%", "1.2 MiB/s". */
ShortText field_format_rate(const Field *field, double rate);
