/* `fatinspect extract` */
#include "cli/commands.h"
#include "cli/image_filter.h"
#include "render/extraction.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct extraction {
    const char *folder; /* NULL for stdout */
    bool force;
    /* For the file in hand. */
    struct label stem;
    struct extracted_file *extracted;
};

struct selection {
    const fatinspect_image **images;
    size_t count;
};

static struct selection select_images(const struct image_filter *filter,
                                      const struct file_result *result)
{
    struct selection selection = {0};
    const fatinspect_fatbin *fatbin;
    const fatinspect_image *image;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(result->file, i)); i++) {
        for (size_t j = 0; (image = fatinspect_fatbin_image(fatbin, j)); j++) {
            if (!image_is_wanted(filter, result, image))
                continue;
            if (!fatinspect_image_is_extractable(image)) {
                note(
                    "%s: image %zu.%zu (%s) is skipped: its payload is obfuscated or in an unknown "
                    "compression",
                    fatinspect_file_path(result->file), i, j, fatinspect_image_target(image));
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
    for (const fatinspect_package *package = fatinspect_file_parent(file); package;
         package = fatinspect_package_parent(package))
        path = fatinspect_package_path(package);
    struct label stem = label_of("%.100s", basename(path));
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

/* Free the result. */
static char *path_in(const char *folder, const char *name)
{
    size_t size = strlen(folder) + strlen(name) + sizeof "/";
    char *path = allocate(size, 1);
    snprintf(path, size, "%s/%s", folder, name);
    return path;
}

static bool receive(const fatinspect_image *image, const void *payload, size_t size, void *data)
{
    struct extraction *extraction = data;
    if (!extraction->folder)
        return fwrite(payload, 1, size, stdout) == size;
    struct label name = name_of(extraction->stem.s, image);
    char *path = path_in(extraction->folder, name.s);
    fatinspect_error *error = NULL;
    fatinspect_save(path, payload, size,
                    FATINSPECT_SAVE_NO_FOLLOW | (extraction->force ? 0 : FATINSPECT_SAVE_NEW),
                    &error);
    die_on(error);
    free(path);
    struct extracted_file *extracted = extraction->extracted;
    extracted->images[extracted->count++] =
        (struct extracted_image){image, copy_text(name.s, sizeof name.s), size};
    return true;
}

/* Makes the folders that lead to it, too. */
static void make_folder(const char *folder)
{
    char *path = path_in(folder, ".");
    int cause = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        cause = mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
    }
    struct stat status;
    if (!*folder || stat(path, &status) != 0)
        die(EXIT_BAD_INPUT, "cannot write to the folder %s: %s", folder,
            strerror(!*folder ? ENOENT
                     : cause  ? cause
                              : errno));
    free(path);
}

static void refuse_to_overwrite(const char *folder, const struct selection *selection,
                                const char *stem)
{
    struct stat status;
    for (size_t i = 0; i < selection->count; i++) {
        char *path = path_in(folder, name_of(stem, selection->images[i]).s);
        if (lstat(path, &status) == 0)
            die(EXIT_USAGE, "%s exists, so nothing was written; --force replaces it", path);
        free(path);
    }
}

static void extract_all(struct extraction *extraction, const fatinspect_scan *scan,
                        const struct selection *selections, struct extracted_file *files)
{
    size_t count = fatinspect_scan_file_count(scan);
    if (extraction->folder)
        make_folder(extraction->folder);
    for (size_t i = 0; extraction->folder && !extraction->force && i < count; i++)
        refuse_to_overwrite(extraction->folder, &selections[i],
                            stem_of(fatinspect_scan_file(scan, i), i, count).s);
    for (size_t i = 0; i < count; i++) {
        extraction->stem = stem_of(fatinspect_scan_file(scan, i), i, count);
        extraction->extracted = &files[i];
        files[i].images = allocate(selections[i].count, sizeof *files[i].images);
        fatinspect_images_read(selections[i].images, selections[i].count, receive, extraction,
                               &files[i].error);
        if (files[i].error && !ferror(stdout))
            report_input(files[i].error);
    }
    progress_clear();
}

static void release_extracted(struct extracted_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        free(file->images[i].name);
    free(file->images);
    fatinspect_error_free(file->error);
}

static const char *folder_from(const struct args *args, const struct page *page)
{
    const char *folder = args->output ? args->output : ".";
    if (strcmp(folder, "-") != 0 && !args->to_stdout)
        return folder;
    if (args->json)
        die(EXIT_USAGE, "--json and the images cannot both go to standard output");
    if (page->width)
        die(EXIT_USAGE, "images are not written to a terminal; pipe or redirect the output");
    return NULL;
}

static int run(const struct args *args, struct page *page)
{
    struct extraction extraction = {folder_from(args, page), args->force};
    struct image_filter filter = image_filter_from(args);
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_scan *scan = scan_operands(args);
    size_t count = fatinspect_scan_file_count(scan);
    struct selection *selections = allocate(count, sizeof *selections);
    struct extracted_file *files = allocate(count, sizeof *files);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct file_result result = file_result_new(fatinspect_scan_file(scan, i), &gpus, 0);
        selections[i] = select_images(&filter, &result);
        total += selections[i].count;
        file_result_release(&result);
    }
    if (total)
        extract_all(&extraction, scan, selections, files);
    else
        note("no image matches; `fatinspect list` shows what there is");
    if (args->json)
        write_extraction_json(stdout, scan, files, extraction.folder);
    else if (total && extraction.folder)
        print_extraction(page, scan, files, extraction.folder);
    for (size_t i = 0; i < count; i++) {
        free(selections[i].images);
        release_extracted(&files[i]);
    }
    free(files);
    free(selections);
    fatinspect_scan_free(scan);
    image_filter_release(&filter);
    return total ? EXIT_PASSED : EXIT_NO;
}

static const struct option_spec options[] = {
    {"output", "FOLDER", "where to write (default: the current folder)", 'o'},
    {"stdout", NULL, "write the images to standard output, one after another"},
    {"force", NULL, "replace files that exist", 'f'},
    {"arch", "LIST", "only these targets, such as sm_90a,compute_80; 80 is both kinds"},
    {"kind", "LIST", "only these kinds: cubin, ptx, tile-ir"},
    {"fatbin", "LIST", "only these fatbins, numbered as in `list`"},
    {"image", "LIST", "only these images, numbered as in `list`: 3.0,3.1"},
    GPU_OPTIONS,
    INPUT_OPTIONS,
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
    .options = options,
    .run = run,
};
