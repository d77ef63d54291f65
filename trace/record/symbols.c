#include "trace/record/symbols.h"

#include "trace/record/writer/attributes.h"
#include "trace/record/writer/keep_errno.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__) || (defined(__powerpc64__) && defined(__LITTLE_ENDIAN__))
#define DLSYM_VERSION "GLIBC_2.17"
#else
#define DLSYM_VERSION "GLIBC_2.34"
#endif

static _Atomic bool was_looked_up;

static __typeof__(dlsym) *real_dlsym(void)
{
    static __typeof__(dlsym) *_Atomic real;
    if (!real)
        real = (__typeof__(dlsym) *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    return real;
}

static bool is_ours(const void *symbol)
{
    Dl_info own, other;
    return dladdr((void *)is_ours, &own) && dladdr(symbol, &other) &&
           own.dli_fbase == other.dli_fbase;
}

/* Libraries that are opened here stay open, since their functions are kept. */
static void *find_in(const char *path, const char *name)
{
    void *library = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = library ? real_dlsym()(library, name) : NULL;
    if (library && (!symbol || is_ours(symbol))) {
        dlclose(library);
        return NULL;
    }
    return symbol;
}

/* A caller that has jumped to us, and not called, has left no address of its own. So at last every
 * library is tried. */
static void *find_privately(const char *name, const void *code)
{
    Dl_info place;
    struct link_map *library = NULL;
    void *symbol = code && dladdr(code, &place) ? find_in(place.dli_fname, name) : NULL;
    if (!symbol)
        dladdr1((void *)is_ours, &place, (void **)&library, RTLD_DL_LINKMAP);
    for (; library && !symbol; library = library->l_next)
        symbol = find_in(library->l_name, name);
    return symbol;
}

static void *settle(void *symbol)
{
    dlerror(); /* or the program would find our complaint */
    return symbol;
}

void *symbol_next(const char *name, const void *caller)
{
    KEEP_ERRNO;
    void *symbol = dlsym(RTLD_NEXT, name);
    return settle(symbol ? symbol : find_privately(name, caller));
}

void *symbol_near(const char *name, const void *neighbour)
{
    KEEP_ERRNO;
    Dl_info place;
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (!symbol && neighbour && dladdr(neighbour, &place))
        symbol = find_in(place.dli_fname, name);
    return settle(symbol);
}

/* The sanitizers' own start-up comes here, so it calls nothing that they wrap. */
static SELDOM void note_lookup(void *handle, const char *name)
{
    const char *stem = name + ((name[0] | ' ') == 'p');
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || (stem[0] | ' ') != 'm' ||
        (stem[1] | ' ') != 'p' || (stem[2] | ' ') != 'i')
        return;
    KEEP_ERRNO;
    void *wrapper = real_dlsym()(RTLD_DEFAULT, name), *found = real_dlsym()(handle, name);
    if (wrapper && found && found != wrapper && is_ours(wrapper))
        was_looked_up = true;
}

/* It must jump to the real one, which goes by its caller's address. To give out the wrapper instead
 * would send a library that translates between two MPIs round in a circle. */
#ifdef __clang__
#define JUMP __attribute__((musttail))
#else
#define JUMP
__attribute__((optimize("O2", "optimize-sibling-calls")))
#endif
EXPORTED void *dlsym(void *restrict handle, const char *restrict name)
{
    note_lookup(handle, name);
    JUMP return real_dlsym()(handle, name);
}

bool symbol_was_looked_up(void)
{
    return was_looked_up;
}
