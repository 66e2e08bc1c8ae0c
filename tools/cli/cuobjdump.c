#include "cli/cuobjdump.h"

#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FLAG_64_BIT = 0x1,
    FLAG_DEBUG = 0x2,
    FLAG_LINUX = 0x10,
    FLAG_MAC = 0x20,
    FLAG_WINDOWS = 0x40
};

struct dump {
    struct dump_request request;
    const char *path; /* absolute, as cuobjdump shows it */
    size_t counts[2]; /* by kind: cubin, PTX */
    bool any_code;
};

static bool fail(fatinspect_error *error)
{
    dump_message("fatal", "%s [%s]", fatinspect_error_message(error),
                 fatinspect_status_name(fatinspect_error_code(error)));
    fatinspect_error_free(error);
    return false;
}

static void print_title(const char *kind)
{
    int length = printf("\nFatbin %s code:\n", kind) - 2;
    printf("%.*s\n", length, "================================");
}

static const char *host_name(uint64_t flags)
{
    if (flags & FLAG_LINUX)
        return "linux";
    if (flags & FLAG_MAC)
        return "mac";
    return flags & FLAG_WINDOWS ? "windows" : "unknown";
}

static void print_header(const fatinspect_image *image)
{
    static const char *const titles[] = {"<unknown kind>", "elf", "ptx", "nvvm", "tile ir"};
    static const char *const option_names[] = {NULL, NULL, "ptxasOptions", "nvvmOptions",
                                               "tileIROptions"};
    size_t kind =
        fatinspect_image_kind(image) < COUNT_OF(titles) ? fatinspect_image_kind(image) : 0;
    uint64_t flags = fatinspect_image_field(image, FATINSPECT_FIELD_FLAGS);
    const char *options = fatinspect_image_options(image);
    print_title(titles[kind]);
    printf("arch = sm%s\ncode version = [%" PRIu64 ",%" PRIu64 "]\nhost = %s\ncompile_size = %s\n",
           strchr(fatinspect_image_target(image), '_'),
           fatinspect_image_field(image, FATINSPECT_FIELD_MAJOR),
           fatinspect_image_field(image, FATINSPECT_FIELD_MINOR), host_name(flags),
           flags & FLAG_64_BIT ? "64bit" : "32bit");
    if (flags & FLAG_DEBUG)
        puts("has debug info");
    if (fatinspect_image_compression(image) != FATINSPECT_COMPRESSION_NONE)
        puts("compressed");
    if (fatinspect_image_identifier(image))
        printf("identifier = %s\n", plain(fatinspect_image_identifier(image)));
    if (option_names[kind])
        printf("%s = %s\n", option_names[kind], options ? plain(options) : "");
}

static bool print_ptx(const fatinspect_image *image)
{
    fatinspect_error *error = NULL;
    size_t size;
    char *text = fatinspect_image_read(image, &size, &error);
    if (!text)
        return fail(error);
    for (size_t i = 0; terminal_width() && i < size; i++)
        if (!strchr("\t\n\r", text[i]) && (text[i] < ' ' || text[i] > '~'))
            text[i] = '?';
    puts(text);
    free(text);
    return true;
}

/* Adds the last part of a path, without its extension and with nothing that is not plain text. */
static void append_stem(char name[NAME_MAX], const char *path, size_t length)
{
    const char *end = path + length;
    for (const char *c = path; c < end; c++)
        path = *c == '/' || *c == '\\' ? c + 1 : path;
    const char *dot = memrchr(path, '.', (size_t)(end - path));
    size_t used = strlen(name);
    for (end = dot ? dot : end; path < end && used < NAME_MAX - 64;) {
        size_t printable = printable_length(path);
        memcpy(name + used, printable ? path : "_", printable ? printable : 1);
        path += printable ? printable : 1;
        used += printable ? printable : 1;
    }
    name[used] = '\0';
}

/* After the sources where the header names them, else after the input and a count. */
static void make_name(const struct dump *dump, const fatinspect_image *image, size_t kind,
                      char name[NAME_MAX])
{
    const char *sources = fatinspect_image_identifier(image);
    name[0] = '\0';
    for (const char *at = sources; at && *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        if (*name)
            append_stem(name, "-", 1);
        append_stem(name, at, strcspn(at, " "));
    }
    if (!sources)
        append_stem(name, dump->path, strlen(dump->path));
    bool numbered = !sources && !fatinspect_fatbin_is_bare(fatinspect_image_fatbin(image));
    char suffix = fatinspect_image_suffix(image);
    size_t used = strlen(name);
    snprintf(name + used, NAME_MAX - used, "%.22s.sm_%u%.1s.%s",
             numbered ? label_of(".%zu", dump->counts[kind]).s : "", fatinspect_image_arch(image),
             kind || suffix == 'a' ? &suffix : "", kind ? "ptx" : "cubin");
}

static bool is_asked_for(const char *name, const char *parts)
{
    for (size_t length; *(parts += *parts == ','); parts += length) {
        length = strcspn(parts, ",");
        if ((length == 3 && strncmp(parts, "all", 3) == 0) ||
            memmem(name, strlen(name), parts, length))
            return true;
    }
    return false;
}

