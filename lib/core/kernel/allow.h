/* Decides which gaps the user's `allow` list accepts. */
#pragma once

#include "core/verdict/answer.h"

#define SPECIALISED "specialised"

/* The code by which findings and `allow` lists name a gap. */
const char *fatinspect_gap_code(const fatinspect_answer *answer);
/* Whether a NULL-ended list, which may itself be NULL, has this word. */
bool fatinspect_list_has(const char *const *list, const char *word);
/*
 * `part` is the answer for one of the fatbins of `file`, or `file` again. `reason` is that of
 * `part`, or of one of its kernels.
 */
bool fatinspect_gap_is_allowed(const fatinspect_answer *file, const fatinspect_answer *part,
                               fatinspect_reason reason, const char *const *allow);
/* Case and _ for - make no difference. "specialized" and "intended" mean SPECIALISED. */
bool fatinspect_spells_code(const char *typed, const char *code);
/* Whether a list such as `allow` or `deny` names that gap: by its intent, its reason or its file's
 * verdict. */
bool fatinspect_list_names_gap(const fatinspect_answer *file, const fatinspect_answer *part,
                               fatinspect_reason reason, const char *const *list);
