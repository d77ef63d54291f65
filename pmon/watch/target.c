#include "pmon/watch/target.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void target_free(Target *target)
{
    g_free(target->name);
    g_free(target->id);
    g_free(target->path);
    g_free(target->home_addresses);
    g_free(target);
}

json_t *target_request(const Target *target, const char *operation)
{
    return json_pack("{ss ss sI}", "op", operation, "run", target->id, "owner",
                     (json_int_t)target->owner);
}

static Target *find_by_directory(const char *path, uid_t owner, GError **error)
{
    bool may_see = owner == geteuid() || geteuid() == 0;
    g_autoptr(Run) run = run_reopen(path, may_see ? error : NULL);
    if (!may_see && (!run || !run->is_finished)) {
        error_set(error, "%s is another user's. Only a job's owner and root may see or steer it",
                  path);
        return NULL;
    }
    if (!run)
        return NULL;
    Target target = {g_strdup(path), g_strdup(run->id), g_strdup(path),
                     g_strdup(run->home_addresses), owner};
    return g_memdup2(&target, sizeof target);
}

/* Only the daemon at its home knows what it is called. */
static char *name_at_home(Client *client, const Target *target)
{
    g_auto(GStrv) addresses = g_strsplit(target->home_addresses, ",", -1);
    for (char **address = addresses; *address; address++) {
        g_auto(Call) call = {*address, *address, .request = target_request(target, "run.status")};
        if (client_call(client, &call, NULL) && member_text(call.reply.head, "path"))
            return g_strdup(member_text(call.reply.head, "path"));
    }
    return g_strdup(target->id);
}

static bool is_called(const Target *target, const char *name)
{
    g_autofree char *whole = g_canonicalize_filename(name, "/");
    return g_str_has_suffix(target->name, whole) || g_str_equal(target->id, name);
}

static Target *target_from_json(Client *client, const json_t *item)
{
    const char *id = member_text(item, "run"), *home = member_text(item, "home");
    if (!id || !home || id[strspn(id, "0123456789abcdef")])
        return NULL;
    Target target = {g_strdup(member_text(item, "path")), g_strdup(id), NULL, g_strdup(home),
                     (uid_t)member_integer(item, "owner")};
    target.name = target.name ? target.name : name_at_home(client, &target);
    return g_memdup2(&target, sizeof target);
}

/* Those that have ended are held too, until they are gathered. */
static GPtrArray *list_matches(const char *name)
{
    GPtrArray *matches = g_ptr_array_new_with_free_func((GDestroyNotify)target_free);
    g_autoptr(Client) client = client_connect(NULL);
    g_auto(Call) call = {.request = json_pack("{ss}", "op", "run.list")};
    const json_t *runs = client && client_call(client, &call, NULL)
                             ? json_object_get(call.reply.head, "runs")
                             : NULL;
    for (int wants_live = 1; wants_live >= 0 && !matches->len; wants_live--) {
        for (size_t i = 0; i < json_array_size(runs); i++) {
            const json_t *item = json_array_get(runs, i);
            g_autoptr(Target) target = (member_integer(item, "live") > 0) == wants_live
                                           ? target_from_json(client, item)
                                           : NULL;
            if (target && (!name || is_called(target, name)))
                g_ptr_array_add(matches, g_steal_pointer(&target));
        }
    }
    return matches;
}

static Target *find_by_daemons(const char *name, GError **error)
{
    g_autoptr(GPtrArray) matches = list_matches(name);
    if (matches->len == 1)
        return g_ptr_array_steal_index(matches, 0);
    g_autoptr(GString) names = g_string_new(NULL);
    POINTERS_EACH (const Target, match, matches)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", match->name);
    if (matches->len)
        error_set(error, "there are several jobs here. Name one of these: %s", names->str);
    else if (name)
        error_set(error,
                  "there is no run %s, and pmond knows no job of yours by that name on this host",
                  name);
    else
        error_set(error, "pmond knows no job of yours on this host. Name its run");
    return NULL;
}

Target *target_find(const char *name, GError **error)
{
    struct stat status;
    if (name && stat(name, &status) == 0)
        return find_by_directory(name, status.st_uid, error);
    g_autoptr(Target) known = find_by_daemons(name, error);
    g_autoptr(Target) seen = known && stat(known->name, &status) == 0
                                 ? find_by_directory(known->name, status.st_uid, NULL)
                                 : NULL;
    return seen && g_strcmp0(seen->id, known->id) == 0 ? g_steal_pointer(&seen)
                                                       : g_steal_pointer(&known);
}
