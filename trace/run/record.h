/* Any record of a stream, as readers see it. */
#pragma once

#include "common/base.h"
#include "trace/format/records.h"

/* No clock reads more, and the difference of two times cannot overflow. */
#define TIME_LIMIT_NS (INT64_C(1) << 60)

typedef union {
    RecordHead head;
    TimeRecord time;
    RegionRecord region;
    MessageRecord message;
    SpawnRecord spawn;
    BarrierRecord barrier;
    CountersRecord counters;
    LoadRecord load;
    ProcessRecord process;
    PostedRecord posted;
    AwaitRecord await;
    UnseenRecord unseen;
    CollectiveRecord collective;
    SiteRecord site;
    FoldRecord fold;
    AmountRecord amount;
    SampleRecord sample;
    ValueRecord value;
    CostsRecord costs;
    MeterRecord meter;
    BlockRecord block;
    FaultRecord fault;
    ResidentRecord resident;
    LineRecord line;
    TotalRecord total;
    VolumeRecord volume;
    AddressRecord address;
    SocketsRecord sockets;
    ProbesRecord probes;
    InterfacesRecord interfaces;
    BridgeRecord bridge;
    ProgressRecord progress;
    FileRecord file;
    ThreadRecord thread;
    AffinityRecord affinity;
    LaunchRecord launch;
    PlaceRecord place;
    PortRecord port;
} Record;

typedef struct {
    int64_t time_ns;      /* on the stream's own clock */
    const Record *record; /* at least as long as its type needs; valid until the next step */
} TimedRecord;
