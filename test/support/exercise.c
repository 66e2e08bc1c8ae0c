#include "exercise.h"

#include "blob.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEVICE_COUNT = 3,
    MOST_SINGLY = 4 /* fatbins or images for which the calls that take just one are made */
};

struct run {
    struct outcome outcome;
    fatinspect_error *error; /* of the call in hand */
    const fatinspect_device *devices[DEVICE_COUNT];
    bool only_reading, by_callback;
    char kernel[128]; /* the name of one that was seen */
};

const fatinspect_options small_limits = {
    .size = sizeof small_limits,
    .flags = FATINSPECT_CHECK_RECORDS | FATINSPECT_SEARCH_COMPRESSED,
    .max_image_size = 1 << 18,
    .max_total_size = 1 << 20,
    .max_member_size = 1 << 18,
    .max_entries = 64,
    .max_depth = 3,
    .max_name_length = 2048,
    .max_demangled_size = 8192,
};

static void note(struct run *run, uint64_t value)
{
    run->outcome.digest = (run->outcome.digest ^ value) * UINT64_C(0x100000001b3) + 1;
}

static void note_text(struct run *run, const char *text)
{
    for (; text && *text; text++)
        note(run, (uint8_t)*text);
    note(run, text != NULL);
}

static void note_error(struct run *run, const fatinspect_error *error)
{
    if (!error)
        return;
    fatinspect_status code = fatinspect_error_code(error);
    REQUIRE(code > FATINSPECT_NO_GPU_CODE && *fatinspect_error_message(error));
    run->outcome.statuses |= 1U << code;
    note_text(run, fatinspect_status_name(code));
    note_text(run, fatinspect_error_message(error));
    note(run, (uint64_t)fatinspect_error_offset(error));
}

/* Takes the result of a call that was given `&run->error`. */
static bool worked(struct run *run, bool result)
{
    REQUIRE(result == !run->error);
    note_error(run, run->error);
    fatinspect_error_free(run->error);
    run->error = NULL;
    return result;
}

static void note_answer(struct run *run, const fatinspect_answer *answer)
{
    char text[FATINSPECT_TEXT_SIZE];
    fatinspect_verdict verdict = fatinspect_answer_verdict(answer);
    bool runs = fatinspect_answer_runs(answer);
    REQUIRE(runs == (verdict == FATINSPECT_VERDICT_NATIVE || verdict == FATINSPECT_VERDICT_JIT));
    REQUIRE(runs == (fatinspect_answer_cuda_error(answer) == 0));
    uint64_t blockers = 0;
    for (fatinspect_reason reason = 0; fatinspect_reason_name(reason); reason++)
        blockers |= (uint64_t)fatinspect_answer_has_blocker(answer, reason) << reason;
    REQUIRE(runs == !blockers);
    REQUIRE(*fatinspect_answer_why(answer, text, sizeof text));
    note_text(run, text);
    note_text(run, fatinspect_answer_advice(answer, text, sizeof text));
    note_text(run, fatinspect_verdict_name(verdict));
    note_text(run, fatinspect_reason_name(fatinspect_answer_reason(answer)));
    note_text(run, fatinspect_cuda_error_text(fatinspect_answer_cuda_error(answer)));
    note(run, blockers);
    note(run, fatinspect_answer_oldest_driver(answer));
    note(run, fatinspect_answer_driver_helps(answer));
    note(run, fatinspect_answer_is_specialised(answer));
    REQUIRE(!runs || !fatinspect_answer_intent(answer));
    note_text(run, fatinspect_intent_name(fatinspect_answer_intent(answer)));
    note_text(run, fatinspect_evidence_name(fatinspect_answer_evidence(answer)));
    note(run, fatinspect_answer_jit_size(answer));
    note(run, fatinspect_answer_links_again(answer));
    note(run, fatinspect_answer_counts_fatbin(answer, 0));
    note(run, fatinspect_answer_has_kernels(answer));
    note(run, fatinspect_answer_counts_role(answer, FATINSPECT_ROLE_EMBEDDED));
    note_error(run, fatinspect_answer_damage(answer));
    const fatinspect_image *image = fatinspect_answer_image(answer);
    note(run, image ? fatinspect_image_index(image) + 1 : 0);
}

