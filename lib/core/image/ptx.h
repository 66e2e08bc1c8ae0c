/* Parses PTX text. Every `text` here must end with a NUL. */
#pragma once

#include "core/image/code.h"
#include "core/image/symbols.h"

enum ptx_sign {
    PTX_NO,
    PTX_UNDECIDED, /* nothing but comments so far */
    PTX_YES
};

/* Whether the first directive is .version, as it must be. */
enum ptx_sign fatinspect_ptx_sniff(const char *text);
bool fatinspect_ptx_parse(const char *text, const fatinspect_options *limits, struct code *code,
                          fatinspect_error **error);
struct ptx_extent {
    size_t size;
    bool may_go_on; /* the text ran out before anything that is no PTX came */
};

/* How much of a text that starts with .version is whole statements of one module. */
struct ptx_extent fatinspect_ptx_measure(const char *text);
/* Fills in only the target, the version and the size of addresses. */
bool fatinspect_ptx_read_header(const char *text, struct code *code, fatinspect_error **error);
/* Turns a target such as sm_90a into sm_90. */
void fatinspect_ptx_drop_suffix(char *text);
/* Fills an empty table. Text that is no PTX gives what can be made of it, and no error. */
bool fatinspect_ptx_read_symbols(const char *text, const fatinspect_options *limits,
                                 struct symbol_table *table, fatinspect_error **error);
/* Whether a line ends in CR alone after a // comment, which for CUDA's compiler goes on. */
bool fatinspect_ptx_has_cr_in_comment(const char *text);
