/* The table of all kinds of finding. The core's reasons and statuses are finding codes too. */
#pragma once

#include "core/base/error.h"

struct finding_kind {
    const char *code;
    fatinspect_severity severity; /* the least; a case can make it worse */
    unsigned uses;
    const char *remedy; /* where the case has none of its own */
    const char *topic;  /* see fatinspect_code_topic() */
    uint64_t flag;      /* of the policy that makes a check look for it */
};

enum {
    GATE = 1 << 0,  /* `allow` and `deny` take its code */
    DOCTOR = 1 << 1 /* its place in the table is its rank in a diagnosis */
};

/* A code that has no row gets an empty one. */
const struct finding_kind *fatinspect_kind_of(const char *code);
/* For a diagnosis: lower is worse, within one severity. Other codes get UNRANKED. */
size_t fatinspect_rank_of_code(const char *code);
#define UNRANKED 1000

/* Fails unless `allow` or `deny` may have this word. `verb` is "allowed" or "denied". */
bool fatinspect_code_is_known(const char *code, const char *verb, fatinspect_error **error);
/* The flags of a policy without which a check would not look for these codes. */
uint64_t fatinspect_flag_to_seek(const char *code);
uint64_t fatinspect_flags_to_seek(const char *const *codes);