static void note_gap(struct run *run, const fatinspect_gap *gap)
{
    note_text(run, fatinspect_gap_label(gap));
    note(run, fatinspect_gap_fatbin_count(gap));
    size_t count = 0;
    for (const char *name; (name = fatinspect_gap_kernel(gap, count)); count++)
        note_text(run, name);
    REQUIRE(count == fatinspect_gap_kernel_count(gap));
    if (fatinspect_gap_answer(gap))
        REQUIRE(!fatinspect_answer_runs(fatinspect_gap_answer(gap)));
}

static void take_answer(struct run *run, fatinspect_answer *answer)
{
    if (!worked(run, answer))
        return;
    note_answer(run, answer);
    const fatinspect_answer *part;
    for (size_t i = 0; (part = fatinspect_answer_fatbin(answer, i)); i++) {
        note_answer(run, part);
        note(run, fatinspect_answer_accepts_gap(answer, i, fatinspect_answer_reason(part), NULL));
    }
    worked(run, fatinspect_answer_name_gaps(answer, &run->error));
    const fatinspect_gap *gap;
    for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++)
        note_gap(run, gap);
    fatinspect_answer_free(answer);
}

static void note_kernel(struct run *run, const fatinspect_kernel *kernel)
{
    const char *name = fatinspect_kernel_name(kernel);
    REQUIRE(fatinspect_kernel_matches(kernel, name));
    if (strlen(name) < sizeof run->kernel)
        memcpy(run->kernel, name, strlen(name) + 1);
    note_text(run, name);
    note_text(run, fatinspect_kernel_demangled(kernel));
    note_text(run, fatinspect_kernel_family(kernel));
    note_text(run, fatinspect_kernel_unresolved(kernel));
    note(run, fatinspect_kernel_is_stub(kernel));
    note(run, fatinspect_kernel_matches(kernel, "p?[a-z]*e"));
    for (fatinspect_property i = 0; i <= FATINSPECT_KERNEL_NEEDS_CLUSTER; i++) {
        REQUIRE(fatinspect_kernel_property(kernel, i) >= -1);
        note(run, (uint64_t)fatinspect_kernel_property(kernel, i));
    }
    uint32_t offset;
    uint32_t size;
    for (size_t i = 0; fatinspect_kernel_parameter(kernel, i, &offset, &size); i++)
        note(run, (uint64_t)offset << 32 | size);
    const fatinspect_answer *answer;
    for (size_t i = 0; (answer = fatinspect_kernel_answer(kernel, i)); i++) {
        note(run, fatinspect_answer_reason(answer));
        note(run, fatinspect_kernel_is_primary(kernel, i));
        note(run, fatinspect_kernel_counts(kernel, i));
        REQUIRE(fatinspect_kernel_max_threads(kernel, i) <= 1024);
        note(run, (uint64_t)fatinspect_kernel_blocks_per_sm(kernel, i));
    }
    note(run, fatinspect_kernel_stored_size(kernel));
}

static bool note_catalog(const fatinspect_catalog *catalog, void *run)
{
    const fatinspect_fatbin *fatbin = fatinspect_catalog_fatbin(catalog);
    note(run, fatinspect_catalog_is_complete(catalog));
    for (size_t image = 0; image < fatinspect_fatbin_image_count(fatbin); image++) {
        note(run, fatinspect_catalog_has_image(catalog, image));
        note_error(run, fatinspect_catalog_error(catalog, image));
        const fatinspect_kernel *kernel;
        for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++) {
            REQUIRE(fatinspect_kernel_image(kernel) == fatinspect_fatbin_image(fatbin, image));
            note_kernel(run, kernel);
        }
    }
    const fatinspect_answer *answer;
    for (size_t i = 0; (answer = fatinspect_catalog_answer(catalog, i)); i++)
        note_answer(run, answer);
    return true;
}

static bool note_payload(const fatinspect_image *image, const void *payload, size_t size, void *run)
{
    REQUIRE(size <= fatinspect_image_size(image) && !((const char *)payload)[size]);
    note(run, size);
    note(run, size ? ((const uint8_t *)payload)[size / 2] : 0);
    return true;
}

static bool note_resources(const fatinspect_resources *resources, void *run)
{
    note_text(run, resources->function);
    for (size_t i = 0; i < resources->bank_count; i++)
        note(run, resources->bank_numbers[i] + resources->bank_sizes[i]);
    return true;
}

