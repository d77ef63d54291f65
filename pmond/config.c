#include "pmond/config.h"

#include "common/text_file.h"
#include "common/units.h"
#include "common/unix_socket.h"
#include "common/wire.h"
#include "loadmon/rrd_file.h"

#include <grp.h>
#include <ini.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_FILE SYSCONFDIR "/pmon/pmond.conf"

enum { MAX_LINE_BYTES = 4096 };

typedef bool Setter(Config *config, void *field, const char *value, GError **error);

static bool set_text(Config *config, void *field, const char *value, GError **error)
{
    g_free(*(char **)field);
    *(char **)field = *value ? g_strdup(value) : NULL;
    return true;
}

void config_follow_hostname(Config *config)
{
    char name[HOST_NAME_MAX + 1] = "";
    if (!config->has_own_name && gethostname(name, sizeof name - 1) == 0 &&
        g_strcmp0(name, config->name) != 0)
        set_text(config, &config->name, name, NULL);
}

static bool set_name(Config *config, void *field, const char *value, GError **error)
{
    config->has_own_name = *value;
    set_text(config, field, *value ? value : "localhost", error);
    config_follow_hostname(config);
    return true;
}

static bool set_path(Config *config, void *field, const char *value, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(value, NULL);
    return *value ? set_text(config, field, absolute, error) : FAIL(error, "it needs a path");
}

static bool set_optional_path(Config *config, void *field, const char *value, GError **error)
{
    return (*value ? set_path : set_text)(config, field, value, error);
}

static bool set_cap(Config *config, void *field, const char *value, GError **error)
{
    double *bytes = field;
    *bytes = 0;
    return !*value || (parse_bytes(value, bytes, error) &&
                       ((*bytes >= 1 << 20 && *bytes <= 0x1p50) ||
                        FAIL(error, "\"%s\" is not from 1M to 1024T", value)));
}

static bool set_user(Config *config, void *field, const char *value, GError **error)
{
    return *value && !getpwnam(value) ? FAIL(error, "there is no user \"%s\"", value)
                                      : set_text(config, field, value, error);
}

static bool set_group(Config *config, void *field, const char *value, GError **error)
{
    const struct group *group = *value ? getgrnam(value) : NULL;
    *(gid_t *)field = group ? group->gr_gid : (gid_t)-1;
    return group || !*value || FAIL(error, "there is no group \"%s\"", value);
}

static bool is_one_of(const char *value, const char *const *words)
{
    g_autofree char *lower = g_ascii_strdown(value, -1);
    return g_strv_contains(words, lower);
}

static bool means_no(const char *value)
{
    return is_one_of(value, (const char *[]){"no", "false", "off", "0", NULL});
}

static bool set_flag(Config *config, void *field, const char *value, GError **error)
{
    *(bool *)field = is_one_of(value, (const char *[]){"yes", "true", "on", "1", NULL});
    return *(bool *)field || means_no(value) || FAIL(error, "\"%s\" is neither yes nor no", value);
}

static bool set_listen(Config *config, void *field, const char *value, GError **error)
{
    return address_parse_endpoint(value, WIRE_PORT, field, error);
}

static bool set_metrics(Config *config, void *field, const char *value, GError **error)
{
    config->metrics = (Address){.v6 = {0}};
    return !*value || means_no(value) || address_parse_endpoint(value, 0, field, error);
}

static bool set_seconds(double *field, const char *value, double least, double most, GError **error)
{
    return parse_seconds(value, field, error) &&
           ((*field >= least && *field <= most) ||
            FAIL(error, "\"%s\" is not from %g to %g seconds", value, least, most));
}

static bool set_interval(Config *config, void *field, const char *value, GError **error)
{
    return set_seconds(field, value, 1e-4, RRD_MAX_INTERVAL_S, error);
}

static bool set_batch(Config *config, void *field, const char *value, GError **error)
{
    return set_seconds(field, value, 1, 1800, error);
}

static bool set_scope(Config *config, void *field, const char *value, GError **error)
{
    return scope_parse(value, field, error);
}

static bool set_peers(Config *config, void *field, const char *value, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(value, ", \t", -1);
    for (char **word = words; *word; word++) {
        Subnet subnet;
        if (!**word)
            continue;
        if (!subnet_parse(*word, &subnet))
            return FAIL(error, "\"%s\" is not a subnet such as 10.1.0.0/16", *word);
        g_array_append_val(config->peers, subnet);
    }
    return true;
}

