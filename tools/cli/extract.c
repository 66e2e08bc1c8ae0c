/* `fatinspect extract` */
#include "cli/commands.h"
#include "cli/judged.h"
#include "common/answer_json.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct extraction {
    const struct args *args;
    const char *folder; /* NULL for stdout */
    int folder_fd;
    struct label stem;
    size_t written;
    uint64_t bytes;
};

struct selection {
    const fatinspect_image **images;
    size_t count;
};

struct lookup {
    const char *wanted;
    bool found;
};

static void compare_item(const char *item, void *data)
{
    struct lookup *lookup = data;
    lookup->found |= strcasecmp(item, lookup->wanted) == 0;
}

/* True if the option is absent, or if one of its lists has `wanted`. */
static bool allows(const struct args *args, const char *option, const char *wanted)
{
    struct lookup lookup = {wanted, !args_has(args, option)};
    for (size_t i = 0; i < args->given_count; i++)
        if (strcmp(args->given[i].name, option) == 0)
            split_list(args->given[i].value, compare_item, &lookup);
    return lookup.found;
}

static bool is_selected(const struct args *args, const struct judged *judged,
                        const fatinspect_image *image)
{
    size_t fatbin = fatinspect_fatbin_index(fatinspect_image_fatbin(image));
    bool chosen = !judged->gpus->count;
    for (size_t i = 0; i < judged->gpus->count; i++)
        chosen |= judged_fatbin(judged, i, fatbin) &&
                  fatinspect_answer_image(judged_fatbin(judged, i, fatbin)) == image;
    return chosen && allows(args, "arch", fatinspect_image_target(image)) &&
           allows(args, "kind", fatinspect_kind_name(fatinspect_image_kind(image))) &&
           allows(args, "fatbin", label_of("%zu", fatbin).s) &&
           allows(args, "image", label_of("%zu.%zu", fatbin, fatinspect_image_index(image)).s);
}

static struct selection select_images(const struct args *args, const struct judged *judged)
{
    struct selection selection = {0};
    const fatinspect_fatbin *fatbin;
    const fatinspect_image *image;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(judged->file, i)); i++) {
        for (size_t j = 0; (image = fatinspect_fatbin_image(fatbin, j)); j++) {
            if (!is_selected(args, judged, image))
                continue;
            if (!fatinspect_image_is_extractable(image)) {
                note(
                    "%s: image %zu.%zu (%s) is skipped: its payload is obfuscated or in an unknown "
                    "compression",
                    fatinspect_file_path(judged->file), i, j, fatinspect_image_target(image));
                continue;
            }
            selection.images = grow(selection.images, selection.count, sizeof(fatinspect_image *));
            selection.images[selection.count++] = image;
        }
    }
    return selection;
}

/* From the name of the file on disk, never that of a member; a number tells inputs apart. */
static struct label stem_of(const fatinspect_file *file, size_t index, size_t count)
{
    const char *path = fatinspect_file_path(file);
    size_t end = strcspn(path, "!");
    size_t start = end;
    while (start && path[start - 1] != '/')
        start--;
    struct label stem =
        label_of("%.*s", (int)(end - start < 100 ? end - start : 100), path + start);
    for (char *c = stem.s; *c; c++)
        if (!isalnum((unsigned char)*c) && (c == stem.s || !strchr(".-+", *c)))
            *c = '_';
    return count > 1 ? label_of("%s.file%zu", stem.s, index) : stem;
}

static struct label name_of(const char *stem, const fatinspect_image *image)
{
    fatinspect_kind kind = fatinspect_image_kind(image);
    return label_of("%s.%zu.%zu.%s.%s", stem,
                    fatinspect_fatbin_index(fatinspect_image_fatbin(image)),
                    fatinspect_image_index(image), fatinspect_image_target(image),
                    kind == FATINSPECT_KIND_UNKNOWN ? "bin" : fatinspect_kind_name(kind));
}

static bool receive(const fatinspect_image *image, const void *payload, size_t size, void *data)
{
    struct extraction *extraction = data;
    extraction->written++;
    extraction->bytes += size;
    if (!extraction->folder)
        return fwrite(payload, 1, size, stdout) == size;
    struct label name = name_of(extraction->stem.s, image);
    if (!save_file(extraction->folder_fd, name.s, payload, size,
                   args_has(extraction->args, "force")))
        die(EXIT_BAD_INPUT, "cannot write %s/%s: %s", extraction->folder, name.s, strerror(errno));
    if (args_has(extraction->args, "json")) {
        json_object(NULL);
        json_string("name", name.s);
        json_number("fatbin", fatinspect_fatbin_index(fatinspect_image_fatbin(image)));
        json_number("image", fatinspect_image_index(image));
        json_string("target", fatinspect_image_target(image));
        json_number("size", size);
        json_end();
    }
    return true;
}

