/* Writes the last part of a diagnosis: the facts about packages, the headline and the result. */
#include "doctor/diagnosis.h"
#include "report/outcome.h"

struct tally {
    size_t causes;             /* the findings that come first */
    size_t roots, clear_roots; /* among them; the latter are more than notes */
    size_t by_severity[FATINSPECT_SEVERITY_ERROR + 1];
    size_t binaries, excused;
    fatinspect_works works;
    bool single_kernels_fail;
    bool has_open_gap; /* one that is undecided, or a verdict that is not settled */
    bool has_fault;    /* that affects a running program; a mismatch with nvcc does not */
};

static void count_findings(const struct diagnosis *diagnosis, struct tally *tally)
{
    const fatinspect_finding *all = diagnosis->report->findings.items;
    FOR_EACH (finding, diagnosis->report->findings) {
        bool is_clear = finding->severity != FATINSPECT_SEVERITY_NOTE;
        bool is_root_cause = (size_t)(finding - all) < tally->causes && !finding->root_number;
        tally->by_severity[finding->severity]++;
        tally->roots += is_root_cause;
        tally->clear_roots += is_root_cause && is_clear;
        tally->single_kernels_fail |= finding->kernels &&
                                      (!finding->intent || equal(finding->code, "used-stub")) &&
                                      (is_clear || equal(finding->code, "kernel-missing"));
        tally->has_open_gap |=
            finding->intent == FATINSPECT_INTENT_UNDECIDED || equal(finding->code, "unsettled");
        tally->has_fault |= is_clear && !equal(finding->code, "nvcc-mismatch");
    }
}

static struct fact_verdict binary_verdict(const struct diagnosis *diagnosis,
                                          const struct binary *binary, size_t device)
{
    const fatinspect_answer *answer = answer_on(diagnosis, binary, device);
    return answer ? (struct fact_verdict){answer->verdict, fatinspect_answer_works(answer)}
                  : (struct fact_verdict){0};
}

/* Its verdict leaves out the intended gaps. */
static struct fact_verdict package_verdict(const struct diagnosis *diagnosis,
                                           const struct package *package, size_t device)
{
    const fatinspect_outcome *whole = fatinspect_report_outcome(diagnosis->report, device);
    size_t index = 0;
    while (fatinspect_scan_bundle(diagnosis->scan, index) != package->main->file->bundle)
        index++;
    fatinspect_works works = fatinspect_outcome_works(fatinspect_outcome_part(whole, index));
    fatinspect_verdict worst =
        works == FATINSPECT_WORKS_AFTER_JIT ? FATINSPECT_VERDICT_JIT : FATINSPECT_VERDICT_NATIVE;
    bool any_runs = false;
    for (const struct binary *file = package->files; file; file = file->next_of_package) {
        struct fact_verdict its = binary_verdict(diagnosis, file, device);
        worst = its.works < FATINSPECT_WORKS_NOT_NEEDED ? MIN(worst, its.verdict) : worst;
        any_runs |= its.verdict >= FATINSPECT_VERDICT_PARTIAL && has_own_code(file);
    }
    return (struct fact_verdict){
        worst == FATINSPECT_VERDICT_NONE && any_runs ? FATINSPECT_VERDICT_PARTIAL : worst, works};
}

/* Of a package if `binary` is NULL. */
static bool note_verdicts(struct diagnosis *diagnosis, fatinspect_fact fact,
                          const struct package *package, const struct binary *binary)
{
    fact.verdicts = fatinspect_arena_alloc(&diagnosis->report->arena, diagnosis->devices.count + 1,
                                           sizeof *fact.verdicts, diagnosis->error);
    for (size_t i = 0; fact.verdicts && i < diagnosis->devices.count; i++)
        fact.verdicts[i] =
            binary ? binary_verdict(diagnosis, binary, i) : package_verdict(diagnosis, package, i);
    fact.package = package ? package->label : NULL;
    fact.verdict_count = diagnosis->devices.count;
    return fact.verdicts && fatinspect_diagnosis_add_fact(diagnosis, fact);
}

