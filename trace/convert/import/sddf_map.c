#include "trace/convert/import/sddf_map.h"

#include "common/text.h"
#include "common/text_file.h"

#include <string.h>

enum { MOST_BYTES = 256 << 10 };

const char *const sddf_key_names[SDDF_KEYS] = {[KEY_SECONDS] = "seconds",
                                               [KEY_MICROSECONDS] = "microseconds",
                                               [KEY_NANOSECONDS] = "nanoseconds",
                                               [KEY_TASK] = "task",
                                               [KEY_NAME] = "name",
                                               [KEY_SOURCE] = "source",
                                               [KEY_HOST] = "host",
                                               [KEY_RANK] = "rank",
                                               [KEY_PARENT] = "parent",
                                               [KEY_ID] = "id",
                                               [KEY_PEER] = "peer",
                                               [KEY_TAG] = "tag",
                                               [KEY_CONTEXT] = "context",
                                               [KEY_BYTES] = "bytes",
                                               [KEY_PVM_TYPE] = "pvm-type",
                                               [KEY_INTERNAL] = "internal",
                                               [KEY_OTHER_SECONDS] = "other-seconds",
                                               [KEY_OTHER_NANOSECONDS] = "other-nanoseconds",
                                               [KEY_CALLS] = "calls",
                                               [KEY_SEQUENCE] = "sequence",
                                               [KEY_ROOT] = "root",
                                               [KEY_WAITING] = "waiting",
                                               [KEY_MEMBERS] = "members",
                                               [KEY_VALUE] = "value"};

#define BIT(key) (1U << KEY_##key)

static const struct {
    const char *name;
    unsigned needs;
} roles[SDDF_ROLES] = {[ROLE_ENTER] = {"enter", BIT(NAME)},
                       [ROLE_LEAVE] = {"leave", 0},
                       [ROLE_STATE] = {"state", BIT(NAME) | BIT(OTHER_SECONDS)},
                       [ROLE_SEND] = {"send", BIT(PEER)},
                       [ROLE_MULTICAST] = {"multicast", BIT(PEER)},
                       [ROLE_RECEIVE] = {"receive", BIT(PEER)},
                       [ROLE_JOIN] = {"join", BIT(SEQUENCE)},
                       [ROLE_PART] = {"part", BIT(SEQUENCE)},
                       [ROLE_BARRIER] = {"barrier", BIT(NAME)},
                       [ROLE_MARK] = {"mark", BIT(NAME)},
                       [ROLE_COUNTER] = {"counter", BIT(NAME) | BIT(VALUE)},
                       [ROLE_BEGIN] = {"begin", 0},
                       [ROLE_END] = {"end", 0},
                       [ROLE_LOAD] = {"load", BIT(HOST) | BIT(NAME) | BIT(VALUE)},
                       [ROLE_HOST] = {"host", BIT(ID) | BIT(NAME)},
                       [ROLE_EPOCH] = {"epoch", BIT(OTHER_SECONDS)},
                       [ROLE_LAST] = {"last", 0}};

static void rule_clear(void *data)
{
    SddfRule *rule = data;
    g_clear_pointer(&rule->pattern, g_regex_unref);
    for (int key = 0; key < SDDF_KEYS; key++)
        g_free(rule->values[key]);
}

void sddf_map_free(SddfMap *map)
{
    g_free(map->path);
    g_free(map->title);
    g_free(map->detect);
    g_free(map->skipped);
    g_array_unref(map->rules);
    g_free(map);
}

static bool read_values(SddfRule *rule, char **words, GError **error)
{
    for (; *words; words++) {
        size_t length = strcspn(*words, "=");
        int key = 0;
        while (key < SDDF_KEYS && (g_ascii_strncasecmp(*words, sddf_key_names[key], length) != 0 ||
                                   sddf_key_names[key][length]))
            key++;
        if (key == SDDF_KEYS || !(*words)[length])
            return FAIL(error, "\"%s\" is not a known KEY=FIELD", *words);
        g_free(rule->values[key]);
        rule->values[key] = g_strdup(*words + length + 1);
    }
    return true;
}

static GRegex *pattern_for(const char *text)
{
    g_autofree char *escaped = g_regex_escape_string(text, -1);
    g_autoptr(GString) pattern = g_string_new(escaped);
    g_string_replace(pattern, "\\*", "(.*?)", 0);
    return g_regex_new(g_string_append_c(pattern, '$')->str, G_REGEX_ANCHORED | G_REGEX_RAW, 0,
                       NULL);
}

