#include "cli/cuobjdump.h"

#include "cli/commands.h"
#include "common/plain_text.h"
#include "render/cuobjdump.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct dump {
    struct dump_request request;
    struct page page;
    const char *path; /* absolute, as cuobjdump shows it */
    size_t elf_count, ptx_count;
    bool any_code;
};

static bool fail(fatinspect_error *error)
{
    dump_message("fatal", "%s [%s]", fatinspect_error_message(error),
                 fatinspect_status_name(fatinspect_error_code(error)));
    fatinspect_error_free(error);
    return false;
}

static bool is_ptx(const fatinspect_image *image)
{
    return fatinspect_image_kind(image) == FATINSPECT_KIND_PTX;
}

static bool is_extracting(const struct dump_request *request)
{
    return request->elf.extract || request->ptx.extract;
}

static bool dump_ptx(struct dump *dump, const fatinspect_image *image)
{
    fatinspect_error *error = NULL;
    size_t size;
    char *text = fatinspect_image_read(image, &size, &error);
    if (!text)
        return fail(error);
    print_cuobjdump_ptx(&dump->page, text, size);
    free(text);
    return true;
}

static bool dump_resources(struct dump *dump, const fatinspect_image *image)
{
    fatinspect_error *error = NULL;
    return fatinspect_image_walk_resources(image, print_cuobjdump_resources, &dump->page, &error) ||
           fail(error);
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
static void make_name(const struct dump *dump, const fatinspect_image *image, size_t number,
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
             numbered ? label_of(".%zu", number).s : "", fatinspect_image_arch(image),
             is_ptx(image) || suffix == 'a' ? &suffix : "", is_ptx(image) ? "ptx" : "cubin");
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

static bool extract(struct page *page, const fatinspect_image *image, size_t number,
                    const char *name)
{
    const char *options = fatinspect_image_options(image);
    if (is_ptx(image))
        print(page, "Extracting PTX file and ptxas options %4zu: %s -arch=sm%s %s\n", number, name,
              strchr(fatinspect_image_target(image), '_'), options ? plain(page, options) : "");
    else
        print(page, "Extracting ELF file %4zu: %s\n", number, name);
    fatinspect_error *error = NULL;
    size_t size;
    void *payload = fatinspect_image_read(image, &size, &error);
    bool saved = payload && fatinspect_save(name, payload, size, FATINSPECT_SAVE_NO_FOLLOW, &error);
    free(payload);
    return saved || fail(error);
}

static bool dump_image(struct dump *dump, const fatinspect_image *image)
{
    const struct dump_request *request = &dump->request;
    if (request->arch && request->arch != fatinspect_image_arch(image))
        return true;
    if (!is_extracting(request) && !request->elf.list && !request->ptx.list) {
        if (!fatinspect_fatbin_is_bare(fatinspect_image_fatbin(image)))
            print_cuobjdump_header(&dump->page, image);
        if (request->dump_resources && fatinspect_image_kind(image) == FATINSPECT_KIND_CUBIN)
            return dump_resources(dump, image);
        return !is_ptx(image) || !request->dump_ptx || dump_ptx(dump, image);
    }
    if (!is_ptx(image) && fatinspect_image_kind(image) != FATINSPECT_KIND_CUBIN)
        return true;

    const struct kind_request *wanted = is_ptx(image) ? &request->ptx : &request->elf;
    size_t number = is_ptx(image) ? ++dump->ptx_count : ++dump->elf_count;
    char name[NAME_MAX];
    make_name(dump, image, number, name);
    if (!is_extracting(request) && wanted->list)
        print(&dump->page, "%s file %4zu: %s\n", is_ptx(image) ? "PTX" : "ELF", number, name);
    return !wanted->extract || !is_asked_for(name, wanted->extract) ||
           extract(&dump->page, image, number, name);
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
    struct page *page = &dump->page;
    const fatinspect_package *parent = fatinspect_file_parent(file);
    bool found = false;
    if (fatinspect_file_error(file))
        return fail(fatinspect_error_copy(fatinspect_file_error(file)));
    if (parent)
        print(page, "\nmember %s:%s:\n", plain(page, fatinspect_package_path(parent)),
              plain(page, fatinspect_file_member(file)));
    if (fatinspect_file_format(file) == FATINSPECT_FORMAT_PTX)
        return true; /* to cuobjdump, bare PTX is no device code */
    return dump_role(dump, file, FATINSPECT_ROLE_REGISTERED, &found) &&
           ((found && !dump->request.all) ||
            dump_role(dump, file, FATINSPECT_ROLE_RELOCATABLE, &found));
}

static void tell_if_none(const struct dump *dump, const struct kind_request *wanted, size_t count,
                         const char *kind)
{
    if (!count && (is_extracting(&dump->request) ? wanted->extract != NULL : wanted->list))
        dump_message("info", "No %s file found to extract from '%s'.%s", kind, dump->path,
                     dump->request.all ? "" : " You may try with -all option.");
}

static int conclude(const struct dump *dump)
{
    if (!dump->any_code) {
        dump_message("info", "File '%s' does not contain device code", dump->path);
        return DUMP_NO_DEVICE_CODE;
    }
    tell_if_none(dump, &dump->request.elf, dump->elf_count, "ELF");
    tell_if_none(dump, &dump->request.ptx, dump->ptx_count, "PTX");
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
    struct dump dump = {dump_request_parse(argc, argv), page_open(stdout)};
    char folder[PATH_MAX];
    char absolute[2 * PATH_MAX];
    dump.path = dump.request.path;
    if (*dump.path != '/' && getcwd(folder, sizeof folder)) {
        snprintf(absolute, sizeof absolute, "%s/%s", folder,
                 dump.path + (strncmp(dump.path, "./", 2) ? 0 : 2));
        dump.path = absolute;
    }
    int code = dump_input(&dump);
    free(dump.request.elf.extract);
    free(dump.request.ptx.extract);
    page_close(&dump.page);
    return program_finish(0) ? DUMP_FATAL : code;
}
