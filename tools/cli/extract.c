/* `fatinspect extract`: selects images, and writes them to files or to standard output. */
#include "cli/commands.h"
#include "common/file_result.h"
#include "render/extraction.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The words of --arch, --kind, --fatbin and --image. */
struct image_filter {
    char **archs, **kinds, **fatbins, **images;
};

struct extraction {
    const char *folder; /* NULL for stdout */
    bool force;
    struct extracted_file *file; /* the one in hand */
};

/* The number and suffix of a target, after a word such as "sm_" or none; NULL if it is no target.
 */
static const char *number_of_target(const char *word)
{
    const char *number = word + strcspn(word, "0123456789");
    const char *end = number + strspn(number, "0123456789.");
    return end - number >= 2 && (!*end || (strchr("afAF", *end) && !end[1])) ? number : NULL;
}

/* "80" and "8.0" stand for both sm_80 and compute_80. */
static bool names_target(const char *word, const char *target)
{
    const char *typed = number_of_target(word);
    const char *number = strchr(target, '_') + 1;
    size_t length = strcspn(word, "_-0123456789");
    if (length &&
        (length != (size_t)(number - 1 - target) || strncasecmp(word, target, length) != 0))
        return false;
    for (; *typed; typed++)
        if (*typed != '.' && tolower((unsigned char)*typed) != *number++)
            return false;
    return !*number;
}

static bool is_same_word(const char *word, const char *wanted)
{
    return strcasecmp(word, wanted) == 0;
}

static bool allows(char **words, const char *wanted, bool (*matches)(const char *, const char *))
{
    bool found = !*words;
    for (; *words && !found; words++)
        found = matches(*words, wanted);
    return found;
}

static bool is_target(const char *word)
{
    static const char *const starts[] = {"sm", "compute", "lto", "tile", "unknown"};
    size_t length = strcspn(word, "_-0123456789");
    bool is_known = !length;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        is_known |= length == strlen(starts[i]) && strncasecmp(word, starts[i], length) == 0;
    return is_known && number_of_target(word);
}

static bool is_kind(const char *word)
{
    for (fatinspect_kind kind = FATINSPECT_KIND_UNKNOWN; kind <= FATINSPECT_KIND_TILE_IR; kind++)
        if (is_same_word(word, fatinspect_kind_name(kind)))
            return true;
    return false;
}

static bool is_fatbin_number(const char *word)
{
    return !word[strspn(word, "0123456789")];
}

static bool is_image_number(const char *word)
{
    const char *dot = word + strspn(word, "0123456789");
    return dot > word && *dot == '.' && dot[1] && is_fatbin_number(dot + 1);
}

static char **checked_list(const char *const *texts, const char *option,
                           bool (*is_valid)(const char *word), const char *example)
{
    char **words = split_words(texts);
    for (char **word = words; *texts && (*word || word == words); word++)
        if (!*word || !is_valid(*word))
            die(EXIT_USAGE, "--%s takes a list such as %s, not '%s'", option, example,
                *word ? *word : "");
    return words;
}

/* Exits on a word that is not understood. */
static struct image_filter image_filter_from(const struct args *args)
{
    return (struct image_filter){
        checked_list(args->arch, "arch", is_target, "sm_90a,compute_80,8.6"),
        checked_list(args->kind, "kind", is_kind, "cubin,ptx"),
        checked_list(args->fatbin, "fatbin", is_fatbin_number, "0,3"),
        checked_list(args->image, "image", is_image_number, "3.0,3.1")};
}

static void image_filter_release(struct image_filter *filter)
{
    free_list(filter->archs);
    free_list(filter->kinds);
    free_list(filter->fatbins);
    free_list(filter->images);
}

/* Whether an image passes the filter and, if there are GPUs, is chosen for one. */
static bool image_is_wanted(const struct image_filter *filter, const struct file_result *result,
                            const fatinspect_image *image)
{
    size_t fatbin = fatinspect_fatbin_index(fatinspect_image_fatbin(image));
    bool chosen = !result->gpus->count;
    for (size_t i = 0; i < result->gpus->count; i++)
        chosen |= file_result_fatbin(result, i, fatbin) &&
                  fatinspect_answer_image(file_result_fatbin(result, i, fatbin)) == image;
    return chosen && allows(filter->archs, fatinspect_image_target(image), names_target) &&
           allows(filter->kinds, fatinspect_kind_name(fatinspect_image_kind(image)),
                  is_same_word) &&
           allows(filter->fatbins, label_of("%zu", fatbin).s, is_same_word) &&
           allows(filter->images, label_of("%zu.%zu", fatbin, fatinspect_image_index(image)).s,
                  is_same_word);
}

