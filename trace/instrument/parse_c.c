/* pmon-parse-c FILE [FLAG]...: prints a C file's constructs as JSON. It is a program of its own, so
 * that no other pays for loading libclang. */
#include "common/json.h"
#include "common/search.h"
#include "trace/instrument/construct.h"

#include <clang-c/Index.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    int64_t start, end;
    char *name;
} Macro;

/* A goto and its label, or a switch and one of its cases. */
typedef struct {
    size_t from, to;
} Jump;

typedef struct {
    CXFile file;
    const char *text;
    size_t size;
    GArray *constructs, *macros, *jumps;
    bool has_atomics;
} Parse;

/* What surrounds a cursor. */
typedef struct {
    Parse *parse;
    const char *function, *reason;
    int depth;
    size_t switch_at;
} Context;

static char *take_text(CXString string)
{
    char *text = g_strdup(clang_getCString(string));
    clang_disposeString(string);
    return text;
}

/* Where it is written, or where the macro that it comes from is. */
static size_t offset_of(const Parse *parse, CXSourceLocation place, int *line)
{
    CXFile file;
    unsigned offset, number;
    clang_getExpansionLocation(place, &file, &number, NULL, &offset);
    if (line)
        *line = (int)number;
    return clang_File_isEqual(file, parse->file) ? offset : SIZE_MAX;
}

static size_t start_of(const Parse *parse, CXCursor cursor)
{
    return offset_of(parse, clang_getRangeStart(clang_getCursorExtent(cursor)), NULL);
}

static const Macro *macro_at(const Parse *parse, size_t offset)
{
    guint after = first_after(parse->macros, (int64_t)offset);
    const Macro *macro = after ? ARRAY_AT(Macro, parse->macros, after - 1) : NULL;
    return macro && (int64_t)offset < macro->end ? macro : NULL;
}

/* The #pragma that applies to what begins at an offset, or NULL. Comments, other directives and
 * macros that stand alone may lie between. */
static char *pragma_before(const Parse *parse, size_t offset)
{
    static GRegex *pattern;
    pattern =
        pattern
            ? pattern
            : g_regex_new("(?:^[ \\t]*#[ \\t]*pragma|_Pragma[ \\t]*\\()((?:\\\\\\r?\\n|[^\\n])*)\\n"
                          "(?:\\s|//[^\\n]*+|/\\*(?>[\\s\\S]*?\\*/)|#[^\\n]*+)*+\\z",
                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    size_t from = offset > 2000 ? offset - 2000 : 0, last = offset;
    g_autofree char *before = g_strdup_printf("%.*s\n", (int)(offset - from), parse->text + from);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(pattern, before, 0, &match))
        return g_match_info_fetch(match, 1);
    while (last && g_ascii_isspace(parse->text[last - 1]))
        last--;
    const Macro *macro = last ? macro_at(parse, last - 1) : NULL;
    return macro ? g_strdup("in a macro, and perhaps collapse") : NULL;
}

static Construct *add(Context *context, CXCursor cursor, ConstructKind kind, char *name)
{
    Parse *parse = context->parse;
    CXSourceRange extent = clang_getCursorExtent(cursor);
    Construct construct = {kind, context->depth++, .name = name,
                           .function = g_strdup(context->function)};
    construct.start = offset_of(parse, clang_getRangeStart(extent), &construct.line);
    construct.end =
        MIN(offset_of(parse, clang_getRangeEnd(extent), &construct.last_line), parse->size);
    const Macro *macro = macro_at(parse, construct.start);
    if (context->reason)
        construct_skip(&construct, "%s", context->reason);
    if (macro && kind != KIND_FUNCTION)
        construct_skip(&construct, "it comes from the macro %s", macro->name);
    g_array_append_val(parse->constructs, construct);
    return ARRAY_AT(Construct, parse->constructs, parse->constructs->len - 1);
}