static bool extract(const struct dump *dump, const fatinspect_image *image, size_t kind,
                    const char *name)
{
    const char *options = fatinspect_image_options(image);
    if (kind)
        printf("Extracting PTX file and ptxas options %4zu: %s -arch=sm%s %s\n", dump->counts[kind],
               name, strchr(fatinspect_image_target(image), '_'), options ? plain(options) : "");
    else
        printf("Extracting ELF file %4zu: %s\n", dump->counts[kind], name);
    fatinspect_error *error = NULL;
    size_t size;
    void *payload = fatinspect_image_read(image, &size, &error);
    if (!payload)
        return fail(error);
    bool saved = save_file(AT_FDCWD, name, payload, size, true);
    if (!saved)
        dump_message("fatal", "Could not write '%s': %s", name, strerror(errno));
    free(payload);
    return saved;
}

static bool dump_image(struct dump *dump, const fatinspect_image *image)
{
    const struct dump_request *request = &dump->request;
    bool extracting = request->extract[0] || request->extract[1];
    size_t kind = fatinspect_image_kind(image) == FATINSPECT_KIND_PTX;
    if (request->arch && request->arch != fatinspect_image_arch(image))
        return true;
    if (!extracting && !request->list[0] && !request->list[1]) {
        if (!fatinspect_fatbin_is_bare(fatinspect_image_fatbin(image)))
            print_header(image);
        return !kind || !request->dump_ptx || print_ptx(image);
    }
    if (!kind && fatinspect_image_kind(image) != FATINSPECT_KIND_CUBIN)
        return true;

    char name[NAME_MAX];
    dump->counts[kind]++;
    make_name(dump, image, kind, name);
    if (!extracting && request->list[kind])
        printf("%s file %4zu: %s\n", kind ? "PTX" : "ELF", dump->counts[kind], name);
    return !request->extract[kind] || !is_asked_for(name, request->extract[kind]) ||
           extract(dump, image, kind, name);
}

static bool dump_role(struct dump *dump, const fatinspect_file *file, fatinspect_role role,
                      bool *found)
{
    const fatinspect_fatbin *fatbin;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(file, i)); i++) {
        if (fatinspect_fatbin_role(fatbin) != role)
            continue;
        *found = dump->any_code = true;
        for (size_t j = 0; j < fatinspect_fatbin_image_count(fatbin); j++)
            if (!dump_image(dump, fatinspect_fatbin_image(fatbin, j)))
                return false;
    }
    return true;
}

static bool dump_file(struct dump *dump, const fatinspect_file *file)
{
    const char *member = fatinspect_file_path(file) + strlen(dump->path);
    bool found = false;
    if (fatinspect_file_error(file))
        return fail(fatinspect_error_copy(fatinspect_file_error(file)));
    if (*member)
        printf("\nmember %s:%s:\n", plain(dump->path), plain(member + 1));
    if (fatinspect_file_format(file) == FATINSPECT_FORMAT_PTX)
        return true; /* to cuobjdump, bare PTX is no device code */
    return dump_role(dump, file, FATINSPECT_ROLE_REGISTERED, &found) &&
           ((found && !dump->request.all) ||
            dump_role(dump, file, FATINSPECT_ROLE_RELOCATABLE, &found));
}

static int conclude(const struct dump *dump)
{
    const struct dump_request *request = &dump->request;
    if (!dump->any_code) {
        dump_message("info", "File '%s' does not contain device code", dump->path);
        return DUMP_NO_DEVICE_CODE;
    }
    bool extracting = request->extract[0] || request->extract[1];
    for (size_t kind = 0; kind < 2; kind++)
        if ((extracting ? request->extract[kind] != NULL : request->list[kind]) &&
            !dump->counts[kind])
            dump_message("info", "No %s file found to extract from '%s'.%s", kind ? "PTX" : "ELF",
                         dump->path, request->all ? "" : " You may try with -all option.");
    return 0;
}

static int dump_input(struct dump *dump)
{
    struct stat status;
    if (stat(dump->path, &status) != 0 || !S_ISREG(status.st_mode)) {
        dump_message("fatal", "Could not open input file '%s'", dump->path);
        return DUMP_FATAL;
    }
    fatinspect_error *error = NULL;
    fatinspect_options options = {.size = sizeof options, .flags = FATINSPECT_SKIP_EMBEDDED};
    fatinspect_scan *scan = fatinspect_scan_new(&options, &error);
    bool ok = fatinspect_scan_add_paths(scan, &dump->path, 1, &error) || fail(error);
    for (size_t i = 0; ok && i < fatinspect_scan_file_count(scan); i++)
        ok = dump_file(dump, fatinspect_scan_file(scan, i));
    fatinspect_scan_free(scan);
    return ok ? conclude(dump) : DUMP_FATAL;
}

int cuobjdump_main(int argc, char **argv)
{
    struct dump dump = {dump_request_parse(argc, argv)};
    char folder[PATH_MAX];
    char absolute[2 * PATH_MAX];
    dump.path = dump.request.path;
    if (*dump.path != '/' && getcwd(folder, sizeof folder)) {
        snprintf(absolute, sizeof absolute, "%s/%s", folder,
                 dump.path + (strncmp(dump.path, "./", 2) ? 0 : 2));
        dump.path = absolute;
    }
    int code = dump_input(&dump);
    free(dump.request.extract[0]);
    free(dump.request.extract[1]);
    return output_finish(0) ? DUMP_FATAL : code;
}
