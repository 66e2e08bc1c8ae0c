#include "common/label.h"

#include "common/program.h"
#include "core/text/characters.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct label label_of(const char *format, ...)
{
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.s, sizeof label.s, format, arguments);
    va_end(arguments);
    return label;
}

void label_append(struct label *label, const char *separator, const char *text)
{
    *label = label_of("%s%s%s", label->s, *label->s ? separator : "", text);
}

struct label size_text(uint64_t bytes)
{
    struct label label;
    fatinspect_size_in_words(bytes, label.s, sizeof label.s);
    return label;
}

struct label count_text(uint64_t count, const char *noun)
{
    return label_of("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct label duration_text(double seconds)
{
    if (seconds < 100)
        return label_of("%.0f s", seconds < 1 ? 1 : seconds);
    return seconds < 6000 ? label_of("%.0f min", seconds / 60) : label_of("%.1f h", seconds / 3600);
}

struct label version_text(unsigned version)
{
    return label_of("%u.%u", version / 1000, version % 1000 / 10);
}

struct label branch_text(unsigned cuda_version)
{
    unsigned branch = fatinspect_driver_branch(cuda_version);
    return branch ? label_of("%u", branch) : version_text(cuda_version);
}

struct label driver_text(unsigned cuda_version)
{
    unsigned branch = fatinspect_driver_branch(cuda_version);
    return branch ? label_of("driver %u (CUDA %s)", branch, version_text(cuda_version).s)
                  : label_of("a driver for CUDA %s", version_text(cuda_version).s);
}

struct label device_text(const fatinspect_device *device)
{
    char *name = plain_copy(fatinspect_device_name(device));
    const char *target = fatinspect_device_target(device);
    int number = fatinspect_device_number(device);
    unsigned driver = fatinspect_device_driver(device);
    struct label text = label_of("%s%s%s%s%s", number < 0 ? "" : label_of("device %d, ", number).s,
                                 name, strcmp(name, target) != 0 ? label_of(" (%s)", target).s : "",
                                 driver ? " with " : "", driver ? driver_text(driver).s : "");
    free(name);
    return text;
}

struct label cuda_error_text(int cuda_error)
{
    const char *meaning = fatinspect_cuda_error_text(cuda_error);
    return label_of("error %d%s%s", cuda_error, meaning ? ", " : "", meaning ? meaning : "");
}

bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool is_plain(const char *text)
{
    const char *end = text + strlen(text);
    for (size_t length = 1; length; text += length) {
        text += skip_simple_text(text, (size_t)(end - text));
        length = printable_length(text);
    }
    return !*text;
}

char *plain_copy(const char *text)
{
    char *copy = allocate(strlen(text) + 1, strlen("\\xNN"));
    for (char *end = copy; *text;) {
        size_t length = printable_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
    return copy;
}