static void add_loop(Context *context, CXCursor cursor)
{
    const Macro *macro = macro_at(context->parse, start_of(context->parse, cursor));
    if (macro && clang_getCursorKind(cursor) == CXCursor_DoStmt) /* the usual wrapping of a macro */
        return;
    Construct *loop = add(context, cursor, KIND_LOOP, NULL);
    g_autofree char *pragma = pragma_before(context->parse, loop->start);
    if (!pragma)
        return;
    construct_skip(loop, "a #pragma or a macro before it applies to it");
    if (g_regex_match_simple("collapse|simd|ordered|tile|acc|target", pragma, G_REGEX_RAW, 0))
        context->reason = "a #pragma applies to the loops around it";
}

static enum CXChildVisitResult find_literal(CXCursor cursor, CXCursor parent, CXClientData found)
{
    *(bool *)found |= clang_getCursorKind(cursor) == CXCursor_CompoundLiteralExpr;
    return CXChildVisit_Recurse;
}

static void add_call(Context *context, CXCursor cursor)
{
    g_autofree char *name = take_text(clang_getCursorSpelling(cursor));
    if (g_regex_match_simple("^(__|pmon_)", name, 0, 0))
        return;
    const Parse *parse = context->parse;
    Construct *call =
        add(context, cursor, kind_of_call(name), g_strdup(*name ? name : "a pointer"));
    bool has_literal = false;
    clang_visitChildren(cursor, find_literal, &has_literal);
    if (call->end <= call->start || parse->text[call->end - 1] != ')' ||
        macro_at(parse, call->end - 1))
        construct_skip(call, "it ends inside a macro");
    if (has_literal)
        construct_skip(call, "a compound literal in it would not live as long");
    if (g_regex_match_simple("^(_?(sig)?setjmp|alloca|vfork|(get|swap)context)$", name, 0, 0))
        construct_skip(call, "it depends on the frame that calls it");
}

static enum CXChildVisitResult visit(CXCursor cursor, CXCursor parent, CXClientData data)
{
    Context context = *(Context *)data;
    Parse *parse = context.parse;
    size_t at = start_of(parse, cursor);
    enum CXCursorKind kind = clang_getCursorKind(cursor);
    if (at == SIZE_MAX || kind == CXCursor_ParmDecl ||
        kind == CXCursor_UnaryExpr || /* sizeof calls nothing */
        (kind == CXCursor_VarDecl && clang_Cursor_getStorageClass(cursor) == CX_SC_Static))
        return CXChildVisit_Continue;
    g_autofree char *pragma = parse->has_atomics && !clang_isExpression(clang_getCursorKind(parent))
                                  ? pragma_before(parse, at)
                                  : NULL;
    if (pragma && strstr(pragma, "atomic"))
        context.reason = "its statement is atomic";
    if (kind == CXCursor_ForStmt || kind == CXCursor_WhileStmt || kind == CXCursor_DoStmt)
        add_loop(&context, cursor);
    else if (kind == CXCursor_CallExpr)
        add_call(&context, cursor);
    else if (kind == CXCursor_SwitchStmt)
        context.switch_at = at;
    else if (kind == CXCursor_CaseStmt || kind == CXCursor_DefaultStmt)
        g_array_append_vals(parse->jumps, &(Jump){context.switch_at, at}, 1);
    else if (kind == CXCursor_LabelRef)
        g_array_append_vals(parse->jumps,
                            &(Jump){at, start_of(parse, clang_getCursorReferenced(cursor))}, 1);
    else if (kind == CXCursor_IndirectGotoStmt || kind == CXCursor_AddrLabelExpr)
        g_array_append_vals(parse->jumps, &(Jump){at, SIZE_MAX}, 1);
    clang_visitChildren(cursor, visit, &context);
    return CXChildVisit_Continue;
}

static void check_jumps(Parse *parse, guint first)
{
    for (guint i = first; i < parse->constructs->len; i++) {
        Construct *construct = ARRAY_AT(Construct, parse->constructs, i);
        ARRAY_EACH (const Jump, jump, parse->jumps) {
            bool is_from_inside = jump->from >= construct->start && jump->from < construct->end;
            if (jump->to == SIZE_MAX && construct->kind == KIND_LOOP)
                construct_skip(construct, "its function has a computed goto");
            else if (!is_from_inside && jump->to > construct->start && jump->to < construct->end)
                construct_skip(construct, "a goto or a case jumps into it");
        }
    }
    g_array_set_size(parse->jumps, 0);
}

