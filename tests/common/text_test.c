#include "common/files.h"
#include "common/text.h"
#include "common/text_file.h"
#include "tests/support/unit.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

TEST(reads_files_as_people_save_them)
{
    const struct {
        const char *bytes;
        size_t size;
    } forms[] = {BYTES("é\nb\n"), BYTES("\xef\xbb\xbfé\r\nb\r\n"), BYTES("é\rb\r"),
                 BYTES("\xe9\nb\n\x1a"), BYTES("\xff\xfe\xe9\0\n\0b\0\n\0")};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        assert_true(file_write("text", forms[i].bytes, forms[i].size, NULL));
        g_autofree char *text = text_read_file("text", 100, NULL);
        assert_string_equal(text, "é\nb\n");
    }
}

TEST(a_long_utf16_file_reads_the_same_whole_and_by_line)
{
    enum { LINES = 100000 };
    g_autoptr(GString) bytes = g_string_new("\xfe\xff");
    for (int i = 0; i < LINES; i++) /* some piece ends inside a surrogate pair */
        g_string_append_len(bytes, "\xd8\x3d\xde\x00\0\n", 6);
    assert_true(file_write("long", bytes->str, bytes->len, NULL));
    g_autofree char *text = text_read_file("long", 1 << 20, NULL);
    assert_int_equal(strlen(text), LINES * strlen("\U0001F600\n"));
    g_autoptr(Lines) lines = lines_open("long", NULL);
    int count = 0;
    for (const char *line; (line = lines_next(lines, NULL)); count++)
        assert_string_equal(line, "\U0001F600");
    assert_int_equal(count, LINES);
}

TEST(refuses_endless_and_binary_files)
{
    GError *error = NULL;
    assert_null(text_read_file("/dev/zero", 1 << 20, &error));
    assert_error(error, "larger than the limit");
    assert_true(file_write("binary", "a\0b", 3, NULL));
    assert_null(text_read_file("binary", 100, &error));
    assert_error(error, "binary is not a text file");
}

TEST(splits_words_and_drops_comments)
{
    g_auto(GStrv) words = text_words("\thost\u00a0n1  rate = 5M # no");
    g_autofree char *joined = g_strjoinv("|", words);
    assert_string_equal(joined, "host|n1|rate=5M");
}

TEST(names_cannot_steer_a_terminal)
{
    g_autofree char *text = text_printable("a\033[2J\n\xff日本");
    assert_string_equal(text, "a\\x1b[2J\\n\uFFFD日本");
    assert_int_equal(text_columns("日本a"), 5);
}

TEST(long_text_is_cut_by_its_columns)
{
    const struct {
        const char *text;
        int width;
        bool keeps_end;
        const char *cut;
    } cases[] = {{"solve", 5, false, "solve"},    {"solver", 5, false, "solv…"},
                 {"main.c:12", 5, true, "…c:12"}, {"日本語", 5, false, "日本…"},
                 {"日本語", 4, true, "…語"},      {"ab", 1, false, "…"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *cut = text_cut(cases[i].text, cases[i].width, cases[i].keeps_end);
        assert_string_equal(cut, cases[i].cut);
    }
}

RUN_TESTS(T(reads_files_as_people_save_them), T(a_long_utf16_file_reads_the_same_whole_and_by_line),
          T(refuses_endless_and_binary_files), T(splits_words_and_drops_comments),
          T(names_cannot_steer_a_terminal), T(long_text_is_cut_by_its_columns))
