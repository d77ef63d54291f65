/* Writes scorep/traces.otf2, with the kinds of location that Score-P has. Two ranks work for 0.25 s
 * and 1 s, and meet in a barrier. Beside them are a power meter, and a GPU that runs two kernels.
 */
#include <otf2/otf2.h>

enum { RANK_0, METER, STREAM, RANK_1, LOCATIONS };
enum { WORK, BARRIER, KERNEL };
enum { MACHINE, NODE, SOCKET, DEVICE };
enum { PROCESS_0, PROCESS_1, CONTEXT };

static OTF2_GlobalDefWriter *definitions;

static OTF2_StringRef text(const char *words)
{
    static OTF2_StringRef count;
    OTF2_GlobalDefWriter_WriteString(definitions, count, words);
    return count++;
}

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                            bool is_final)
{
    return OTF2_FLUSH;
}

static void visit(OTF2_EvtWriter *events, OTF2_RegionRef region, uint64_t from_ms, uint64_t to_ms)
{
    OTF2_EvtWriter_Enter(events, NULL, from_ms, region);
    OTF2_EvtWriter_Leave(events, NULL, to_ms, region);
}

static void write_events(OTF2_EvtWriter *events, int location)
{
    if (location == METER) {
        for (uint64_t ms = 0; ms <= 1000; ms += 500)
            OTF2_EvtWriter_Metric(events, NULL, ms, 0, 1, &(OTF2_Type){OTF2_TYPE_DOUBLE},
                                  &(OTF2_MetricValue){.floating_point = 50});
    } else if (location == STREAM) {
        visit(events, KERNEL, 10, 11);
        visit(events, KERNEL, 900, 901);
    } else {
        visit(events, WORK, 0, location == RANK_0 ? 250 : 1000);
        visit(events, BARRIER, location == RANK_0 ? 250 : 1000, 1001);
    }
}

static void define_places(void)
{
    const char *nodes[][2] = {
        {"Linux", "machine"}, {"n1", "node"}, {"0", "socket"}, {"0", "ROCm Device"}};
    for (uint32_t i = MACHINE; i <= DEVICE; i++)
        OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions, i, text(nodes[i][0]),
                                                 text(nodes[i][1]),
                                                 i == MACHINE ? OTF2_UNDEFINED_SYSTEM_TREE_NODE
                                                 : i == NODE  ? MACHINE
                                                              : NODE);
    OTF2_GlobalDefWriter_WriteLocationGroup(definitions, PROCESS_0, text("MPI Rank 0"),
                                            OTF2_LOCATION_GROUP_TYPE_PROCESS, NODE,
                                            OTF2_UNDEFINED_LOCATION_GROUP);
    OTF2_GlobalDefWriter_WriteLocationGroup(definitions, PROCESS_1, text("MPI Rank 1"),
                                            OTF2_LOCATION_GROUP_TYPE_PROCESS, SOCKET,
                                            OTF2_UNDEFINED_LOCATION_GROUP);
    OTF2_GlobalDefWriter_WriteLocationGroup(definitions, CONTEXT, text("HIP Context 0"),
                                            OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, DEVICE,
                                            PROCESS_1);
    OTF2_GlobalDefWriter_WriteLocation(definitions, RANK_0, text("Master thread"),
                                       OTF2_LOCATION_TYPE_CPU_THREAD, 4, PROCESS_0);
    OTF2_GlobalDefWriter_WriteLocation(definitions, METER, text("meter"), OTF2_LOCATION_TYPE_METRIC,
                                       3, PROCESS_0);
    OTF2_GlobalDefWriter_WriteLocation(definitions, STREAM, text("HIP[0:1]"),
                                       OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, 4, CONTEXT);
    OTF2_GlobalDefWriter_WriteLocation(definitions, RANK_1, text("Master thread"),
                                       OTF2_LOCATION_TYPE_CPU_THREAD, 4, PROCESS_1);
}

static void define_names(void)
{
    const char *regions[] = {"work", "MPI_Barrier", "kernel"};
    OTF2_StringRef none = text("");
    for (uint32_t i = WORK; i <= KERNEL; i++)
        OTF2_GlobalDefWriter_WriteRegion(definitions, i, text(regions[i]), none, none,
                                         OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER, 0, none, 0,
                                         0);
    OTF2_GlobalDefWriter_WriteMetricMember(definitions, 0, text("power"), none,
                                           OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_POINT,
                                           OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, text("W"));
    OTF2_GlobalDefWriter_WriteMetricClass(definitions, 0, 1, &(OTF2_MetricMemberRef){0},
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_ABSTRACT);
    OTF2_GlobalDefWriter_WriteGroup(definitions, 0, none, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, 0, 2, (uint64_t[]){RANK_0, RANK_1});
}

int main(void)
{
    OTF2_Archive *archive = OTF2_Archive_Open("scorep", "traces", OTF2_FILEMODE_WRITE, 1 << 20,
                                              1 << 20, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    const OTF2_FlushCallbacks flushing = {flush, NULL};
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    for (int location = 0; location < LOCATIONS; location++) {
        OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(archive, (OTF2_LocationRef)location);
        write_events(events, location);
        OTF2_Archive_CloseEvtWriter(archive, events);
    }
    OTF2_Archive_CloseEvtFiles(archive);
    definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(definitions, 1000, 0, 1001, OTF2_UNDEFINED_TIMESTAMP);
    define_places();
    define_names();
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