static void note_image(struct run *run, const fatinspect_image *image)
{
    note_text(run, fatinspect_kind_name(fatinspect_image_kind(image)));
    note_text(run, fatinspect_compression_name(fatinspect_image_compression(image)));
    note_text(run, fatinspect_image_target(image));
    note_text(run, fatinspect_image_identifier(image));
    note_text(run, fatinspect_image_options(image));
    note(run, fatinspect_image_arch(image));
    note(run, (uint8_t)fatinspect_image_suffix(image));
    note(run, fatinspect_image_ptx_version(image));
    note(run, fatinspect_image_stored_size(image));
    note(run, fatinspect_image_is_extractable(image));
    for (fatinspect_field field = 0; field <= FATINSPECT_FIELD_CONCAT_OFFSET; field++)
        note(run, fatinspect_image_field(image, field));
    if (!run->only_reading && fatinspect_image_kind(image) == FATINSPECT_KIND_CUBIN &&
        fatinspect_image_index(image) < MOST_SINGLY)
        worked(run, fatinspect_image_walk_resources(image, note_resources, run, &run->error));
}

static void use_singly(struct run *run, const fatinspect_fatbin *fatbin)
{
    const fatinspect_image *images[MOST_SINGLY];
    size_t count = 0;
    while (count < MOST_SINGLY && (images[count] = fatinspect_fatbin_image(fatbin, count)))
        count++;
    worked(run, fatinspect_images_read(images, count, note_payload, run, &run->error));
    take_answer(run, fatinspect_fatbin_answer(fatbin, run->devices[0], 0, &run->error));
    fatinspect_catalog *catalog =
        fatinspect_fatbin_kernels(fatbin, run->devices, 1, 0, &run->error);
    if (worked(run, catalog))
        note_catalog(catalog, run);
    fatinspect_catalog_free(catalog);
    if (!count)
        return;
    const fatinspect_image *last = images[count - 1];
    size_t size;
    void *payload = fatinspect_image_read(last, &size, &run->error);
    if (worked(run, payload))
        note_payload(last, payload, size, run);
    free(payload);
    take_answer(run, fatinspect_image_answer(last, run->devices[1], FATINSPECT_DEEP, &run->error));
}

static void note_fatbin(struct run *run, const fatinspect_fatbin *fatbin)
{
    uint64_t offset = fatinspect_fatbin_offset(fatbin);
    uint64_t size = fatinspect_fatbin_size(fatbin);
    uint64_t whole = fatinspect_file_size(fatinspect_fatbin_file(fatbin));
    REQUIRE(offset <= whole && size <= whole - offset);
    note(run, offset);
    note(run, fatinspect_fatbin_is_bare(fatbin));
    note_text(run, fatinspect_fatbin_section(fatbin));
    note_text(run, fatinspect_role_name(fatinspect_fatbin_role(fatbin)));
    uint64_t stored = 0;
    const fatinspect_image *image;
    for (size_t i = 0; (image = fatinspect_fatbin_image(fatbin, i)); i++) {
        REQUIRE(fatinspect_image_fatbin(image) == fatbin && fatinspect_image_index(image) == i);
        stored += fatinspect_image_stored_size(image);
        note_image(run, image);
    }
    REQUIRE(stored <= size);
    if (!run->only_reading && fatinspect_fatbin_index(fatbin) < MOST_SINGLY)
        use_singly(run, fatbin);
}

static void note_sizes(struct run *run, const fatinspect_file *file)
{
    fatinspect_sizes *sizes = fatinspect_sizes_new(
        &file, 1, FATINSPECT_SIZE_KERNELS | FATINSPECT_SIZE_LOSSES | FATINSPECT_SIZE_SOURCES,
        &run->error);
    if (!worked(run, sizes))
        return;
    note_error(run, fatinspect_sizes_error(sizes, 0));
    for (fatinspect_table table = 0; table <= FATINSPECT_BY_DUPLICATE; table++) {
        const fatinspect_size_row *row;
        for (size_t i = 0; (row = fatinspect_sizes_row(sizes, table, i)); i++) {
            char text[32];
            note_text(run, fatinspect_size_row_label(row));
            note_text(run, fatinspect_size_row_note(row));
            note_text(run, fatinspect_size_in_words(fatinspect_size_row_stored(row), text, 32));
            note(run, fatinspect_size_row_count(row));
            note(run, fatinspect_size_row_expanded(row));
        }
    }
    fatinspect_sizes_free(sizes);
}

