/* Finds which packages an error is about, and decides whether a finding can cause that error. */
#include "doctor/needs/need.h"
#include "package/python_record.h"

#include <stdlib.h>

enum {
    SHORTEST_PHRASE = 14,
    MOST_SEARCHED_BYTES = 512 << 20
};

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strcasestr(at, word)); at++) {
        char after = at[strlen(word)];
        if ((at == text || !(is_letter(at[-1]) || strchr("_-", at[-1]))) && !is_letter(after) &&
            !is_digit(after))
            return true;
    }
    return false;
}

static void come_near(struct package *package, enum nearness nearness)
{
    package->nearness = MAX(package->nearness, nearness);
}

/* `module` is what Python imports, which ends at a slash or a dot. */
static void look_for_module(const struct error_text *told, struct package *package,
                            const char *module)
{
    struct words name = fatinspect_words("%.*s", (int)strcspn(module, "/."), module);
    for (char *hyphen = name.s; (hyphen = strchr(hyphen, '-'));)
        *hyphen = '_';
    if (strlen(name.s) < 3 || equal(name.s, "nvidia") || equal(name.s, "cuda"))
        return;
    if (has_word(told->line, name.s))
        come_near(package, NAMED);
    if (strstr(told->text, fatinspect_words("-packages/%s/", name.s).s) ||
        strstr(told->text, fatinspect_words("%s/", name.s).s) == told->text ||
        strstr(told->text, fatinspect_words(" %s/", name.s).s))
        come_near(package, IN_TRACEBACK);
}

/* The longest run of plain words, which is likely to stand in the source as it is. */
static struct words phrase_in(const char *line)
{
    const char *best = "";
    size_t longest = 0;
    for (const char *at = line; *at; at += *at != '\0') {
        at += strspn(at, " ");
        size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ -");
        best = length > longest ? at : best;
        longest = MAX(length, longest);
        at += length;
    }
    /* A long message is often split over several lines of source. */
    longest = MIN(longest, (size_t)40);
    while (longest && best[longest - 1] == ' ')
        longest--;
    return fatinspect_words("%.*s", longest < SHORTEST_PHRASE ? 0 : (int)longest, best);
}

struct text_search {
    struct diagnosis *diagnosis;
    struct words phrase;
    uint64_t bytes;
};

static bool holds_phrase(struct text_search *search, struct binary_place place, bool is_elf)
{
    struct opened_file opened;
    struct label rest;
    uint64_t offset = 0;
    if (search->bytes > MOST_SEARCHED_BYTES)
        return false;
    bool holds = fatinspect_root_open(place.root, place.path, &opened, NULL);
    struct source part = holds && is_elf ? fatinspect_elf_constants(&opened.source) : opened.source;
    search->bytes += holds ? part.size : 0;
    holds = holds && part.size <= MOST_SEARCHED_BYTES / 2 &&
            fatinspect_next_text_after(&part, search->phrase.s, &offset, &rest);
    fatinspect_opened_file_close(&opened);
    return holds;
}

static bool search_python_files(struct text_search *search, const struct installed_package *wheel)
{
    struct diagnosis *diagnosis = search->diagnosis;
    struct package *package = wheel->data;
    struct contents record;
    if (!fatinspect_root_read(diagnosis->root, wheel->record, &record, diagnosis->error))
        return false;
    struct bytes lines = {(const uint8_t *)record.data, record.size};
    for (struct record_line line = {.end = 0};
         package->nearness < SOURCE && fatinspect_next_record_line(lines, &line);) {
        struct path path = fatinspect_path("%s/%s", wheel->base, line.path.s);
        if (ends_with(path.s, ".py") &&
            holds_phrase(search, (struct binary_place){diagnosis->root, path.s}, false)) {
            come_near(package, SOURCE);
            diagnosis->error_origin = fatinspect_diagnosis_shown(diagnosis, path.s);
        }
    }
    free(record.data);
    return !*diagnosis->error;
}

