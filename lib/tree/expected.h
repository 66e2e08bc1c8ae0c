/*
 * Finds the format that a file's name suggests. If the contents are in no known format, it decides
 * whether that is an error.
 */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

enum expected {
    EXPECT_ANYTHING,
    EXPECT_BINARY_OR_TEXT, /* an ending such as .lib or .a, which other programs use too */
    EXPECT_BINARY,
    EXPECT_ARCHIVE,
    EXPECT_PACKAGE /* an archive that a package manager installs */
};

/* Looks past the ending of a compressor, such as .gz. */
enum expected fatinspect_expected_by_name(const char *name);

static inline bool expects_binary(enum expected expected)
{
    return expected == EXPECT_BINARY_OR_TEXT || expected == EXPECT_BINARY;
}

static inline bool expects_archive(enum expected expected)
{
    return expected >= EXPECT_ARCHIVE;
}

bool fatinspect_is_all_zeros(struct bytes bytes);
/* Fails with the damage, if a file that starts so cannot be what is expected. `start` has a NUL
 * after it. */
bool fatinspect_check_unknown_bytes(enum expected expected, struct bytes start,
                                    fatinspect_error **error);