static void note_summary(struct run *run, const fatinspect_file *file)
{
    char targets[FATINSPECT_TEXT_SIZE];
    bool has_targets = fatinspect_file_main_targets(file, targets, sizeof targets, &run->error);
    if (worked(run, has_targets))
        note_text(run, targets);
    fatinspect_summary *summary =
        fatinspect_file_summary(file, run->devices[1], FATINSPECT_QUICK, &run->error);
    if (!worked(run, summary))
        return;
    note(run, fatinspect_summary_oldest_driver(summary));
    const fatinspect_gpu_group *group;
    for (size_t i = 0; (group = fatinspect_summary_group(summary, i)); i++) {
        REQUIRE(fatinspect_gpu_group_device(group, 0));
        note_text(run, fatinspect_gpu_group_generation(group));
        note(run, fatinspect_gpu_group_verdict(group));
        note(run, fatinspect_gpu_group_intent(group));
    }
    fatinspect_summary_free(summary);
}

static void note_file(struct run *run, const fatinspect_file *file)
{
    fatinspect_status status = fatinspect_file_status(file);
    size_t count = fatinspect_file_fatbin_count(file);
    REQUIRE((status == FATINSPECT_OK) == (count > 0));
    REQUIRE((status > FATINSPECT_NO_GPU_CODE) == (fatinspect_file_error(file) != NULL));
    run->outcome.statuses |= 1U << status;
    note_error(run, fatinspect_file_error(file));
    note_text(run, fatinspect_file_path(file));
    note_text(run, fatinspect_file_member(file));
    for (const fatinspect_package *package = fatinspect_file_parent(file); package;
         package = fatinspect_package_parent(package)) {
        note_text(run, fatinspect_package_path(package));
        note_text(run, fatinspect_package_member(package));
    }
    note_text(run, fatinspect_format_name(fatinspect_file_format(file)));
    note_text(run, fatinspect_file_machine(file));
    note_text(run, fatinspect_file_other_gpu_code(file));
    for (size_t i = 0; i < count; i++)
        note_fatbin(run, fatinspect_file_fatbin(file, i));

    unsigned least = 0;
    unsigned toolkit;
    bool is_exact = false;
    worked(run, fatinspect_file_quick_toolkit(file, &least, &is_exact, &run->error));
    if (worked(run, fatinspect_file_toolkit(file, &toolkit, &run->error))) {
        REQUIRE(!is_exact || least == toolkit);
        note(run, toolkit);
    }
    worked(run, fatinspect_file_verify(file, &run->error));
    if (run->only_reading)
        return;
    for (size_t i = 0; i < DEVICE_COUNT; i++) {
        unsigned flags = i == 1 ? 0 : FATINSPECT_DEEP;
        fatinspect_answer *answer =
            fatinspect_file_answer(file, run->devices[i], flags, &run->error);
        REQUIRE(!answer || count || !fatinspect_answer_runs(answer));
        take_answer(run, answer);
    }
    run->kernel[0] = '\0';
    for (size_t devices = 0; devices <= DEVICE_COUNT; devices += DEVICE_COUNT)
        worked(run, fatinspect_file_walk_kernels(file, run->devices, devices, FATINSPECT_DEMANGLE,
                                                 note_catalog, run, &run->error));
    worked(run, fatinspect_file_walk_kernels(file, run->devices, 1, FATINSPECT_ONLY_FAILING,
                                             note_catalog, run, &run->error));
    if (run->kernel[0])
        take_answer(
            run, fatinspect_file_kernel_answer(file, run->kernel, run->devices[0], 0, &run->error));
    note_sizes(run, file);
    note_summary(run, file);
}

static bool start(struct run *run)
{
    static const char *const plans[DEVICE_COUNT][2] = {
        {"9.0", "580.178.04"}, {"sm_75", "525.60"}, {"sm_120"}};
    for (size_t i = 0; i < DEVICE_COUNT; i++) {
        fatinspect_device *device = fatinspect_device_new(plans[i][0], &run->error);
        if (!worked(run, device))
            return false;
        REQUIRE(!plans[i][1] || fatinspect_device_set_driver(device, plans[i][1], NULL));
        run->devices[i] = device;
    }
    return true;
}

static struct outcome finish(struct run *run)
{
    for (size_t i = 0; i < DEVICE_COUNT; i++)
        fatinspect_device_free((fatinspect_device *)run->devices[i]);
    return run->outcome;
}

