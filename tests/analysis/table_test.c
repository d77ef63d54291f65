#include "analysis/causes/table.h"
#include "analysis/template.h"
#include "tests/support/unit.h"

static char *manual;

__attribute__((constructor)) static void read_manual(void)
{
    g_autofree char *path = g_canonicalize_filename(__FILE__ "/../../../docs/analysis.md", NULL);
    g_file_get_contents(path, &manual, NULL, NULL);
}

TEST(the_manual_lists_every_cause_with_its_kind)
{
    static const char *const kinds[] = {[KIND_HOST] = "host",
                                        [KIND_STORAGE] = "storage",
                                        [KIND_LAUNCH] = "launch",
                                        [KIND_NETWORK] = "network",
                                        [KIND_OWN] = "the job's own"};
    CAUSES_EACH (cause) {
        g_autofree char *row = g_strdup_printf("\n| `%s` | %s |", cause->name, kinds[cause->kind]);
        assert_contains(manual, row);
        assert_ptr_equal(cause_named(cause->name), cause);
    }
}

TEST(every_template_is_well_formed)
{
    CAUSES_EACH (cause) {
        const char *const templates[] = {cause->subject,
                                         cause->evidence,
                                         cause->advice,
                                         cause->headline ? cause->headline : "",
                                         cause->live ? cause->live : "",
                                         cause->untraced ? cause->untraced : ""};
        for (size_t i = 0; i < G_N_ELEMENTS(templates); i++) {
            g_autofree char *ended = g_strconcat(templates[i], "$", NULL),
                            *text = template_fill(ended, NULL);
            assert_true(g_str_has_suffix(text, "$"));
            assert_null(strpbrk(text, "{}[]|"));
        }
    }
}

RUN_TESTS(T(the_manual_lists_every_cause_with_its_kind), T(every_template_is_well_formed))