static bool note_package(struct diagnosis *diagnosis, const struct package *package)
{
    char note[128];
    struct text text = text_in(note, sizeof note);
    if (package->tag.version)
        fatinspect_text_add(&text, "named for CUDA %s", fatinspect_cuda_tag_text(package->tag).s);
    if (package->runtime)
        fatinspect_text_join(&text, ", ", "needs the CUDA %u runtime", package->runtime / 1000);
    fatinspect_fact fact = {FATINSPECT_TOPIC_PACKAGE, package->main->shown,
                            .note = text.length ? note : NULL, .toolkit = package->main->toolkit};
    return note_verdicts(diagnosis, fact, package, NULL);
}

static bool note_binaries(struct diagnosis *diagnosis, struct tally *tally)
{
    FOR_EACH (package, diagnosis->packages)
        if ((*package)->main && !note_package(diagnosis, *package))
            return false;
    FOR_EACH (item, diagnosis->binaries) {
        const struct binary *binary = *item;
        if (!has_gpu_code(binary))
            continue;
        fatinspect_fact fact = {FATINSPECT_TOPIC_BINARY, binary->shown, .note = binary->excuse,
                                .toolkit = binary->toolkit};
        if (!note_verdicts(diagnosis, fact, binary->package, binary))
            return false;
        tally->binaries++;
        tally->excused += binary->excuse != NULL;
    }
    FOR_EACH (outcome, diagnosis->report->outcomes) {
        if (diagnosis->unread && (*outcome)->facts.works != FATINSPECT_WORKS_NO)
            (*outcome)->facts = UNSURE_FITNESS;
        tally->works = fatinspect_works_worse(tally->works, (*outcome)->facts.works);
    }
    return !tally->excused || fatinspect_diagnosis_note(
                                  diagnosis, FATINSPECT_TOPIC_INTENDED, NULL,
                                  "%zu of %s with GPU code %s intended gaps: code that is meant "
                                  "only for other GPUs. That is not a fault.",
                                  tally->excused, fatinspect_count_text(tally->binaries, "file").s,
                                  tally->excused == 1 ? "has" : "have");
}

static void describe_state(const struct diagnosis *diagnosis, const struct tally *tally,
                           struct text *text)
{
    char counts[128];
    struct text list = text_in(counts, sizeof counts);
    for (int severity = FATINSPECT_SEVERITY_ERROR; severity >= 0; severity--)
        if (tally->by_severity[severity])
            fatinspect_text_join(
                &list, ", ", "%s",
                fatinspect_count_text(tally->by_severity[severity],
                                      fatinspect_severity_name((fatinspect_severity)severity))
                    .s);
    SENTENCE(text, "%s.", list.length ? counts : "No findings");
    if (diagnosis->went_well)
        SENTENCE(text, "The program used the GPU, and none of its kernels failed.");
    else if (!tally->binaries)
        SENTENCE(text, "fatinspect found %s%s.",
                 fatinspect_scan_no_code_text(diagnosis->scan, counts, sizeof counts),
                 diagnosis->request.pid || diagnosis->run ? " in the files that were loaded"
                 : diagnosis->request.prefix && !diagnosis->is_image
                     ? ". For archives and container images inside a folder, use `fatinspect check`"
                     : "");
    else if (!diagnosis->devices.count)
        SENTENCE(text, "The GPU code was not checked, because there is no GPU.");
    else if (tally->works >= FATINSPECT_WORKS_NOT_NEEDED && !diagnosis->unread &&
             !tally->single_kernels_fail && !tally->by_severity[FATINSPECT_SEVERITY_ERROR])
        SENTENCE(text, "The kernels%s support each GPU that was checked%s.",
                 diagnosis->unchecked == ALL_SYMPTOMS ? " that were read" : "",
                 tally->works == FATINSPECT_WORKS_AFTER_JIT ? ", but some need JIT compilation"
                                                            : ", without JIT compilation");
}

static bool lacks_driver_version(const struct diagnosis *diagnosis)
{
    FOR_EACH (device, diagnosis->devices)
        if (!device->driver.cuda)
            return true;
    return false;
}

