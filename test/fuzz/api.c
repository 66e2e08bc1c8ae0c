/* The public API, with every getter, on any kind of input. */
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct outcome outcome = exercise_memory(data, size, &small_limits);
    REQUIRE(!met(outcome, FATINSPECT_NO_MEMORY) && !met(outcome, FATINSPECT_STOPPED));
    return 0;
}
