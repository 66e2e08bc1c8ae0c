/* `fatinspect cuobjdump`: the listing modes of cuobjdump 13.2, for scripts that parse them. */
#include "render/cuobjdump.h"
#include "cli/commands.h"
#include "core/text/characters.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The exit statuses of cuobjdump. */
enum {
    DUMP_FATAL = 1,
    DUMP_NO_DEVICE_CODE = 255
};

/* What to do with the cubins, or with the PTX files. */
struct kind_request {
    bool list;
    char *extract; /* parts of names, separated by commas, to be freed; or NULL */
};

struct dump_request {
    const char *path;
    struct kind_request elf, ptx;
    bool dump_ptx, dump_resources, all;
    unsigned arch;
};

static const char help[] =
    "Usage: fatinspect cuobjdump [OPTION]... FILE\n"
    "Replace cuobjdump's listing modes, with the same output, file names and exit status.\n\n"
    "A link named cuobjdump that points to fatinspect does the same. With no option, the\n"
    "header of each image is shown. For JSON, use `fatinspect list --json`.\n\n"
    "Options:\n"
    "  -lelf, --list-elf                 list the cubins\n"
    "  -lptx, --list-ptx                 list the PTX files\n"
    "  -xelf, --extract-elf NAMES        save the cubins whose names contain one of NAMES, or all\n"
    "  -xptx, --extract-ptx NAMES        save PTX files in the same way\n"
    "  -ptx, --dump-ptx                  show the PTX text too\n"
    "  -res-usage, --dump-resource-usage show the registers and memory of each function too\n"
    "  -arch, --gpu-architecture ARCH    only this arch, such as sm_90\n"
    "  -all, --all-fatbin                also read the relocatable fatbins of a linked file\n"
    "  -h, --help                        show this help\n"
    "  -V, --version                     show the version\n";

PRINTF_LIKE(2, 0)
static void write_message(const char *level, const char *format, va_list arguments)
{
    char text[8192];
    vsnprintf(text, sizeof text, format, arguments);
    fflush(stdout);
    char *escaped = plain_copy(text);
    fprintf(stderr, "cuobjdump %-8s: %s\n", level, escaped);
    free(escaped);
}

PRINTF_LIKE(1, 2) static void inform(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message("info", format, arguments);
    va_end(arguments);
}

PRINTF_LIKE(1, 2) static _Noreturn void fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message("fatal", format, arguments);
    va_end(arguments);
    program_finish(0);
    _exit(DUMP_FATAL);
}

static void fatal_on(const fatinspect_error *error)
{
    if (error)
        fatal("%s [%s]", fatinspect_error_message(error),
              fatinspect_status_name(fatinspect_error_code(error)));
}

/* cuobjdump's command line has its own conventions. */
struct reader {
    char **rest; /* the word in hand, and those after it */
    const char *value;
};

static bool is_switch(const struct reader *reader, const char *brief, const char *full)
{
    return strcmp(*reader->rest, brief) == 0 || strcmp(*reader->rest, full) == 0;
}

/* The value follows an equals sign, or is the next word. */
static bool is_option(struct reader *reader, const char *brief, const char *full)
{
    const char *word = *reader->rest;
    size_t length = strcspn(word, "=");
    const char *name = word[1] == '-' ? full : brief;
    if (length != strlen(name) || strncmp(word, name, length) != 0)
        return false;
    reader->value = word[length] ? word + length + 1 : *++reader->rest;
    if (!reader->value)
        fatal("argument expected after '%s'", word);
    return true;
}

/* Unlike cuobjdump 13.2, this takes archs that its toolkit has dropped or does not know yet. */
static unsigned read_arch(const char *value)
{
    char *end = NULL;
    unsigned long arch = strncmp(value, "sm_", 3) == 0 ? strtoul(value + 3, &end, 10) : 0;
    if (arch < 10 || arch > 999 || (*end && strcmp(end, "a") != 0 && strcmp(end, "f") != 0))
        fatal("Value '%s' is not defined for option 'gpu-architecture'", value);
    return (unsigned)arch;
}

static void add_names(char **list, const char *names)
{
    char *longer = text_of("%s,%s", *list ? *list : "", names);
    free(*list);
    *list = longer;
}

static void read_option(struct reader *reader, struct dump_request *request)
{
    if (is_switch(reader, "-lelf", "--list-elf")) {
        request->elf.list = true;
    } else if (is_switch(reader, "-lptx", "--list-ptx")) {
        request->ptx.list = true;
    } else if (is_switch(reader, "-ptx", "--dump-ptx")) {
        request->dump_ptx = true;
    } else if (is_switch(reader, "-res-usage", "--dump-resource-usage")) {
        request->dump_resources = true;
    } else if (is_switch(reader, "-all", "--all-fatbin")) {
        request->all = true;
    } else if (is_option(reader, "-xelf", "--extract-elf")) {
        add_names(&request->elf.extract, reader->value);
    } else if (is_option(reader, "-xptx", "--extract-ptx")) {
        add_names(&request->ptx.extract, reader->value);
    } else if (is_option(reader, "-arch", "--gpu-architecture")) {
        request->arch = read_arch(reader->value);
    } else if (is_switch(reader, "-h", "--help")) {
        fputs(help, stdout);
        _exit(program_finish(0));
    } else if (is_switch(reader, "-V", "--version")) {
        printf("fatinspect %s, standing in for the listing modes of cuobjdump, release 13.2\n",
               fatinspect_version());
        _exit(program_finish(0));
    } else {
        fatal("Option '%s' is not supported by fatinspect's stand-in, which has -lelf, -lptx, "
              "-xelf, -xptx, -ptx, -res-usage, -arch and -all",
              *reader->rest);
    }
}

