/* Versions of Python packages, and ranges of them, as PEP 440 defines them. */
#pragma once

#include "core/base/text.h"

/* In this order, "and" is the lesser of two and "or" the greater. */
enum truth {
    IS_MALFORMED = -1,
    DOES_NOT_HOLD,
    MAY_HOLD,
    HOLDS
};

static inline enum truth truth_of(bool holds)
{
    return holds ? HOLDS : DOES_NOT_HOLD;
}

/* `range` is such as ">=1.2, !=1.3.*". Pre-releases count, as they do once they are installed. */
enum truth fatinspect_version_is_in(const char *version, const char *range);
