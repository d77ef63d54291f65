#include "trace/record/regions.h"

void regions_close(Recorder *recorder, uintptr_t key)
{
    Memory *memory = recorder->memory;
    unsigned end = memory->open_count, at = end;
    while (at && memory->open[at - 1].key != key)
        at--;
    while (at && memory->open_count >= at)
        regions_pop(recorder);
    for (unsigned inner = at; at && inner < end; inner++) {
        struct OpenRegion region = memory->open[inner];
        if ((region.key == KEY_OF_NOTES) == (key == KEY_OF_NOTES))
            continue;
        regions_push(recorder, region.key, region.site, region.unrecorded);
        RecordHead resumed = RECORD_HEAD(RECORD_RESUMED, RecordHead, 0);
        RECORDER_WRITE(recorder, resumed, 0);
    }
}
