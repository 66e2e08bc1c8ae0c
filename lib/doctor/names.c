#include "doctor/names.h"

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

bool fatinspect_is_extra_library(const char *name)
{
    static const char *const starts[] = {"libnccl",       "libcudnn",   "libcutensor",
                                         "libcusparseLt", "libnvshmem", NULL};
    return starts_with_any(name, starts);
}

bool fatinspect_is_framework(const char *name)
{
    static const char *const frameworks[] = {"torch",           "pytorch",        "libtorch",
                                             "tensorflow",      "tensorflow-gpu", "tensorflow-base",
                                             "paddlepaddle-gpu"};
    for (size_t i = 0; i < COUNT_OF(frameworks); i++)
        if (equal(name, frameworks[i]))
            return true;
    return false;
}

/* Reads "11.3", "113", "92" or "12". */
static struct cuda_tag read_tag(const char *name, const char *digits)
{
    const char *end = digits;
    unsigned parts[2] = {0};
    bool dotted = strspn(digits, "0123456789") <= 2;
    size_t count = fatinspect_read_dotted(&end, parts, dotted ? 2 : 1);
    struct cuda_tag tag = {0, count == 2, (size_t)(digits - name), (size_t)(end - name)};
    if (count == 1 && parts[0] >= 80) {
        parts[1] = parts[0] % 10;
        parts[0] /= 10;
        tag.has_minor = true;
    }
    if (parts[0] >= 8 && parts[0] < 30 && parts[1] < 10)
        tag.version = VERSION(parts[0], parts[1]);
    return tag;
}

struct cuda_tag fatinspect_cuda_tag(const char *name)
{
    for (const char *at = name; (at = strstr(at, "cu")); at++) {
        const char *digits = at + (starts_with(at, "cuda") ? 4 : 2);
        if (!is_digit(*digits) || (at > name && is_letter(at[-1])))
            continue;
        struct cuda_tag tag = read_tag(name, digits);
        if (tag.version)
            return tag;
    }
    return (struct cuda_tag){0};
}

struct label fatinspect_cuda_tag_text(struct cuda_tag tag)
{
    struct label label = fatinspect_version_text(tag.version);
    if (!tag.has_minor)
        label.s[strcspn(label.s, ".")] = '\0';
    return label;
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
