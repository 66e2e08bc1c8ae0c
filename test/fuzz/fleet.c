/* The CSV of nvidia-smi. */
#include "target.h"

#include "core/target/fleet.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    fatinspect_fleet fleet = {0};
    fatinspect_error *error = NULL;
    bool ok = fatinspect_fleet_parse(text, &fleet, &error);
    REQUIRE(ok == !error && (!ok || fleet.devices.count));
    for (size_t i = 0; ok && i < fleet.devices.count; i++)
        REQUIRE(fleet.devices.items[i].fleet_count && fleet.devices.items[i].arch);
    free(fleet.devices.items);
    fatinspect_error_free(error);
    free(text);
    return 0;
}
