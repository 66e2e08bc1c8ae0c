/* What each kind of evidence means. kernel/intent.c finds it. */
#pragma once

#include "fatinspect.h"

fatinspect_intent fatinspect_intent_of(fatinspect_evidence evidence);
/* A sentence, or NULL where the blockers say it all. */
const char *fatinspect_evidence_text(fatinspect_evidence evidence);
