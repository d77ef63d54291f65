#include "trace/record/inside/python.h"

#include "trace/record/writer/definitions.h"
#include "trace/record/writer/hashing.h"
#include "trace/record/writer/kernel_text.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { FUNCTION_BITS = 12, MOST_TRIES = 16, CALLER_SLOT_BITS = 6, MOST_FRAMES = 256 };

static struct {
    int (*is_initialized)(void), (*ensure)(void), (*line_of)(void *);
    void (*release)(int), (*let_go)(void *);
    void *(*own_state)(void), *(*own_frame)(void), *(*code_of)(void *), *(*caller_of)(void *);
    void *(*attribute)(void *, const char *);
    const char *(*text_of)(void *);
    void (*fetch_error)(void **, void **, void **), (*restore_error)(void *, void *, void *);
    int (*add_pending_call)(int (*)(void *), void *);
} python;

static char script[64];

/* The interpreter's lock guards these. Each holds on to its code, so no address comes back. */
static struct Function {
    void *code;
    ScriptFunction names;
    bool is_library;
} functions[1 << FUNCTION_BITS];

/* The first word that is no option, nor the value of one. A module's name serves too. */
static void name_script(void)
{
    char words[1024] = "";
    const char *name = program_invocation_short_name;
    kernel_text("/proc/self/cmdline", words, sizeof words - 1);
    for (const char *word = words, *before; *(word += strlen(before = word) + 1);) {
        if (strcmp(before, "-c") == 0)
            break;
        if (*word != '-' && strcmp(before, "-W") != 0 && strcmp(before, "-X") != 0 &&
            strncmp(word, "mpi4py", strlen("mpi4py")) != 0) {
            name = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
            break;
        }
    }
    memcpy(script, name, strnlen(name, sizeof script - 1));
}

#define FIND(field, name) (*(void **)&python.field = dlsym(RTLD_DEFAULT, name))

void python_configure(void)
{
    if (strncmp(program_invocation_short_name, "python", strlen("python")) != 0)
        return;
    if (FIND(is_initialized, "Py_IsInitialized") && FIND(ensure, "PyGILState_Ensure") &&
        FIND(release, "PyGILState_Release") && FIND(own_state, "PyGILState_GetThisThreadState") &&
        FIND(own_frame, "PyEval_GetFrame") && FIND(code_of, "PyFrame_GetCode") &&
        FIND(caller_of, "PyFrame_GetBack") && FIND(line_of, "PyFrame_GetLineNumber") &&
        FIND(attribute, "PyObject_GetAttrString") && FIND(text_of, "PyUnicode_AsUTF8") &&
        FIND(let_go, "Py_DecRef") && FIND(fetch_error, "PyErr_Fetch") &&
        FIND(restore_error, "PyErr_Restore") && FIND(add_pending_call, "Py_AddPendingCall"))
        name_script();
    dlerror();
}

const char *python_script_name(void)
{
    return *script ? script : NULL;
}

/* A copy, since samples may be written after the interpreter has ended. */
static const char *text_in(void *code, const char *name)
{
    void *value = python.attribute(code, name);
    const char *text = value ? python.text_of(value) : NULL;
    const char *copy = text ? strdup(text) : NULL;
    python.let_go(value);
    return copy ? copy : "";
}

static const struct Function *function_of(void *frame)
{
    void *code = python.code_of(frame);
    size_t slot = hash_slot((uintptr_t)code, FUNCTION_BITS);
    for (int tries = 0; tries < MOST_TRIES; tries++, slot = (slot + 1) % (1 << FUNCTION_BITS)) {
        struct Function *function = &functions[slot];
        if (!function->code) {
            const char *path = text_in(code, "co_filename");
            *function = (struct Function){code,
                                          {path, text_in(code, "co_name")},
                                          strstr(path, "/lib/python") || strstr(path, "<frozen ")};
            return function;
        }
        if (function->code == code) {
            python.let_go(code);
            return function;
        }
    }
    python.let_go(code);
    return NULL;
}

/* The innermost line that is the user's own; or in an installed program, the innermost of all. */
bool python_find_line(unsigned file, Site *site)
{
    void *error[3];
    python.fetch_error(&error[0], &error[1], &error[2]);
    bool is_found = false, is_own = false;
    void *first = python.own_frame(), *frame = first;
    for (int depth = 0; frame; depth++) {
        const struct Function *function = function_of(frame);
        is_own = function && !function->is_library;
        int line = function && (is_own || !is_found) ? python.line_of(frame) : 0;
        if (line > 0)
            *site = site_with(&function->names, (unsigned)line, file);
        is_found |= line > 0;
        void *outer = is_own || depth == MOST_FRAMES ? NULL : python.caller_of(frame);
        python.let_go(frame == first ? NULL : frame);
        frame = outer;
    }
    python.restore_error(error[0], error[1], error[2]);
    return is_found;
}

static bool serves_script(const void *caller)
{
    static THREAD_LOCAL struct {
        const void *caller;
        bool serves;
    } known[1 << CALLER_SLOT_BITS];
    size_t slot = hash_slot((uintptr_t)caller, CALLER_SLOT_BITS);
    if (known[slot].caller != caller) {
        const struct link_map *module = definitions_module_at(caller);
        known[slot].caller = caller;
        known[slot].serves = module && (!*module->l_name || strstr(module->l_name, "libpython") ||
                                        strstr(module->l_name, "mpi4py"));
    }
    return known[slot].serves;
}

bool python_find_site(const void *caller, unsigned file, Site *site)
{
    KEEP_ERRNO;
    if (!*script || !python.is_initialized() || !python.own_state() || !serves_script(caller))
        return false;
    int state = python.ensure();
    bool is_found = python_find_line(file, site);
    python.release(state);
    return is_found;
}

bool python_call_soon(int (*function)(void *))
{
    return python.is_initialized() && python.add_pending_call(function, NULL) == 0;
}