static void select_images(struct extracted_file *file, const struct image_filter *filter,
                          const struct file_result *result)
{
    const fatinspect_fatbin *fatbin;
    const fatinspect_image *image;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(result->file, i)); i++) {
        for (size_t j = 0; (image = fatinspect_fatbin_image(fatbin, j)); j++) {
            if (!image_is_wanted(filter, result, image))
                continue;
            if (!fatinspect_image_is_extractable(image)) {
                note("%s: image %zu.%zu (%s) is skipped: its data is obfuscated, or compressed in "
                     "an unknown format",
                     fatinspect_file_path(result->file), i, j, fatinspect_image_target(image));
                continue;
            }
            file->images = grow(file->images, file->image_count, sizeof(fatinspect_image *));
            file->images[file->image_count++] = image;
        }
    }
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

static bool receive(const fatinspect_image *image, const void *payload, size_t size, void *data)
{
    (void)image; /* images arrive in the order of the selection */
    struct extraction *extraction = data;
    struct extracted_file *file = extraction->file;
    if (!extraction->folder)
        return fwrite(payload, 1, size, stdout) == size;
    char *path = text_of("%s/%s", extraction->folder, extracted_name(file, file->saved_count).s);
    fatinspect_error *error = NULL;
    fatinspect_save(path, payload, size,
                    FATINSPECT_SAVE_NO_FOLLOW | (extraction->force ? 0 : FATINSPECT_SAVE_NEW),
                    &error);
    die_on(error);
    free(path);
    file->sizes[file->saved_count++] = size;
    return true;
}

/* Makes the folders that lead to it, too. */
static void make_folder(const char *folder)
{
    char *path = text_of("%s/.", folder);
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

static void refuse_to_overwrite(const char *folder, const struct extracted_file *file)
{
    struct stat status;
    for (size_t i = 0; i < file->image_count; i++) {
        char *path = text_of("%s/%s", folder, extracted_name(file, i).s);
        if (lstat(path, &status) == 0)
            die(EXIT_USAGE, "%s exists, so nothing was written; --force replaces it", path);
        free(path);
    }
}

static void extract_all(struct extraction *extraction, struct extracted_file *files, size_t count)
{
    if (extraction->folder)
        make_folder(extraction->folder);
    for (size_t i = 0; extraction->folder && !extraction->force && i < count; i++)
        refuse_to_overwrite(extraction->folder, &files[i]);
    for (size_t i = 0; i < count; i++) {
        extraction->file = &files[i];
        files[i].sizes = allocate(files[i].image_count, sizeof *files[i].sizes);
        fatinspect_images_read(files[i].images, files[i].image_count, receive, extraction,
                               &files[i].error);
        if (files[i].error && !ferror(stdout))
            report_input(files[i].error);
    }
    progress_clear();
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
    struct extracted_file *files = allocate(count, sizeof *files);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct file_result result = file_result_new(fatinspect_scan_file(scan, i), &gpus, 0);
        files[i].stem = stem_of(result.file, i, count);
        select_images(&files[i], &filter, &result);
        total += files[i].image_count;
        file_result_release(&result);
    }
    if (total)
        extract_all(&extraction, files, count);
    else
        note("no image matches; `fatinspect list` shows all images");
    if (args->json)
        write_extraction_json(stdout, scan, files, extraction.folder);
    else if (total && extraction.folder)
        print_extraction(page, scan, files, extraction.folder);
    for (size_t i = 0; i < count; i++) {
        free(files[i].images);
        free(files[i].sizes);
        fatinspect_error_free(files[i].error);
    }
    free(files);
    fatinspect_scan_free(scan);
    image_filter_release(&filter);
    return total ? EXIT_PASSED : EXIT_NO;
}

static const struct option_spec options[] = {
    {"output", "FOLDER", "where to write (default: the current folder)", 'o'},
    {"stdout", NULL, "write the images to standard output, one after another"},
    {"force", NULL, "replace files that exist", 'f'},
    {"arch", "LIST", "only these targets, such as sm_90a,compute_80; 80 selects both kinds"},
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
    .summary = "Write cubins, PTX and other images to files",
    .details =
        "Files are named INPUT.FATBIN.IMAGE.TARGET.KIND. With --gpu or --device, only\n"
        "the images that the driver chooses are written. Exits with 1 if no image matches.\n\n"
        "  fatinspect extract libfoo.so --gpu H100 -o cubins\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .run = run,
};
