#include "package/names.h"

#include "core/base/array.h"
#include "core/target/release.h"

#include <stdio.h>
#include <strings.h>

bool fatinspect_is_library_name(const char *name)
{
    for (const char *at = name; (at = strstr(at, ".so")); at++)
        if (!at[3] || (at[3] == '.' && strspn(at + 3, ".0123456789") == strlen(at + 3)))
            return true;
    return false;
}

bool fatinspect_is_gpu_code_name(const char *name)
{
    return ends_with(name, ".cubin") || ends_with(name, ".fatbin");
}

bool fatinspect_is_windows_name(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && (!strcasecmp(ending, ".dll") || !strcasecmp(ending, ".pyd") ||
                      !strcasecmp(ending, ".exe"));
}

bool fatinspect_is_driver_library(const char *name)
{
    static const char *const starts[] = {"libcuda.so",  "libcudadebugger.", "libnvidia-",
                                         "libnvcuvid.", "libnvoptix.",      NULL};
    return starts_with_any(name, starts);
}

bool fatinspect_may_be_binary(const char *path)
{
    return fatinspect_is_library_name(base_name(path)) || fatinspect_is_gpu_code_name(path) ||
           fatinspect_is_windows_name(path) || ends_with(path, ".ptx") ||
           starts_with(path, "bin/") || strstr(path, "/bin/");
}

unsigned fatinspect_runtime_version(const char *name)
{
    const char *digits = starts_with(name, "libcudart") ? strstr(name, ".so.") : NULL;
    unsigned parts[2] = {0};
    if (!digits)
        return 0;
    digits += strlen(".so.");
    fatinspect_read_dotted(&digits, parts, 2);
    return parts[0] < 100 && parts[1] < 10 ? VERSION(parts[0], parts[1]) : 0;
}
