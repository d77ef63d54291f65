/* Spells out the tracer's codes, and the templates that it used before them. */
#pragma once

#include "trace/format/board.h"
#include "trace/run/record.h"

/* Before version 3, a template was a head, and then records of one time that were remembered as
 * number `subject`. Its use was just a head. */
enum { TEMPLATES = 256, TEMPLATE_MAX_WORDS = 5 };

typedef struct {
    size_t words;
    uint64_t records[TEMPLATE_MAX_WORDS + sizeof(Record) / RECORD_WORD];
} Expansion;

/* All zeros to begin with. */
typedef struct {
    Expansion *templates; /* NULL until there is one; the owner frees it */
    Expansion last;
    CollectiveRecord collective; /* that was begun last */
} Abbreviations;

static inline bool is_template(RecordType type)
{
    return type == RECORD_TEMPLATE || type == RECORD_TEMPLATE_USE;
}

static inline int64_t code_elapsed_ns(const uint8_t *code)
{
    return (int64_t)(code[1] | code[2] << 8) * GRAIN_NS;
}

/* Each result has no words if it names what does not exist. */
const Expansion *abbreviations_recall_template(Abbreviations *known, const RecordHead *head);
const Expansion *abbreviations_expand_code(Abbreviations *known, const uint8_t *code,
                                           int64_t time_ns, const Board *board);