/* Macros come before all declarations. */
static enum CXChildVisitResult visit_top(CXCursor cursor, CXCursor parent, CXClientData data)
{
    Parse *parse = data;
    size_t start = start_of(parse, cursor);
    if (start != SIZE_MAX && clang_getCursorKind(cursor) == CXCursor_MacroExpansion &&
        !macro_at(parse, start)) {
        size_t end = offset_of(parse, clang_getRangeEnd(clang_getCursorExtent(cursor)), NULL);
        Macro macro = {(int64_t)start, (int64_t)MIN(end, parse->size),
                       take_text(clang_getCursorSpelling(cursor))};
        g_array_append_val(parse->macros, macro);
    } else if (start != SIZE_MAX && clang_getCursorKind(cursor) == CXCursor_FunctionDecl &&
               clang_isCursorDefinition(cursor)) {
        g_autofree char *name = take_text(clang_getCursorSpelling(cursor));
        Context context = {parse, .function = name};
        add(&context, cursor, KIND_FUNCTION, g_strdup(name));
        guint first = parse->constructs->len;
        clang_visitChildren(cursor, visit, &context);
        check_jumps(parse, first);
    }
    return CXChildVisit_Continue;
}

/* One in a system header is most likely of something that only gcc knows, and does no harm. */
static char *first_error(CXTranslationUnit unit)
{
    for (unsigned i = 0; i < clang_getNumDiagnostics(unit); i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(unit, i);
        enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(diagnostic);
        char *text =
            severity == CXDiagnostic_Fatal ||
                    (severity == CXDiagnostic_Error &&
                     !clang_Location_isInSystemHeader(clang_getDiagnosticLocation(diagnostic)))
                ? take_text(clang_formatDiagnostic(diagnostic, CXDiagnostic_DisplaySourceLocation))
                : NULL;
        clang_disposeDiagnostic(diagnostic);
        if (text)
            return text;
    }
    return NULL;
}

static json_t *constructs_to_json(const GArray *constructs)
{
    json_t *list = json_array();
    ARRAY_EACH (const Construct, each, constructs)
        json_array_append_new(
            list, json_pack("{si si si si so so so sI sI}", "kind", each->kind, "depth",
                            each->depth, "line", each->line, "last_line", each->last_line, "name",
                            json_text(each->name), "function", json_text(each->function), "reason",
                            json_text(each->reason), "start", (json_int_t)each->start, "end",
                            (json_int_t)each->end));
    return list;
}

int main(int argc, char **argv)
{
    CXIndex index = clang_createIndex(0, 0);
    CXTranslationUnit unit =
        argc < 2
            ? NULL
            : clang_parseTranslationUnit(index, argv[1], (const char *const *)argv + 2, argc - 2,
                                         NULL, 0, CXTranslationUnit_DetailedPreprocessingRecord);
    g_autofree char *error = unit ? first_error(unit) : g_strdup("libclang cannot read it");
    g_autoptr(GArray) constructs = constructs_new(), macros = ARRAY_OF(Macro),
                      jumps = ARRAY_OF(Jump);
    if (!error) {
        Parse parse = {clang_getFile(unit, argv[1]), .constructs = constructs, .macros = macros,
                       .jumps = jumps};
        parse.text = clang_getFileContents(unit, parse.file, &parse.size);
        parse.has_atomics = g_strstr_len(parse.text, (gssize)parse.size, "atomic") != NULL;
        clang_visitChildren(clang_getTranslationUnitCursor(unit), visit_top, &parse);
    }
    g_autoptr(json_t) document = json_pack("{so so}", "error", json_text(error), "constructs",
                                           constructs_to_json(constructs));
    ARRAY_EACH (const Macro, macro, macros)
        g_free(macro->name);
    clang_disposeTranslationUnit(unit);
    clang_disposeIndex(index);
    return json_dumpf(document, stdout, JSON_COMPACT) != 0;
}
