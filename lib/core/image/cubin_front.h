/*
 * Reads a cubin from its first bytes (its front), so that the rest need not be decompressed.
 * docs/format.md describes the layout that this relies on. Call each function again with a longer
 * front until the function is done.
 *
 * The section names (.shstrtab) are at offset 64, and the symbol names (.strtab) come next. Both
 * tables start with the same bytes, so the start of the second table marks the end of the first. In
 * ABI 8, the notes follow the symbol table and the debug sections. They are found by their type and
 * owner.
 */
#pragma once

#include "core/image/code.h"

enum front_result {
    FRONT_DONE,
    FRONT_TOO_SHORT,
    FRONT_UNUSUAL /* only the section table can tell */
};

/* All zero is ready to start; release it with free(reader.kernels.items). */
struct front_reader {
    size_t at;                   /* how far it has come */
    ARRAY(const char *) kernels; /* these point into the front, which must not move */
    size_t names_end;            /* of the table of section names, once that is known */
    size_t functions;            /* whose attributes it has passed */
    bool is_in_attributes;
    bool may_be_demanding;
};

/* Finds the names of the kernels, in no order. If memory runs out, the result is FRONT_UNUSUAL. */
enum front_result fatinspect_front_kernels(struct front_reader *reader, struct bytes front,
                                           const fatinspect_options *limits);
/*
 * Finds the toolkit and the source arch, in a `code` that fatinspect_cubin_identify() has filled.
 */
enum front_result fatinspect_front_notes(struct front_reader *reader, struct bytes front,
                                         struct code *code);
/*
 * Once the kernels are found: looks through their attributes for a block or a cluster that is
 * required, and that some GPU may not give.
 */
enum front_result fatinspect_front_demands(struct front_reader *reader, struct bytes front);
