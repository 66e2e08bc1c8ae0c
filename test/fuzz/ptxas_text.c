/* What precompiling reads as text: the options of an entry, and a compiler's version. */
#include "target.h"

#include "core/image/ptx.h"
#include "rewrite/precompile/compilers.h"
#include "rewrite/precompile/ptxas_options.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    REQUIRE(text);
    struct ptxas_options options = fatinspect_ptxas_options(text);
    REQUIRE(options.count <= MOST_PTXAS_OPTIONS && !(options.count && *options.unknown.s));
    for (size_t i = 0; i < options.count; i++)
        REQUIRE(!strpbrk(options.words[i].s, "/.@ ") && !equal(options.words[i].s, "-o"));
    struct program program = fatinspect_program_version(text);
    REQUIRE(!program.release || *program.version.s);
    size_t length = strlen(text);
    fatinspect_ptx_drop_suffix(text);
    REQUIRE(strlen(text) == length);
    free(text);
    return 0;
}