/* What keeps us from ruling the error out, as the end of a sentence; NULL if nothing does. */
static const char *obstacle_to_all_clear(const struct diagnosis *diagnosis,
                                         const struct tally *tally)
{
    unsigned symptoms = diagnosis->told.symptoms;
    bool needs_code = !symptoms || (symptoms & (CODE_SYMPTOMS | SYMPTOM_TRAP));
    if (symptoms & SYMPTOM_MACHINE)
        return "files do not show the state of the GPU and its services";
    if (diagnosis->unread)
        return "some files could not be read";
    if (!diagnosis->devices.count)
        return "some checks need a GPU";
    if ((symptoms & SYMPTOM_NO_DRIVER) && diagnosis->request.device_count)
        return "the driver itself was not tested. Run doctor on the machine that fails, without "
               "--gpu";
    if ((symptoms & (SYMPTOM_PTX | SYMPTOM_BAD_IMAGE | SYMPTOM_OLD_DRIVER)) &&
        lacks_driver_version(diagnosis))
        return "the answer depends on the driver version. Name the version with --driver";
    if (symptoms ? symptoms & diagnosis->unchecked : diagnosis->unchecked == ALL_SYMPTOMS)
        return diagnosis->run ? "the cause may be in something that was skipped"
                              : "the cause may be in something that was skipped. If you can, run "
                                "the program under doctor";
    if (tally->has_open_gap)
        return "it is not known whether all the GPU code runs";
    if (needs_code && !tally->binaries)
        return "there was no GPU code to check";
    if (symptoms & LIBRARY_SYMPTOMS)
        return "only the libraries of CUDA and of frameworks are checked";
    if (symptoms & (SYMPTOM_NVCC_MAJOR | SYMPTOM_NVCC_MINOR | SYMPTOM_UNKNOWN_ARCH))
        return "the build may use a compiler that was not found here, or compile for a different "
               "GPU";
    if (tally->has_fault)
        return "the error may be a side effect of the other findings";
    return symptoms ? "a program can compile or download GPU code while it runs" : NULL;
}

/* The error in a few words; NULL if none was given or seen. */
static const char *name_of_error(struct diagnosis *diagnosis)
{
    const struct error_text *told = &diagnosis->told;
    bool is_given = diagnosis->request.error_text || diagnosis->has_failed;
    const char *name =
        told->name && (told->symptoms || !told->is_unknown) ? told->name : told->line;
    if (!*name && diagnosis->has_failed)
        name = "the program failed without a message";
    else if (told->gpu_was_unused && !(is_given && *name))
        name = "the program used no GPU";
    else if (!is_given && !told->symptoms)
        return NULL;
    size_t length = MIN(strlen(name), (size_t)160);
    while (length && name[length - 1] == '.')
        length--;
    return fatinspect_arena_printf(&diagnosis->report->arena, diagnosis->error, "%.*s", (int)length,
                                   name);
}

static void describe_error(const struct diagnosis *diagnosis, const struct tally *tally,
                           const char *name, struct text *text)
{
    const struct error_text *told = &diagnosis->told;
    const char *obstacle = obstacle_to_all_clear(diagnosis, tally);
    bool is_silent =
        told->gpu_was_unused && !diagnosis->request.error_text && !diagnosis->run->status;
    bool is_mute = !told->name && !*told->line;
    if (tally->roots && (is_silent || is_mute))
        SENTENCE(text, "%s can explain why the program %s.",
                 fatinspect_count_text(tally->roots, "finding").s,
                 is_silent ? "used no GPU" : "failed");
    else if (tally->clear_roots)
        SENTENCE(text, "%s can cause \"%s\".", fatinspect_count_text(tally->roots, "finding").s,
                 name);
    else if (tally->roots)
        SENTENCE(text, "No definite cause of \"%s\" was found, but %s could explain it.", name,
                 fatinspect_count_text(tally->roots, "note").s);
    else if (is_silent && fatinspect_map_find(&diagnosis->missed, DRIVER_NAME))
        SENTENCE(text, "The program used no GPU, because it found no driver on this machine. This "
                       "run does not show what would happen with a driver.");
    else if (is_silent)
        SENTENCE(text, "The program used no GPU. The libraries that it loaded or failed to find do "
                       "not explain why. Check that the program asks for a GPU.");
    else if (is_mute)
        SENTENCE(text, "There is no error message, so any cause is possible.");
    else if (told->is_unknown || !told->name)
        SENTENCE(text, "fatinspect does not know the error \"%s\", so any cause is possible.",
                 fatinspect_words("%.160s", told->line).s);
    else if (obstacle)
        SENTENCE(text, "No cause of \"%s\" was found, but there may still be one: %s.", name,
                 obstacle);
    else
        SENTENCE(text,
                 "Nothing here can cause \"%s\". This is not a kernel image problem. Look at the "
                 "program and its input.",
                 name);
    if (diagnosis->error_origin && !tally->clear_roots && !is_silent)
        SENTENCE(text, "The error's text comes from %s.", diagnosis->error_origin);
    if (told->hint)
        SENTENCE(text, "%s", told->hint);
}