static const struct {
    const char *key;
    Setter *set;
    size_t offset;
    const char *fallback;
} settings[] = {
    {"allow_learning", set_flag, offsetof(Config, allow_learning), "no"},
    {"batch", set_batch, offsetof(Config, batch_s), "60"},
    {"capture", set_flag, offsetof(Config, capture), "yes"},
    {"cgroup", set_text, offsetof(Config, cgroup), ""},
    {"interval", set_interval, offsetof(Config, interval_s), "1"},
    {"key", set_path, offsetof(Config, key_path), SYSCONFDIR "/pmon/key"},
    {"listen", set_listen, offsetof(Config, listen), "*"},
    {"metrics", set_metrics, offsetof(Config, metrics), ""},
    {"name", set_name, offsetof(Config, name), ""},
    {"path_probes", set_flag, offsetof(Config, path_probes), "yes"},
    {"peers", set_peers, offsetof(Config, peers), ""},
    {"probe_group", set_group, offsetof(Config, probe_group), ""},
    {"process_group", set_group, offsetof(Config, process_group), ""},
    {"root", set_path, offsetof(Config, root), "/"},
    {"rrdcached", set_text, offsetof(Config, rrdcached), ""},
    {"scope", set_scope, offsetof(Config, scope), "host"},
    {"spool_cap", set_cap, offsetof(Config, spool_cap_bytes), ""},
    {"spool_dir", set_optional_path, offsetof(Config, spool_directory), ""},
    {"state_dir", set_path, offsetof(Config, state_directory), LOCALSTATEDIR "/lib/pmon"},
    {"user", set_user, offsetof(Config, user), ""},
};

static bool apply(Config *config, const char *key, const char *value, GError **error)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(key, -1), "-", '_');
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (strcmp(plain, settings[i].key) == 0)
            return settings[i].set(config, (char *)config + settings[i].offset, value, error);
    return FAIL(error, "there is no such setting");
}

static Config *config_new(void)
{
    Config *config = g_new0(Config, 1);
    config->peers = ARRAY_OF(Subnet);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        apply(config, settings[i].key, settings[i].fallback, NULL);
    if (g_getenv("STATE_DIRECTORY")) /* which systemd has made for it */
        apply(config, "state_dir", g_getenv("STATE_DIRECTORY"), NULL);
    return config;
}

void config_free(Config *config)
{
    char *texts[] = {config->name,   config->key_path,       config->state_directory,
                     config->user,   config->rrdcached,      config->root,
                     config->cgroup, config->spool_directory};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_array_unref(config->peers);
    g_free(config);
}

typedef struct {
    Config *config;
    GError **error;
} Parse;

static int on_setting(void *data, const char *section, const char *key, const char *value)
{
    Parse *parse = data;
    g_autofree char *text = g_strdup(value);
    size_t length = strlen(text);
    bool is_quoted = length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0];
    if (is_quoted)
        text[length - 1] = '\0';
    if (apply(parse->config, key, text + is_quoted, parse->error))
        return 1;
    g_prefix_error(parse->error, "%s: ", key);
    return 0;
}

/* One line at a time: inih would take an indented line for the rest of the one before. */
static bool parse_line(void *config, const char *line, GError **error)
{
    if (strlen(line) >= MAX_LINE_BYTES)
        return FAIL(error, "the line is longer than %d bytes", MAX_LINE_BYTES);
    g_autoptr(GString) plain = g_string_new(line);
    g_string_replace(plain, "\u00a0", " ", 0);
    g_autoptr(GError) fault = NULL;
    if (ini_parse_string(plain->str, on_setting, &(Parse){config, &fault}) == 0)
        return true;
    return FAIL(error, "%s", fault ? fault->message : "expected a line such as \"interval = 1\"");
}

static bool read_file(Config *config, const char *path, GError **error)
{
    g_autofree char *text = text_read_file(path, 1 << 20, error);
    ini_max_line = 2 * MAX_LINE_BYTES;
    ini_inline_comment_prefixes = "#;";
    return text && text_parse_lines(text, path, parse_line, config, error);
}

static bool apply_overrides(Config *config, const Override *overrides, GError **error)
{
    for (; overrides->key; overrides++) {
        if (overrides->value && !apply(config, overrides->key, overrides->value, error)) {
            g_prefix_error(error, "--%s: ", overrides->option);
            return false;
        }
    }
    return true;
}

bool config_check_overrides(const Override *overrides, GError **error)
{
    g_autoptr(Config) scratch = config_new();
    return apply_overrides(scratch, overrides, error);
}

Config *config_load(const char *path, const Override *overrides, GError **error)
{
    g_autoptr(Config) config = config_new();
    path = path || access(DEFAULT_FILE, F_OK) != 0 ? path : DEFAULT_FILE;
    if ((path && !read_file(config, path, error)) || !apply_overrides(config, overrides, error))
        return NULL;
    return g_steal_pointer(&config);
}

bool config_allows_peer(const Config *config, const Address *address)
{
    ARRAY_EACH (const Subnet, subnet, config->peers)
        if (subnet_contains(subnet, address))
            return true;
    return config->peers->len == 0 || address_is_loopback(address);
}

bool config_shows_all(const Config *config, int connection, const struct ucred *user)
{
    /* The daemon's own user can read its files anyway. */
    return user->uid == 0 || user->uid == geteuid() ||
           unix_peer_is_in_group(connection, user, config->process_group);
}