static void open_folder(struct extraction *extraction)
{
    char *path = copy_text(extraction->folder, strlen(extraction->folder));
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    if ((mkdir(path, 0777) != 0 && errno != EEXIST) ||
        (extraction->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        die(EXIT_BAD_INPUT, "cannot write to the folder %s: %s", path, strerror(errno));
    free(path);
}

static void refuse_to_overwrite(const struct extraction *extraction,
                                const struct selection *selection, const char *stem)
{
    struct stat status;
    for (size_t i = 0; i < selection->count; i++) {
        struct label name = name_of(stem, selection->images[i]);
        if (fstatat(extraction->folder_fd, name.s, &status, AT_SYMLINK_NOFOLLOW) == 0)
            die(EXIT_USAGE, "%s/%s exists, so nothing was written; --force replaces it",
                extraction->folder, name.s);
    }
}

static void extract_file(struct extraction *extraction, const fatinspect_file *file,
                         const struct selection *selection)
{
    bool json = args_has(extraction->args, "json");
    fatinspect_error *error = NULL;
    if (json) {
        json_object(NULL);
        json_string("path", fatinspect_file_path(file));
        json_array("extracted");
    }
    fatinspect_images_read(selection->images, selection->count, receive, extraction, &error);
    if (error && !ferror(stdout))
        report_input(error);
    if (json) {
        json_end();
        json_status(file, error);
        json_end();
    }
    fatinspect_error_free(error);
}

static void extract_all(struct extraction *extraction, const fatinspect_scan *scan,
                        const struct selection *selections)
{
    size_t count = fatinspect_scan_file_count(scan);
    bool json = args_has(extraction->args, "json");
    if (extraction->folder)
        open_folder(extraction);
    for (size_t i = 0; extraction->folder && !args_has(extraction->args, "force") && i < count; i++)
        refuse_to_overwrite(extraction, &selections[i],
                            stem_of(fatinspect_scan_file(scan, i), i, count).s);
    if (json) {
        json_start();
        json_string("folder", extraction->folder);
        json_array("files");
    }
    for (size_t i = 0; i < count; i++) {
        extraction->stem = stem_of(fatinspect_scan_file(scan, i), i, count);
        extract_file(extraction, fatinspect_scan_file(scan, i), &selections[i]);
    }
    progress_clear();
    if (json) {
        json_end();
        json_scan_notes(scan);
        json_end();
    } else if (extraction->folder) {
        printf("Wrote %s (%s) to %s\n", count_text(extraction->written, "image").s,
               size_text(extraction->bytes).s, plain(extraction->folder));
    }
}

static const char *folder_from(const struct args *args)
{
    const char *folder = args_has(args, "output") ? args_value(args, "output") : ".";
    if (strcmp(folder, "-") != 0 && !args_has(args, "stdout"))
        return folder;
    if (args_has(args, "json"))
        die(EXIT_USAGE, "--json and the images cannot both go to standard output");
    if (terminal_width())
        die(EXIT_USAGE, "images are not written to a terminal; pipe or redirect the output");
    return NULL;
}

static int run(const struct args *args)
{
    struct extraction extraction = {args, folder_from(args)};
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_scan *scan = scan_operands(args);
    size_t count = fatinspect_scan_file_count(scan);
    struct selection *selections = allocate(count, sizeof *selections);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct judged judged = judge(fatinspect_scan_file(scan, i), &gpus, 0);
        selections[i] = select_images(args, &judged);
        total += selections[i].count;
        judged_release(&judged);
    }
    if (total || args_has(args, "json"))
        extract_all(&extraction, scan, selections);
    if (!total)
        note("no image matches; `fatinspect list` shows what there is");
    for (size_t i = 0; i < count; i++)
        free(selections[i].images);
    free(selections);
    fatinspect_scan_free(scan);
    gpus_release(&gpus);
    return total ? EXIT_PASSED : EXIT_NO;
}

static const struct option_spec options[] = {
    {"output", "FOLDER", "where to write (default: the current folder)", 'o'},
    {"stdout", NULL, "write the images to standard output, one after another"},
    {"force", NULL, "replace files that exist", 'f'},
    {"arch", "LIST", "only these targets, such as sm_90a,compute_80"},
    {"kind", "LIST", "only these kinds: cubin, ptx, tile-ir"},
    {"fatbin", "LIST", "only these fatbins, numbered as in `list`"},
    {"image", "LIST", "only these images, numbered as in `list`: 3.0,3.1"},
    {0},
};

const struct command extract_command = {
    .name = "extract",
    .operands = "PATH...",
    .summary = "Write decoded images to files",
    .details = "Files are named INPUT.FATBIN.IMAGE.TARGET.KIND. With --gpu or --device, only\n"
               "the images that the driver chooses are written. Exits with 1 if none matches.\n\n"
               "  fatinspect extract libfoo.so --gpu H100 -o cubins\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = {options, gpu_options, input_options},
    .run = run,
};
