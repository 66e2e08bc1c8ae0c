/* PTX text. Every `text` here must have a NUL after it. */
#pragma once

#include "image/code.h"

enum ptx_sign {
    PTX_NO,
    PTX_UNDECIDED, /* nothing but comments so far */
    PTX_YES
};

/* Whether the first directive is .version, as it must be. */
enum ptx_sign fatinspect_ptx_sniff(const char *text);
bool fatinspect_ptx_parse(const char *text, const fatinspect_options *limits, struct code *code,
                          fatinspect_error **error);
