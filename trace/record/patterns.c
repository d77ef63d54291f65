#include "trace/record/patterns.h"

#include "trace/format/note.h"
#include "trace/record/writer/old_glibc.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const ElfW(Sym) * first, *end;
    const char *names;
    size_t names_size;
} Symbols;

static bool lies_within(const ElfW(Shdr) * section, size_t size)
{
    return section->sh_offset <= size && section->sh_size <= size - section->sh_offset;
}

static Symbols symbols_of(const char *file, size_t size)
{
    const ElfW(Ehdr) *header = (const void *)file;
    if (size < sizeof *header || header->e_shoff > size ||
        header->e_shnum > (size - header->e_shoff) / sizeof(ElfW(Shdr)))
        return (Symbols){0};
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum ||
            !lies_within(table, size) || !lies_within(&sections[table->sh_link], size))
            continue;
        const ElfW(Sym) *first = (const void *)(file + table->sh_offset);
        return (Symbols){first, first + table->sh_size / sizeof *first,
                         file + sections[table->sh_link].sh_offset,
                         sections[table->sh_link].sh_size};
    }
    return (Symbols){0};
}

/* As its author wrote it: without what Fortran adds, or the compiler for a copy. */
static void plain_name(const char *symbol, char *name, size_t room)
{
    const char *module = strstr(symbol, "_MOD_");
    symbol = module ? module + strlen("_MOD_") : symbol;
    size_t length = strcspn(symbol, ".");
    length -= length && symbol[length - 1] == '_';
    length = length < room ? length : room - 1;
    memcpy(name, symbol, length);
    name[length] = '\0';
}

/* The last that matches counts. */
static bool rules_admit(const char *rules, const char *name)
{
    bool is_admitted = false;
    while (*rules == 'y' || *rules == 'n') {
        char pattern[256], verdict = *rules++;
        size_t length = 0;
        for (; *rules && rules[1] && *rules != 'y' && *rules != 'n'; rules += 2)
            if (length + 1 < sizeof pattern)
                pattern[length++] = (char)strtol((char[]){rules[0], rules[1], '\0'}, NULL, 16);
        pattern[length] = '\0';
        is_admitted = fnmatch(pattern, name, FNM_CASEFOLD) == 0 ? verdict == 'y' : is_admitted;
    }
    return is_admitted;
}

/* Returns whether the rules, if there are any, admit it. */
static bool search(Symbols symbols, uintptr_t address, char *plain, size_t room, bool *has_rules)
{
    const char *rules = NULL, *symbol = "";
    for (const ElfW(Sym) *each = symbols.first; each < symbols.end; each++) {
        const char *name = each->st_name < symbols.names_size ? symbols.names + each->st_name : "";
        if (each->st_value == address && ELF64_ST_TYPE(each->st_info) == STT_FUNC)
            symbol = name;
        else if (each->st_shndx == SHN_ABS &&
                 strncmp(name, RULES_SYMBOL, strlen(RULES_SYMBOL)) == 0)
            rules = name + strlen(RULES_SYMBOL);
    }
    plain_name(symbol, plain, room);
    *has_rules = rules != NULL;
    return !rules || rules_admit(rules, plain);
}

static bool look_up(const struct link_map *module, const void *function, char *name, size_t room,
                    bool *has_rules)
{
    int fd = open(module->l_name[0] ? module->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct stat status;
    const char *file = fd >= 0 && status_of(fd, &status) == 0
                           ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                           : MAP_FAILED;
    if (fd >= 0)
        close(fd);
    if (file == MAP_FAILED)
        return true;
    bool is_admitted = search(symbols_of(file, (size_t)status.st_size),
                              (uintptr_t)function - module->l_addr, name, room, has_rules);
    munmap((void *)file, (size_t)status.st_size);
    return is_admitted;
}

bool patterns_admit(const struct link_map *module, const void *function)
{
    static _Atomic(const struct link_map *) has_none;
    if (!module || module == has_none)
        return true;
    char name[256];
    bool has_rules = true, is_admitted = look_up(module, function, name, sizeof name, &has_rules);
    if (!has_rules)
        has_none = module;
    return is_admitted;
}

void patterns_name(const struct link_map *module, const void *function, char *name, size_t room)
{
    if (module)
        look_up(module, function, name, room, &(bool){0});
}
