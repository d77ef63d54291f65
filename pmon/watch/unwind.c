#include "pmon/watch/unwind.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <string.h>

enum { MOST_FRAMES = 256 };

static const char *base_name(const char *path)
{
    return path && strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static int note_frame(Dwfl_Frame *frame, void *addresses)
{
    Dwarf_Addr address;
    bool is_innermost;
    if (!dwfl_frame_pc(frame, &address, &is_innermost))
        return DWARF_CB_ABORT;
    address -= !is_innermost; /* inside the call, not after it */
    return g_array_append_val((GArray *)addresses, address)->len < MOST_FRAMES ? DWARF_CB_OK
                                                                               : DWARF_CB_ABORT;
}

static json_t *describe(Dwfl *session, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl_addrmodule(session, address);
    Dwfl_Line *line = module ? dwfl_module_getsrc(module, address) : NULL;
    int number = 0;
    const char *file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    g_autofree char *source = file ? g_strdup_printf("%s:%d", base_name(file), number) : NULL;
    return json_pack("{so so so}", "function",
                     json_text(module ? dwfl_module_addrname(module, address) : NULL), "source",
                     json_text(source), "module",
                     json_text(module ? base_name(dwfl_module_info(module, NULL, NULL, NULL, NULL,
                                                                   NULL, NULL, NULL))
                                      : NULL));
}

/* Lines are looked up once the thread is running again. */
static json_t *unwind_thread(Dwfl *session, int thread, int *cause)
{
    g_autoptr(GArray) addresses = ARRAY_OF(Dwarf_Addr);
    errno = 0;
    dwfl_getthread_frames(session, thread, note_frame, addresses);
    *cause = errno;
    json_t *frames = addresses->len ? json_array() : NULL;
    ARRAY_EACH (const Dwarf_Addr, address, addresses)
        json_array_append_new(frames, describe(session, *address));
    return frames ? json_pack("{si so}", "thread", thread, "frames", frames) : NULL;
}

json_t *unwind_process(int pid)
{
    static const Dwfl_Callbacks finders = {.find_elf = dwfl_linux_proc_find_elf,
                                           .find_debuginfo = dwfl_standard_find_debuginfo};
    g_unsetenv("DEBUGINFOD_URLS"); /* or libdw would ask a server about every library */
    g_autoptr(json_t) threads = json_array();
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    Dwfl *session = dwfl_begin(&finders);
    int cause = dwfl_linux_proc_report(session, pid);
    dwfl_report_end(session, NULL, NULL);
    cause = cause ? cause : dwfl_linux_proc_attach(session, pid, false);
    g_autoptr(GDir) listing = cause ? NULL : g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        json_array_append_new(threads, unwind_thread(session, (int)strtol(name, NULL, 10), &cause));
    dwfl_end(session);
    if (json_array_size(threads))
        return json_pack("{si sO}", "pid", pid, "threads", threads);
    return json_pack("{si ss}", "pid", pid, "error",
                     cause == ENOENT || cause == ESRCH ? "there is no such process"
                     : cause == EPERM || cause == EACCES
                         ? "that is not permitted: it is another user's, a debugger has it, or "
                           "kernel.yama.ptrace_scope is above 0"
                         : "it cannot be unwound");
}

char *frame_text(const json_t *frame)
{
    const char *function = member_text(frame, "function"), *source = member_text(frame, "source"),
               *module = member_text(frame, "module");
    return g_strjoin(source ? " at " : " in ", function ? function : "unknown code",
                     source ? source : module, NULL);
}