struct outcome exercise_file(const fatinspect_file *file)
{
    struct run run = {0};
    if (start(&run))
        note_file(&run, file);
    return finish(&run);
}

static void note_outcome(struct run *run, const fatinspect_outcome *outcome)
{
    fatinspect_works works = fatinspect_outcome_works(outcome);
    REQUIRE((works >= FATINSPECT_WORKS_AFTER_JIT) == (fatinspect_outcome_works_from(outcome) != 0));
    note_text(run, fatinspect_works_name(works));
    note(run, fatinspect_outcome_works_from(outcome));
    note(run, fatinspect_outcome_jit_size(outcome));
    note_error(run, fatinspect_outcome_error(outcome));
    for (size_t i = 0; fatinspect_outcome_part(outcome, i); i++)
        note(run, fatinspect_outcome_works(fatinspect_outcome_part(outcome, i)));
}

static void take_report(struct run *run, fatinspect_report *report, bool may_pass)
{
    if (!worked(run, report))
        return;
    REQUIRE(may_pass || !fatinspect_report_passed(report));
    note(run, fatinspect_report_passed(report));
    for (size_t i = 0; fatinspect_report_outcome(report, i); i++)
        note_outcome(run, fatinspect_report_outcome(report, i));
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        uint64_t sizes[2];
        REQUIRE(*fatinspect_finding_code(finding) && *fatinspect_finding_message(finding));
        note_text(run, fatinspect_severity_name(fatinspect_finding_severity(finding)));
        note_text(run, fatinspect_finding_path(finding));
        const fatinspect_file *file = fatinspect_finding_file(finding);
        REQUIRE(!file || strcmp(fatinspect_file_path(file), fatinspect_finding_path(finding)) == 0);
        note_text(run, fatinspect_finding_subject(finding));
        note_text(run, fatinspect_finding_package(finding));
        note_text(run, fatinspect_finding_message(finding));
        note_text(run, fatinspect_finding_remedy(finding));
        note(run, fatinspect_finding_is_accepted(finding));
        note(run, fatinspect_finding_sizes(finding, &sizes[0], &sizes[1]) ? sizes[1] : 0);
        note_error(run, fatinspect_finding_error(finding));
        if (fatinspect_finding_kernels(finding))
            note_gap(run, fatinspect_finding_kernels(finding));
    }
    const fatinspect_change *change;
    for (size_t i = 0; (change = fatinspect_report_change(report, i)); i++) {
        note_text(run, fatinspect_change_demangled(change));
        note_text(run, fatinspect_change_source(change));
        note(run, (uint64_t)fatinspect_change_new(change, FATINSPECT_FIGURE_REGISTERS));
    }
    if (fatinspect_report_answer(report, 0, 0))
        note_answer(run, fatinspect_report_answer(report, 0, 0));
    fatinspect_report_free(report);
}

static void check_scan(struct run *run, const fatinspect_scan *scan)
{
    const fatinspect_policy lenient = {sizeof lenient, FATINSPECT_DEEP, run->devices, 1,
                                       .allow = (const char *[]){"partial", "unknown", NULL}};
    const fatinspect_policy strict = {
        sizeof strict,
        FATINSPECT_POLICY_NO_JIT | FATINSPECT_POLICY_NO_STUBS | FATINSPECT_POLICY_NO_SURPLUS |
            FATINSPECT_POLICY_NEWEST_PTX | FATINSPECT_POLICY_NO_DEBUG |
            FATINSPECT_POLICY_NO_LINEINFO,
        run->devices + 1,
        2,
        .archs = "8.0;8.6",
        .floor = "7.0",
        .max_driver = "470",
        .max_size = 1,
        .max_code_size = 1,
        .max_registers = 1,
        .max_stack = "0",
        .min_block = 1024,
    };
    bool all_read = true;
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        all_read &= !fatinspect_file_error(fatinspect_scan_file(scan, i));
    take_report(run, fatinspect_check(scan, &lenient, &run->error), all_read);
    take_report(run, fatinspect_check(scan, &strict, &run->error), false);
}

/* The other release is PTX that runs on one of the two devices. */
static void diff_scan(struct run *run, const fatinspect_scan *scan)
{
    static const char text[] = ".version 7.0\n.target sm_80\n.entry probe() {}\n.entry old() {}\n";
    fatinspect_scan *other = fatinspect_scan_new(NULL, &run->error);
    if (worked(run, fatinspect_scan_add_memory(other, text, sizeof text - 1, NULL, &run->error))) {
        take_report(
            run, fatinspect_diff(other, scan, run->devices, 2, FATINSPECT_DEEP, &run->error), true);
        take_report(run, fatinspect_diff(scan, other, run->devices, 2, 0, &run->error), true);
    }
    fatinspect_scan_free(other);
}

