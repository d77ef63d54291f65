#include "pmond/privileges.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The user to change to, or NULL to stay. */
static const struct passwd *new_user(const Config *config)
{
    const struct passwd *user = config->user ? getpwnam(config->user) : NULL;
    return user && user->pw_uid != geteuid() ? user : NULL;
}

int directory_claim(const char *path, const Config *config, GError **error)
{
    const struct passwd *user = new_user(config);
    bool is_new = access(path, F_OK) != 0;
    if (g_mkdir_with_parents(path, 0755) != 0 ||
        (is_new && user && chown(path, user->pw_uid, user->pw_gid) != 0)) {
        error_set_errno(error, "cannot make the directory %s", path);
        return -1;
    }
    /* A private file, since whoever can open a thing can lock it. */
    g_autofree char *lock_path = g_build_filename(path, "lock", NULL);
    int fd = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0 || (user && fchown(fd, user->pw_uid, user->pw_gid) != 0))
        error_set_errno(error, "cannot lock %s", lock_path);
    else if (flock(fd, LOCK_EX | LOCK_NB) != 0)
        error_set(error, "another pmond is using %s", path);
    else
        return fd;
    fd_close(&fd);
    return -1;
}

/* Makes just these effective. Unless `is_final`, the others can be had again. */
static bool set_capabilities(const cap_value_t *kept, int count, bool is_final)
{
    cap_t capabilities = cap_get_proc();
    bool is_set =
        (is_final ? cap_clear(capabilities) : cap_clear_flag(capabilities, CAP_EFFECTIVE)) == 0 &&
        (!count || (cap_set_flag(capabilities, CAP_PERMITTED, count, kept, CAP_SET) == 0 &&
                    cap_set_flag(capabilities, CAP_EFFECTIVE, count, kept, CAP_SET) == 0)) &&
        cap_set_proc(capabilities) == 0;
    cap_free(capabilities);
    return is_set;
}

static bool is_permitted(cap_value_t capability)
{
    cap_t capabilities = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;
    cap_get_flag(capabilities, capability, CAP_PERMITTED, &value);
    cap_free(capabilities);
    return value == CAP_SET;
}

static bool can_reach_own_files(const Config *config)
{
    return faccessat(AT_FDCWD, config->state_directory, W_OK | X_OK, AT_EACCESS) == 0;
}

bool privileges_drop(const Config *config, GError **error)
{
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (capability != CAP_NET_RAW)
            cap_drop_bound(capability); /* fails harmlessly without CAP_SETPCAP */
    const struct passwd *user = new_user(config);
    if (user &&
        (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0 || initgroups(user->pw_name, user->pw_gid) != 0 ||
         setresgid(user->pw_gid, user->pw_gid, user->pw_gid) != 0 ||
         setresuid(user->pw_uid, user->pw_uid, user->pw_uid) != 0))
        return FAIL_ERRNO(error, "cannot change to the user %s", config->user);

    cap_value_t kept[2];
    int count = 0;
    if (config->allow_learning && is_permitted(CAP_NET_RAW))
        kept[count++] = CAP_NET_RAW;
    /* Root with no user configured may have been pointed at somebody's private directory. */
    if (geteuid() == 0 && set_capabilities(NULL, 0, false) && !can_reach_own_files(config) &&
        is_permitted(CAP_DAC_OVERRIDE))
        kept[count++] = CAP_DAC_OVERRIDE;
    if (!set_capabilities(kept, count, true) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return FAIL_ERRNO(error, "cannot drop capabilities");
    if (!can_reach_own_files(config))
        return FAIL_ERRNO(error, "%s cannot write to %s", config->user ? config->user : "pmond",
                          config->state_directory);
    return true;
}
