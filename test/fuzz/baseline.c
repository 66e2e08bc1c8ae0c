/* Files of accepted findings. */
#include "target.h"

#include "core/io/text_file.h"
#include "gate/baseline.h"
#include "gate/origins.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct baseline baseline = {0};
    fatinspect_error *error = NULL;
    char *text = fatinspect_text_of((struct bytes){data, size}, &error);
    bool ok = text && fatinspect_baseline_parse(text, &baseline, &error);
    free(text);
    REQUIRE(ok == !error);
    for (size_t i = 0; ok && i < baseline.lines.count; i++) {
        const char *line = baseline.lines.items[i];
        REQUIRE(*line && !strpbrk(line, "\t\r\n") && !strstr(line, "  "));
        REQUIRE(!i || strcmp(baseline.lines.items[i - 1], line) < 0);
    }
    struct origins sides[2] = {{{baseline.origins.items, baseline.origins.count}},
                               {{baseline.origins.items, baseline.origins.count}}};
    struct pairing pairing;
    if (ok && fatinspect_origins_pair(sides, &pairing, &baseline.arena, NULL))
        for (size_t i = 0; i < baseline.origins.count; i++)
            REQUIRE(pairing.partners[0][i] == i);
    fatinspect_baseline_release(&baseline);
    fatinspect_error_free(error);
    return 0;
}