static bool read_rule(SddfMap *map, const SddfRule *defaults, char **words, GError **error)
{
    SddfRule *rule =
        ARRAY_AT(SddfRule, g_array_append_vals(map->rules, defaults, 1), map->rules->len - 1);
    for (int key = 0; key < SDDF_KEYS; key++)
        rule->values[key] = g_strdup(defaults->values[key]);
    if (!words[0] || !words[1] || !(rule->pattern = pattern_for(words[0])))
        return FAIL(error, "a rule is: record NAME ROLE KEY=FIELD...");
    if ((rule->is_optional = g_str_has_suffix(words[1], "?")))
        words[1][strlen(words[1]) - 1] = '\0';
    while (g_ascii_strcasecmp(words[1], roles[rule->role].name) != 0)
        if (++rule->role == SDDF_ROLES)
            return FAIL(error, "there is no role \"%s\"", words[1]);
    if (!read_values(rule, words + 2, error))
        return false;
    unsigned needs = roles[rule->role].needs | (rule->role < ROLE_LOAD ? BIT(TASK) : 0);
    if (rule->role <= ROLE_LOAD && !rule->values[KEY_MICROSECONDS] &&
        !rule->values[KEY_NANOSECONDS])
        needs |= BIT(SECONDS);
    if (rule->values[KEY_OTHER_NANOSECONDS])
        needs &= ~BIT(OTHER_SECONDS);
    for (int key = 0; key < SDDF_KEYS; key++)
        if (needs >> key & 1 && !rule->values[key])
            return FAIL(error, "%s needs %s=FIELD", roles[rule->role].name, sddf_key_names[key]);
    return true;
}

static bool read_numbers(char **words, int64_t *numbers, guint count, GError **error)
{
    bool are_numbers = g_strv_length(words + 1) == count;
    for (guint i = 0; are_numbers && i < count; i++) {
        char *end;
        numbers[i] = g_ascii_strtoll(words[i + 1], &end, 0);
        are_numbers = !*end && end > words[i + 1];
    }
    return are_numbers || FAIL(error, "%s takes %u whole number%s", words[0], count, plural(count));
}

static bool is_word(const char *word, const char *known)
{
    return word && g_ascii_strcasecmp(word, known) == 0;
}

static bool read_line(SddfMap *map, SddfRule *defaults, char **words, GError **error)
{
    char **text = is_word(words[0], "title")          ? &map->title
                  : is_word(words[0], "detect")       ? &map->detect
                  : is_word(words[0], "skip-program") ? &map->skipped
                                                      : NULL;
    if (text) {
        g_free(*text);
        *text = g_strjoinv(" ", words + 1);
        return true;
    }
    if (is_word(words[0], "from-pmon"))
        return map->is_pmons = true;
    if (is_word(words[0], "runtime")) {
        map->runtime = is_word(words[1], "pvm") ? RUNTIME_PVM : RUNTIME_MPI;
        return is_word(words[1], "pvm") || is_word(words[1], "mpi") ||
               FAIL(error, "the runtime is pvm or mpi");
    }
    return is_word(words[0], "record")      ? read_rule(map, defaults, words + 1, error)
           : is_word(words[0], "defaults")  ? read_values(defaults, words + 1, error)
           : is_word(words[0], "host-mask") ? read_numbers(words, &map->host_mask, 1, error)
           : is_word(words[0], "system-contexts")
               ? read_numbers(words, map->system_contexts, 2, error)
               : FAIL(error, "a line cannot begin with \"%s\"", words[0]);
}

SddfMap *sddf_map_read(const char *path, GError **error)
{
    g_autofree char *text = text_read_file(path, MOST_BYTES, error);
    if (!text)
        return NULL;
    g_autoptr(SddfMap) map = g_new(SddfMap, 1);
    *map = (SddfMap){g_strdup(path), g_strdup("SDDF"), .runtime = RUNTIME_MPI,
                     .system_contexts = {1, 0}, .rules = ARRAY_OWNING(SddfRule, rule_clear)};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    SddfRule defaults = {0};
    bool is_sound = true;
    while (is_sound && lines[defaults.line]) {
        const char *line = g_strstrip(lines[defaults.line++]);
        g_auto(GStrv) words = NULL;
        is_sound = !*line || *line == '#' ||
                   ((g_shell_parse_argv(line, NULL, &words, NULL) ||
                     FAIL(error, "a quote is not closed")) &&
                    read_line(map, &defaults, words, error));
    }
    rule_clear(&defaults);
    if (!is_sound)
        g_prefix_error(error, "%s:%d: ", path, defaults.line);
    return is_sound && (map->rules->len ||
                        FAIL(error, "%s has no line that begins with \"record\"", path))
               ? g_steal_pointer(&map)
               : NULL;
}