static void note_scan(struct run *run, const fatinspect_scan *scan)
{
    fatinspect_outcome *outcome =
        run->only_reading ? NULL : fatinspect_scan_outcome(scan, run->devices[0], 0, &run->error);
    if (!run->only_reading && worked(run, outcome))
        note_outcome(run, outcome);
    fatinspect_outcome_free(outcome);
    note(run, fatinspect_scan_other_count(scan));
    for (size_t i = 0; fatinspect_scan_warning(scan, i); i++)
        note_text(run, fatinspect_scan_warning(scan, i));
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        note_file(run, fatinspect_scan_file(scan, i));
    if (run->only_reading)
        return;
    check_scan(run, scan);
    diff_scan(run, scan);
}

static int read_blob(uint64_t offset, void *buffer, size_t size, void *data)
{
    const struct blob *blob = data;
    REQUIRE(size && offset < blob->size && size <= blob->size - offset);
    memcpy(buffer, blob->data + offset, size);
    return 0;
}

static bool add_bytes_to(fatinspect_scan *scan, struct blob *blob, struct run *run)
{
    if (run->by_callback)
        return fatinspect_scan_add_callback(scan, read_blob, blob, blob->size, "input",
                                            &run->error);
    return fatinspect_scan_add_memory(scan, blob->data, blob->size, "input", &run->error);
}

/* Takes `path` if there is one, else the memory. */
static struct outcome exercise_scan(struct run run, const char *path, const void *data, size_t size,
                                    const fatinspect_options *options)
{
    if (!start(&run))
        return finish(&run);
    struct blob blob = {(uint8_t *)data, size};
    fatinspect_scan *scan = fatinspect_scan_new(options, &run.error);
    if (worked(&run, path ? fatinspect_scan_add_paths(scan, &path, 1, &run.error)
                          : add_bytes_to(scan, &blob, &run)))
        note_scan(&run, scan);
    fatinspect_scan_free(scan);
    return finish(&run);
}

struct outcome exercise_memory(const void *data, size_t size, const fatinspect_options *options)
{
    return exercise_scan((struct run){0}, NULL, data, size, options);
}

struct outcome exercise_path(const char *path, const fatinspect_options *options)
{
    return exercise_scan((struct run){0}, path, NULL, 0, options);
}

struct outcome exercise_reading(const char *path, const fatinspect_options *options)
{
    return exercise_scan((struct run){.only_reading = true}, path, NULL, 0, options);
}

struct outcome exercise_source(const void *data, size_t size, bool by_callback,
                               const fatinspect_options *options)
{
    struct run run = {.only_reading = true, .by_callback = by_callback};
    return exercise_scan(run, NULL, data, size, options);
}

static void note_first_policy(struct run *run, const fatinspect_scan *scan, const char *beside)
{
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s.first", beside);
    if (!worked(run, fatinspect_config_write_first(scan, NULL, 0, path, &run->error)))
        return;
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    for (int c; (c = getc(file)) != EOF;)
        note(run, (uint64_t)c);
    fclose(file);
    remove(path);
}

struct outcome exercise_policy(const char *path, const fatinspect_options *options)
{
    struct run run = {0};
    fatinspect_config *config = fatinspect_config_open(path, &run.error);
    if (!worked(&run, config))
        return run.outcome;
    const char *input = fatinspect_config_value(config, FATINSPECT_GATE_CHECK, "paths", 0);
    fatinspect_scan *scan = fatinspect_scan_new(options, &run.error);
    if (worked(&run, scan && fatinspect_scan_add_paths(scan, &input, 1, &run.error))) {
        const fatinspect_policy *policy =
            fatinspect_config_policy(config, FATINSPECT_GATE_CHECK, &run.error);
        if (worked(&run, policy)) {
            take_report(&run, fatinspect_check(scan, policy, &run.error), true);
            take_report(&run, fatinspect_diff_with_policy(scan, scan, policy, &run.error), true);
        }
        note_first_policy(&run, scan, path);
    }
    fatinspect_scan_free(scan);
    fatinspect_config_free(config);
    return run.outcome;
}