/* Of the first finding, with its package or file as the subject. */
static const char *headline_of(struct diagnosis *diagnosis, const struct tally *tally)
{
    const fatinspect_finding *first = diagnosis->report->findings.items;
    if (!diagnosis->details.count ||
        !(tally->clear_roots || (!tally->roots && first->severity == FATINSPECT_SEVERITY_ERROR)))
        return NULL;
    struct arena *arena = &diagnosis->report->arena;
    const char *owner = first->package ? first->package
                        : first->path  ? base_name(first->path)
                                       : NULL;
    if (diagnosis->details.items->headline)
        return fatinspect_arena_copy(arena, diagnosis->details.items->headline, diagnosis->error);
    if (owner && diagnosis->details.items->predicate)
        return fatinspect_arena_printf(arena, diagnosis->error, "%s %s", owner,
                                       diagnosis->details.items->predicate);
    return first->package || (owner && first->error)
               ? fatinspect_arena_printf(arena, diagnosis->error, "%s: %s", owner, first->message)
               : first->message;
}

const fatinspect_survey *fatinspect_conclude(struct diagnosis *diagnosis)
{
    struct tally tally = {.works = FATINSPECT_WORKS_NOT_NEEDED};
    if (!fatinspect_order_by_cause(diagnosis, &tally.causes) || !note_binaries(diagnosis, &tally))
        return NULL;
    count_findings(diagnosis, &tally);
    char conclusion[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(conclusion, sizeof conclusion);
    describe_state(diagnosis, &tally, &text);
    const char *error = name_of_error(diagnosis);
    if (error)
        describe_error(diagnosis, &tally, error, &text);
    if (!diagnosis->run && !diagnosis->request.pid && !tally.by_severity[FATINSPECT_SEVERITY_ERROR])
        SENTENCE(&text,
                 "Files do not show which libraries a program opens, or what it compiles. To see "
                 "that, run `fatinspect doctor -- COMMAND`%s.",
                 diagnosis->is_image ? " inside the container" : "");

    struct arena *arena = &diagnosis->report->arena;
    fatinspect_survey *survey = fatinspect_arena_alloc(arena, 1, sizeof *survey, diagnosis->error);
    fatinspect_device *devices = fatinspect_arena_alloc(arena, diagnosis->devices.count + 1,
                                                        sizeof *devices, diagnosis->error);
    fatinspect_fact *facts =
        fatinspect_arena_alloc(arena, diagnosis->facts.count + 1, sizeof *facts, diagnosis->error);
    const char *copy = fatinspect_arena_copy(arena, conclusion, diagnosis->error);
    if (!survey || !devices || !facts || !copy)
        return NULL;
    *survey = (fatinspect_survey){devices,
                                  facts,
                                  .cause_count = tally.causes,
                                  .error = error,
                                  .headline = headline_of(diagnosis, &tally),
                                  .conclusion = copy};
    const char *message = survey->headline ? diagnosis->report->findings.items->message : NULL;
    if (message && diagnosis->details.items->headline && !equal(message, survey->headline))
        survey->detail = message;
    FOR_EACH (device, diagnosis->devices)
        devices[survey->device_count++] = *device;
    FOR_EACH (fact, diagnosis->facts)
        facts[survey->fact_count++] = *fact;
    return survey;
}
