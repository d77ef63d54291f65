/* random_program c|f|f90 SEED: prints a program of nested loops, calls and early exits. It counts
 * its own loops and calls, and prints each one's line and count. */
#include "common/base.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUTINES = 3, MAX_DEPTH = 4, MAX_LINES = 4000 };

typedef struct {
    GRand *random;
    bool is_c, is_fixed;
    int line, labels, depth, routine;
    int loops[MAX_DEPTH], continues[MAX_DEPTH], breaks[MAX_DEPTH]; /* a line, and labels */
} Maker;

static void say(Maker *maker, int label, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void say(Maker *maker, int label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf(maker->is_c ? (label ? "l%d: %s\n" : "%.0d%s\n") : "%5.0d %s\n", label, text);
    maker->line++;
}

static int pick(Maker *maker, int count)
{
    return g_rand_int_range(maker->random, 0, count);
}

static void count_next_line(Maker *maker)
{
    say(maker, 0, maker->is_c ? "n[%d]++;" : "N(%d) = N(%d) + 1", maker->line + 2, maker->line + 2);
}

static void write_exit(Maker *maker)
{
    int level = pick(maker, maker->depth), chance = 5 + pick(maker, 12), kind = pick(maker, 6);
    g_autofree char *action =
        kind == 0   ? g_strdup(maker->is_c ? "LEAVE" : "RETURN")
        : kind == 1 ? g_strdup_printf(maker->is_c ? "goto l%d" : "GO TO %d", maker->breaks[level])
        : kind == 2 ? g_strdup_printf(maker->is_c ? "goto l%d" : "GOTO %d", maker->continues[level])
        : maker->is_c ? g_strdup(kind == 3 ? "break" : "continue")
        : maker->is_fixed
            ? g_strdup(kind == 3 ? "EXIT" : "CYCLE")
            : g_strdup_printf("%s d%d", kind == 3 ? "exit" : "cycle", maker->loops[level]);
    if (maker->is_c) {
        say(maker, 0, "if (NEXT() %% %d == 0) %s;", chance, action);
    } else if (maker->is_fixed) {
        say(maker, 0, "K = MOD(K * 75 + 74, 65537)");
        printf("      IF (MOD(K, %d) ! it's continued\nC     past a comment\n     &   .EQ. 0) %s\n",
               chance, action);
        maker->line += 3;
    } else {
        say(maker, 0, "k = mod(k * 75 + 74, 65537); if (mod(k, %d) == 0) &", chance);
        say(maker, 0, "  & %s ! done", action);
    }
}

static void write_block(Maker *maker);

static void write_loop(Maker *maker)
{
    int depth = maker->depth++, last = maker->continues[depth] = ++maker->labels,
        after = maker->breaks[depth] = ++maker->labels, rounds = 2 + pick(maker, 5),
        form = pick(maker, 3);
    count_next_line(maker);
    maker->loops[depth] = maker->line + 1;
    if (maker->is_c)
        say(maker, 0, form ? "for (i%d = 0; i%d++ < %d;) {" : "i%d = 0; while (i%d++ < %d) {",
            depth, depth, rounds);
    else if (maker->is_fixed)
        say(maker, 0, form ? "DO %d I%d = 1, %d" : "D O%d,I%d=1,%d", last, depth, rounds);
    else
        say(maker, 0, "d%d: do i%d = 1, %d", maker->loops[depth], depth, rounds);
    write_block(maker);
    say(maker, last,
        maker->is_c       ? ";}"
        : maker->is_fixed ? (form == 1 ? "END DO" : "K = K + 1")
                          : "end do d%d",
        maker->loops[depth]);
    say(maker, after, maker->is_c ? ";" : "CONTINUE");
    maker->depth--;
}

static void write_shared_nest(Maker *maker)
{
    int last = ++maker->labels;
    count_next_line(maker);
    say(maker, 0, "DO %d J1 = 1, 3", last);
    count_next_line(maker);
    say(maker, 0, "DO %d J2 = 1, 4", last);
    say(maker, 0, "IF (J2 .EQ. 2) GO TO %d", last);
    say(maker, 0, "K = K + J2");
    say(maker, last, "IF (MOD(K, 29) .EQ. 0) RETURN");
}

static void write_block(Maker *maker)
{
    for (int left = 2 + pick(maker, 2); left--;) {
        int kind = pick(maker, 7);
        if (kind < 3 && maker->depth < MAX_DEPTH - 1) {
            write_loop(maker);
        } else if (kind == 3 && maker->routine) {
            count_next_line(maker);
            say(maker, 0, maker->is_c ? "r%d();" : "CALL R%d()", pick(maker, maker->routine));
        } else if (kind == 4 && maker->is_fixed) {
            write_shared_nest(maker);
        } else if (maker->depth) {
            write_exit(maker);
        }
    }
}

static void write_routine(Maker *maker)
{
    if (maker->is_c) {
        say(maker, 0, "void r%d(void) { int i0, i1, i2;", maker->routine);
    } else {
        say(maker, 0, "SUBROUTINE R%d", maker->routine);
        say(maker, 0, "COMMON K, N(%d)", MAX_LINES);
    }
    write_loop(maker);
    write_block(maker);
    say(maker, 0, maker->is_c ? "}" : "END");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
    Maker maker = {random, g_str_equal(argv[1], "c"), .is_fixed = g_str_equal(argv[1], "f")};
    if (maker.is_c) {
        say(&maker, 0, "#include <stdio.h>");
        say(&maker, 0, "#define NEXT() (k = (k * 75 + 74) %% 65537)");
        say(&maker, 0, "#define LEAVE return");
        say(&maker, 0, "int k, n[%d];", MAX_LINES);
    }
    for (; maker.routine < ROUTINES; maker.routine++)
        write_routine(&maker);
    if (maker.is_c) {
        printf("int main(void) { r0(); r1(); r2(); r2(); r2();\n"
               "for (int i = 0; i < %d; i++) if (n[i]) printf(\"%%d %%d\\n\", i, n[i]); }\n",
               MAX_LINES);
        return 0;
    }
    printf("      PROGRAM MAIN\n      COMMON K, N(%d)\n      CALL R0; CALL R1; CALL R2; CALL R2; "
           "CALL R2\n      DO I = 1, %d\n"
           "      IF (N(I) .GT. 0) PRINT '(I0, 1X, I0)', I, N(I)\n      END DO\n      END\n",
           MAX_LINES, MAX_LINES);
    return 0;
}