/* The packages that the text points to are searched first, and often suffice. */
static bool search_files(struct diagnosis *diagnosis)
{
    const char *message = strstr(diagnosis->told.line, ": ");
    struct text_search search = {diagnosis, phrase_in(message ? message : diagnosis->told.line)};
    for (int is_near = 1; *search.phrase.s && is_near >= 0 && !diagnosis->error_origin; is_near--) {
        FOR_EACH (item, diagnosis->binaries) {
            struct package *package = (*item)->package;
            if (package && (package->nearness > FAR) == is_near && package->nearness < SOURCE &&
                (diagnosis->run ? (*item)->is_loaded : (*item)->in_use) &&
                !is_nvidia_library(*item) &&
                holds_phrase(&search, place_of(diagnosis, (*item)->source), true)) {
                come_near(package, SOURCE);
                package->raiser = *item;
                diagnosis->error_origin = (*item)->shown;
                if (has_gpu_code(*item))
                    fatinspect_add_gpu_origin(&diagnosis->told);
            }
        }
        FOR_EACH (wheel, diagnosis->index.packages) {
            const struct package *package = wheel->data;
            bool is_likely =
                is_near || (diagnosis->run ? package->has_loaded
                                           : package->known->names || package->tag.version);
            if (!diagnosis->error_origin && !wheel->is_conda_record && is_likely &&
                (package->nearness > FAR) == is_near && !search_python_files(&search, wheel))
                return false;
        }
    }
    return true;
}

bool fatinspect_find_origin_of_error(struct diagnosis *diagnosis)
{
    const struct error_text *told = &diagnosis->told;
    /* A crash says nothing, and any package that was loaded may be behind it. */
    FOR_EACH (package, diagnosis->packages)
        if (diagnosis->has_failed && diagnosis->run->status < 0 && !told->name &&
            (*package)->has_loaded)
            come_near(*package, IN_TRACEBACK);
    if (!told->text)
        return true;
    FOR_EACH (wheel, diagnosis->index.packages) {
        look_for_module(told, wheel->data, wheel->product);
        if (wheel->claims.count && !wheel->is_conda_record)
            look_for_module(told, wheel->data, wheel->claims.items->name);
    }
    if (told->is_unknown && !search_files(diagnosis))
        return false;
    /* The packages of one product speak for each other. */
    FOR_EACH (package, diagnosis->packages)
        FOR_EACH_OF_PRODUCT (other, *package)
            come_near(*package, other->nearness);
    return true;
}

const struct package *fatinspect_nearest_package(const struct diagnosis *diagnosis)
{
    const struct package *nearest = NULL;
    FOR_EACH (package, diagnosis->packages)
        if ((*package)->main && (*package)->nearness > (nearest ? nearest->nearness : FAR))
            nearest = *package;
    return nearest;
}

/*
 * An error that we know tells which kinds of finding can cause it. Any other is vague: then a
 * finding must be a fault in any case, or the error or the run must point to it.
 */
void fatinspect_weigh_against_error(const struct diagnosis *diagnosis,
                                    struct finding_details *details)
{
    const struct error_text *told = &diagnosis->told;
    const struct binary *binary = details->binary;
    const struct known_library *libraries[] = {
        details->library, details->subject ? fatinspect_library_named(details->subject) : NULL,
        binary && binary->file ? fatinspect_nvidia_library(binary->file) : NULL};
    bool has_library = false;
    bool has_named_library = false;
    /* Every library needs the runtime, so a fault of that can show in any of them. */
    const struct known_library *runtime = fatinspect_library_named("libcudart.so");
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        has_library |= libraries[i] && libraries[i] != runtime;
        has_named_library |= libraries[i] && fatinspect_error_names(told, libraries[i]);
    }
    details->nearness = has_named_library  ? NAMED
                        : details->package ? details->package->nearness
                                           : FAR;
    bool is_pointed_to = details->is_seen || details->is_named || has_named_library ||
                         (details->nearness > FAR && !told->library);
    bool is_elsewhere = told->library && has_library && !has_named_library;
    bool is_vague_cause = (details->symptoms & told->vague) && !is_elsewhere &&
                          (is_pointed_to || (told->is_about_gpus && !details->only_if_cause));
    bool is_exact_cause = details->symptoms & told->symptoms;
    /* A run that came to its end has shown all the files that it would load. */
    bool was_not_met = diagnosis->run && diagnosis->run->program && !diagnosis->run->status &&
                       !diagnosis->request.error_text && binary && !binary->is_loaded &&
                       !details->is_seen;
    details->is_cause = (is_exact_cause || is_vague_cause) && !was_not_met;
    bool is_borne_out =
        is_exact_cause || details->is_seen || details->is_named || details->nearness >= NAMED;
    if (details->error_if_cause && details->is_cause && is_borne_out)
        details->severity = FATINSPECT_SEVERITY_ERROR;
}
