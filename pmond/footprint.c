#include "pmond/footprint.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only whole pages of segments that are never written. */
static int drop_module(struct dl_phdr_info *module, size_t size, void *data)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr,
                  from = (start + page - 1) / page * page,
                  to = (start + segment->p_filesz) / page * page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && from < to)
            madvise((void *)from, to - from, MADV_DONTNEED);
    }
    return 0;
}

void footprint_drop_code(void)
{
    dl_iterate_phdr(drop_module, NULL);
}
