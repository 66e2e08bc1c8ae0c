/*
 * The kinds of evidence that show whether a gap (code that does not run) is intended or a fault.
 * kernel/intent.c finds the evidence.
 */
#pragma once

#include "fatinspect.h"

fatinspect_intent fatinspect_intent_of(fatinspect_evidence evidence);
/* A sentence, or NULL where the blockers say it all. */
const char *fatinspect_evidence_text(fatinspect_evidence evidence);
