#include "render/cuobjdump.h"

#include <inttypes.h>
#include <string.h>

enum {
    FLAG_64_BIT = 0x1,
    FLAG_DEBUG = 0x2,
    FLAG_LINUX = 0x10,
    FLAG_MAC = 0x20,
    FLAG_WINDOWS = 0x40
};

static void print_title(struct page *page, const char *kind)
{
    int length = print(page, "\nFatbin %s code:\n", kind) - 2;
    print(page, "%.*s\n", length, "================================");
}

static const char *host_name(uint64_t flags)
{
    if (flags & FLAG_LINUX)
        return "linux";
    if (flags & FLAG_MAC)
        return "mac";
    return flags & FLAG_WINDOWS ? "windows" : "unknown";
}

void print_cuobjdump_header(struct page *page, const fatinspect_image *image)
{
    static const char *const titles[] = {"<unknown kind>", "elf", "ptx", "nvvm", "tile ir"};
    static const char *const option_names[] = {NULL, NULL, "ptxasOptions", "nvvmOptions",
                                               "tileIROptions"};
    size_t kind =
        fatinspect_image_kind(image) < COUNT_OF(titles) ? fatinspect_image_kind(image) : 0;
    uint64_t flags = fatinspect_image_field(image, FATINSPECT_FIELD_FLAGS);
    const char *options = fatinspect_image_options(image);
    print_title(page, titles[kind]);
    print(page,
          "arch = sm%s\ncode version = [%" PRIu64 ",%" PRIu64 "]\nhost = %s\ncompile_size = %s\n",
          strchr(fatinspect_image_target(image), '_'),
          fatinspect_image_field(image, FATINSPECT_FIELD_MAJOR),
          fatinspect_image_field(image, FATINSPECT_FIELD_MINOR), host_name(flags),
          flags & FLAG_64_BIT ? "64bit" : "32bit");
    if (flags & FLAG_DEBUG)
        print_line(page, "has debug info");
    if (fatinspect_image_compression(image) != FATINSPECT_COMPRESSION_NONE)
        print_line(page, "compressed");
    if (fatinspect_image_identifier(image))
        print(page, "identifier = %s\n", plain(page, fatinspect_image_identifier(image)));
    if (option_names[kind] && fatinspect_image_field(image, FATINSPECT_FIELD_OPTIONS_OFFSET))
        print(page, "%s = %s\n", option_names[kind], options ? plain(page, options) : "");
}

void print_cuobjdump_ptx(struct page *page, char *text, size_t size)
{
    for (size_t i = 0; page->width && i < size; i++)
        if (!strchr("\t\n\r", text[i]) && (text[i] < ' ' || text[i] > '~'))
            text[i] = '?';
    print_line(page, text);
}

bool print_cuobjdump_resources(const fatinspect_resources *it, void *page)
{
    if (it->function) {
        print(page, " Function %s:\n  REG:%" PRIu64 " STACK:", plain(page, it->function),
              it->registers);
        print(page, "%s SHARED:%" PRIu64 " LOCAL:%" PRIu64,
              it->stack < 0 ? "UNKNOWN" : label_of("%" PRId64, it->stack).s, it->shared, it->local);
    } else {
        print(page, "\nResource usage:\n Common:\n  GLOBAL:%" PRIu64, it->global);
    }
    for (size_t i = 0; i < it->bank_count; i++)
        print(page, " CONSTANT[%u]:%" PRIu64, it->bank_numbers[i], it->bank_sizes[i]);
    if (it->function)
        print(page, " TEXTURE:%" PRIu64 " SURFACE:%" PRIu64 " SAMPLER:%" PRIu64, it->textures,
              it->surfaces, it->samplers);
    print(page, "\n");
    return true;
}
