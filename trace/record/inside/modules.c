#include "trace/record/inside/modules.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* glibc's _dl_find_object, from 2.35. Before, the modules are listed whenever one is missed. */
static int (*find_object)(void *address, void *result);

/* Never freed, since a handler on any thread may be reading it. */
typedef struct Code {
    uintptr_t start, end;
    struct link_map module;
    const struct Code *older;
} Code;

static _Atomic(const Code *) newest;
static atomic_bool was_missed = true;

static const Code *code_at(uintptr_t address)
{
    const Code *code = newest;
    while (code && (address < code->start || address >= code->end))
        code = code->older;
    return code;
}

/* The loader's lock is held, so there is one writer. */
static int add_module(struct dl_phdr_info *module, size_t size, void *data)
{
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t start = module->dlpi_addr + part->p_vaddr;
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X))
            continue;
        const Code *known = code_at(start);
        if (known && known->start == start && strcmp(known->module.l_name, module->dlpi_name) == 0)
            continue;
        Code *code = malloc(sizeof *code + strlen(module->dlpi_name) + 1);
        if (!code)
            return 1;
        *code = (Code){start,
                       start + part->p_memsz,
                       {.l_addr = module->dlpi_addr, .l_name = (char *)(code + 1)},
                       newest};
        memcpy(code + 1, module->dlpi_name, strlen(module->dlpi_name) + 1);
        newest = code;
    }
    return 0;
}

void modules_update(void)
{
    static bool has_looked;
    if (!has_looked) {
        has_looked = true;
        *(void **)&find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
        dlerror();
    }
    if (!find_object && atomic_exchange(&was_missed, false))
        dl_iterate_phdr(add_module, NULL);
}

const struct link_map *modules_find(const void *address)
{
    if (find_object) {
        struct {
            uint64_t flags;
            void *start, *end;
            const struct link_map *module;
            uint64_t rest[28];
        } found = {0};
        find_object((void *)address, &found);
        return found.module;
    }
    const Code *code = code_at((uintptr_t)address);
    if (!code)
        was_missed = true;
    return code ? &code->module : NULL;
}

bool modules_is_runtime(const struct link_map *module)
{
    static const char *const starts[] = {
        "libc.",      "libc-",  "libm.",   "libm-",   "libmvec",   "libpthread", "ld-",
        "linux-vdso", "libgcc", "libstdc", "libc++",  "libgfor",   "libifcor",   "libflang",
        "libgomp",    "libomp", "libiomp", "libhdf5", "libnetcdf", "libz.",      "libpmon"};
    const char *slash = module ? strrchr(module->l_name, '/') : NULL, *name = slash ? slash + 1
                                                                              : module
                                                                                  ? module->l_name
                                                                                  : "";
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

const void *modules_find_own_frame(const void *inner)
{
    void *frames[32];
    int count = backtrace(frames, sizeof frames / sizeof *frames), at = 0;
    while (at < count && frames[at] != inner)
        at++;
    while (at < count && modules_is_runtime(modules_find(frames[at])))
        at++;
    return at < count ? frames[at] : NULL;
}
