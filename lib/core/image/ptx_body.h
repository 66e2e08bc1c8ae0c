/* Decides whether the body of a PTX kernel does any work. */
#pragma once

#include "core/image/code.h"
#include "core/image/ptx_lexer.h"

/* `lexer` is on the brace that opens the body, which ends at `end`. */
enum body fatinspect_ptx_judge_body(struct lexer lexer, const char *end);
