#include "loadmon/kernel_files.h"

#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 16 << 20 };

struct KernelFiles {
    char *root;
    GHashTable *descriptors; /* path to descriptor; -1 for a missing file */
    char *text;
    size_t capacity;
};

static void close_descriptor(void *descriptor)
{
    fd_close(&(int){GPOINTER_TO_INT(descriptor)});
}

KernelFiles *kernel_files_new(const char *root)
{
    KernelFiles *files = g_new(KernelFiles, 1);
    *files = (KernelFiles){g_canonicalize_filename(root, NULL),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_descriptor),
                           g_malloc(16384), 16384};
    return files;
}

void kernel_files_free(KernelFiles *files)
{
    g_hash_table_unref(files->descriptors);
    g_free(files->root);
    g_free(files->text);
    g_free(files);
}

bool kernel_files_are_live(const KernelFiles *files)
{
    return strcmp(files->root, "/") == 0;
}

char *kernel_files_path(const KernelFiles *files, const char *name)
{
    return g_build_filename(files->root, name, NULL);
}

static bool read_all(KernelFiles *files, int fd)
{
    size_t size = 0;
    ssize_t count;
    while ((count = pread(fd, files->text + size, files->capacity - size - 1, (off_t)size)) > 0) {
        size += (size_t)count;
        if (size > MAX_FILE_BYTES)
            return false;
        if (files->capacity - size < 4096)
            files->text = g_realloc(files->text, files->capacity *= 2);
    }
    files->text[size] = '\0';
    return count == 0;
}

const char *kernel_files_read(KernelFiles *files, const char *directory, const char *name)
{
    char key[PATH_MAX];
    if (!directory || strlen(directory) + strlen(name) + 2 > sizeof key)
        return "";
    g_stpcpy(g_stpcpy(g_stpcpy(key, directory), "/"), name);
    void *descriptor;
    if (!g_hash_table_lookup_extended(files->descriptors, key, NULL, &descriptor)) {
        g_autofree char *path = kernel_files_path(files, key);
        descriptor = GINT_TO_POINTER(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        if (GPOINTER_TO_INT(descriptor) < 0 && errno != ENOENT)
            return "";
        g_hash_table_insert(files->descriptors, g_strdup(key), descriptor);
    }
    int fd = GPOINTER_TO_INT(descriptor);
    bool was_read = fd >= 0 && read_all(files, fd);
    if (!kernel_files_are_live(files) || (fd >= 0 && !was_read))
        g_hash_table_remove(files->descriptors, key);
    return was_read ? files->text : "";
}

void kernel_files_forget(KernelFiles *files)
{
    g_hash_table_remove_all(files->descriptors);
}

GPtrArray *kernel_files_list(const KernelFiles *files, const char *directory)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = kernel_files_path(files, directory);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(names, g_strdup(name));
    text_sort_natural((char **)names->pdata, names->len);
    return names;
}
