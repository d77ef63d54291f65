/* MPI-IO's calls, each with the file that it works on. */
#include "trace/record/mpi/call.h"
#include "trace/record/writer/file_names.h"

enum { HANDLE_BITS = 8 };

/* A handle is a pointer in every library. One that loses its slot counts among the other files. */
static struct {
    Word handle;
    uint8_t file;
} open_files[1 << HANDLE_BITS];

static int handle_on(Call *call, uint8_t file)
{
    call->site = site_with(call->site.address, site_line(call->site), file ? file : FILE_OF_OTHERS);
    return handle_state(call);
}

static uint8_t file_of(Word handle)
{
    size_t slot = hash_slot(handle, HANDLE_BITS);
    return open_files[slot].handle == handle ? open_files[slot].file : 0;
}

static uint8_t file_named(Word path)
{
    KEEP_ERRNO;
    return path ? file_names_add((const char *)path, -1) : 0;
}

int handle_file(Call *call)
{
    return handle_on(call, file_of(call->words[1]));
}

int handle_file_open(Call *call)
{
    uint8_t file = file_named(call->words[2]);
    int result = handle_on(call, file);
    if (result == 0) {
        Word handle = *(const Word *)call->words[5];
        open_files[hash_slot(handle, HANDLE_BITS)].handle = handle;
        open_files[hash_slot(handle, HANDLE_BITS)].file = file;
    }
    return result;
}

int handle_file_close(Call *call)
{
    return handle_on(call, call->words[1] ? file_of(*(const Word *)call->words[1]) : 0);
}

int handle_file_delete(Call *call)
{
    return handle_on(call, file_named(call->words[1]));
}
