#include "trace/convert/otf2_common.h"

#include <string.h>

const char *const otf2_attribute_names[ATTRIBUTE_COUNT] = {"pmon::calls", "pmon::bytes",
                                                           "pmon::of_collective"};

static char first_error[512];

G_GNUC_PRINTF(6, 0)
static OTF2_ErrorCode keep_error(void *data, const char *file, uint64_t line, const char *function,
                                 OTF2_ErrorCode code, const char *format, va_list arguments)
{
    if (!*first_error && code > OTF2_SUCCESS) {
        g_autofree char *detail = format ? g_strdup_vprintf(format, arguments) : g_strdup("");
        g_snprintf(first_error, sizeof first_error, "%s: %s", OTF2_Error_GetDescription(code),
                   detail);
    }
    return code;
}

void otf2_catch_errors(void)
{
    *first_error = '\0';
    OTF2_Error_RegisterCallback(keep_error, NULL);
}

const char *otf2_first_error(void)
{
    return *first_error ? first_error : NULL;
}

OTF2_CollectiveOp otf2_operation_named(const char *call)
{
    /* A name comes before any that it holds. */
    static const struct {
        const char *part;
        OTF2_CollectiveOp operation;
    } operations[] = {{"barrier", OTF2_COLLECTIVE_OP_BARRIER},
                      {"bcast", OTF2_COLLECTIVE_OP_BCAST},
                      {"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
                      {"allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
                      {"gatherv", OTF2_COLLECTIVE_OP_GATHERV},
                      {"gather", OTF2_COLLECTIVE_OP_GATHER},
                      {"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
                      {"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
                      {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
                      {"scatter", OTF2_COLLECTIVE_OP_SCATTER},
                      {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
                      {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
                      {"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
                      {"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
                      {"reduce", OTF2_COLLECTIVE_OP_REDUCE},
                      {"exscan", OTF2_COLLECTIVE_OP_EXSCAN},
                      {"scan", OTF2_COLLECTIVE_OP_SCAN},
                      {"finalize", OTF2_COLLECTIVE_OP_DESTROY_HANDLE}};
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (strcasestr(call, operations[i].part))
            return operations[i].operation;
    return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
}

Waiting otf2_waiting_in(OTF2_CollectiveOp operation)
{
    if (operation == OTF2_COLLECTIVE_OP_BCAST || operation == OTF2_COLLECTIVE_OP_SCATTER)
        return WAITS_FOR_ROOT;
    return operation == OTF2_COLLECTIVE_OP_REDUCE || operation == OTF2_COLLECTIVE_OP_GATHER
               ? ROOT_WAITS_FOR_ALL
               : MAY_WAIT_FOR_ALL;
}