/* Exits on --help, --version and wrong usage. */
static struct dump_request dump_request_parse(int argc, char **argv)
{
    struct dump_request request = {0};
    size_t paths = 0;
    for (struct reader reader = {argv + 1}; reader.rest < argv + argc; reader.rest++) {
        if (**reader.rest == '-') {
            read_option(&reader, &request);
        } else {
            request.path = *reader.rest;
            paths++;
        }
    }
    if (paths != 1)
        fatal("Name one file; see --help");
    return request;
}

struct dump {
    struct dump_request request;
    struct page page;
    const char *path; /* absolute, as cuobjdump shows it */
    size_t elf_count, ptx_count;
    bool any_code;
};

static bool is_ptx(const fatinspect_image *image)
{
    return fatinspect_image_kind(image) == FATINSPECT_KIND_PTX;
}

static bool is_extracting(const struct dump_request *request)
{
    return request->elf.extract || request->ptx.extract;
}

static void dump_entry(struct dump *dump, const fatinspect_image *image)
{
    fatinspect_error *error = NULL;
    if (!fatinspect_fatbin_is_bare(fatinspect_image_fatbin(image)))
        print_cuobjdump_header(&dump->page, image);
    if (dump->request.dump_resources && fatinspect_image_kind(image) == FATINSPECT_KIND_CUBIN) {
        fatinspect_image_walk_resources(image, print_cuobjdump_resources, &dump->page, &error);
    } else if (dump->request.dump_ptx && is_ptx(image)) {
        size_t size;
        char *text = fatinspect_image_read(image, &size, &error);
        if (text)
            print_cuobjdump_ptx(&dump->page, text, size);
        free(text);
    }
    fatal_on(error);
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

static void extract(struct page *page, const fatinspect_image *image, size_t number,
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
    if (payload)
        fatinspect_save(name, payload, size, FATINSPECT_SAVE_NO_FOLLOW, &error);
    fatal_on(error);
    free(payload);
}

static void dump_image(struct dump *dump, const fatinspect_image *image)
{
    const struct dump_request *request = &dump->request;
    if (request->arch && request->arch != fatinspect_image_arch(image))
        return;
    if (!is_extracting(request) && !request->elf.list && !request->ptx.list) {
        dump_entry(dump, image);
        return;
    }
    if (!is_ptx(image) && fatinspect_image_kind(image) != FATINSPECT_KIND_CUBIN)
        return;

    const struct kind_request *wanted = is_ptx(image) ? &request->ptx : &request->elf;
    size_t number = is_ptx(image) ? ++dump->ptx_count : ++dump->elf_count;
    char name[NAME_MAX];
    make_name(dump, image, number, name);
    if (!is_extracting(request) && wanted->list)
        print(&dump->page, "%s file %4zu: %s\n", is_ptx(image) ? "PTX" : "ELF", number, name);
    if (wanted->extract && is_asked_for(name, wanted->extract))
        extract(&dump->page, image, number, name);
}

/* Returns whether the file has a fatbin with this role. */
static bool dump_role(struct dump *dump, const fatinspect_file *file, fatinspect_role role)
{
    bool found = false;
    const fatinspect_fatbin *fatbin;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(file, i)); i++) {
        if (fatinspect_fatbin_role(fatbin) != role)
            continue;
        found = dump->any_code = true;
        for (size_t j = 0; j < fatinspect_fatbin_image_count(fatbin); j++)
            dump_image(dump, fatinspect_fatbin_image(fatbin, j));
    }
    return found;
}

static void dump_file(struct dump *dump, const fatinspect_file *file)
{
    struct page *page = &dump->page;
    const fatinspect_package *parent = fatinspect_file_parent(file);
    fatal_on(fatinspect_file_error(file));
    if (parent)
        print(page, "\nmember %s:%s:\n", plain(page, fatinspect_package_path(parent)),
              plain(page, fatinspect_file_member(file)));
    if (fatinspect_file_format(file) == FATINSPECT_FORMAT_PTX)
        return; /* to cuobjdump, bare PTX is no device code */
    if (!dump_role(dump, file, FATINSPECT_ROLE_REGISTERED) || dump->request.all)
        dump_role(dump, file, FATINSPECT_ROLE_RELOCATABLE);
}

static void tell_if_none(const struct dump *dump, const struct kind_request *wanted, size_t count,
                         const char *kind)
{
    if (!count && (is_extracting(&dump->request) ? wanted->extract != NULL : wanted->list))
        inform("No %s file found to extract from '%s'.%s", kind, dump->path,
               dump->request.all ? "" : " You may try with -all option.");
}

static int conclude(const struct dump *dump)
{
    if (!dump->any_code) {
        inform("File '%s' does not contain device code", dump->path);
        return DUMP_NO_DEVICE_CODE;
    }
    tell_if_none(dump, &dump->request.elf, dump->elf_count, "ELF");
    tell_if_none(dump, &dump->request.ptx, dump->ptx_count, "PTX");
    return 0;
}

static int dump_input(struct dump *dump)
{
    struct stat status;
    if (stat(dump->path, &status) != 0 || !S_ISREG(status.st_mode))
        fatal("Could not open input file '%s'", dump->path);
    fatinspect_error *error = NULL;
    fatinspect_options options = {.size = sizeof options, .flags = FATINSPECT_SKIP_EMBEDDED};
    fatinspect_scan *scan = fatinspect_scan_new(&options, &error);
    fatinspect_scan_add_paths(scan, &dump->path, 1, &error);
    fatal_on(error);
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        dump_file(dump, fatinspect_scan_file(scan, i));
    fatinspect_scan_free(scan);
    return conclude(dump);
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
