/* `fatinspect slim` and `fatinspect precompile`, the two commands that rewrite binaries. */
#include "render/rewrite.h"
#include "cli/commands.h"
#include "cli/compiler.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_int interruption;

static void note_interruption(int number)
{
    interruption = number;
}

static bool go_on(const char *task, uint64_t done, uint64_t total, void *data)
{
    progress_show(task, done, total, data);
    if (same_text(task, "compiling"))
        progress_log(task, done, total);
    return !interruption;
}

/* So that the library can remove an unfinished folder. A second signal ends the program at once. */
static void catch_interruptions(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_interruption,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

/* What both commands take from their command line. `limits` must last as long as the result. */
static fatinspect_slimming request_from(const struct args *args, fatinspect_options *limits)
{
    struct gpus gpus = gpus_from(args, NO_GPUS);
    if (!!args->output + !!args->in_place + !!args->dry_run != 1)
        die(EXIT_USAGE, "give one of -o OUT, --in-place and --dry-run");
    if (same_text(args->operands[0], "-") || same_text(args->output, "-"))
        die(EXIT_USAGE, "%s works on files and folders, and not on standard input or output",
            args->command->name);
    *limits = options_from(args, 0);
    limits->progress = go_on;
    catch_interruptions();
    return (fatinspect_slimming){
        .size = sizeof(fatinspect_slimming),
        .flags = (args->in_place ? FATINSPECT_SLIM_IN_PLACE : 0U) |
                 (args->dry_run ? FATINSPECT_SLIM_DRY_RUN : 0U) |
                 (args->nvidia ? FATINSPECT_SLIM_NVIDIA : 0U),
        .path = args->operands[0],
        .output = args->output,
        .devices = gpus.items,
        .device_count = gpus.count,
        .options = limits,
    };
}

static const char *warning_of(const void *slimmed, size_t index)
{
    return fatinspect_slimmed_warning(slimmed, index);
}

/* Exits if there is no result. */
static void take_result(const struct args *args, const fatinspect_slimmed *result,
                        const fatinspect_error *error, const char *if_interrupted)
{
    progress_clear();
    if (interruption && error) {
        note("interrupted; %s%s",
             args->in_place ? "each file is either unchanged or fully rewritten"
                            : "nothing was written",
             if_interrupted);
        raise(interruption);
    }
    die_on(error);
    print_warnings(warning_of, result);
}

static int finish(fatinspect_slimmed *result, int status)
{
    if (fatinspect_slimmed_error(result))
        report_input(fatinspect_slimmed_error(result));
    fatinspect_slimmed_free(result);
    return status;
}

/* clang-format off */
#define PLACE_OPTIONS                                                                              \
    {"output", "OUT", "write the result to this file, or into this folder (OUT/)", 'o'},           \
    {"in-place", NULL, "replace each file, and update the records of pip and conda"}
#define NVIDIA_OPTION                                                                              \
    {"nvidia", NULL, "also change NVIDIA's closed libraries (their terms forbid it)"}
/* clang-format on */

/* ---- slim ---- */

static const struct option_spec slim_options[] = {
    GPU_OPTIONS,
    PLACE_OPTIONS,
    {"dry-run", NULL, "write nothing, and show what would be saved", 'n'},
    {"compress", NULL, "store the code with zstd, which needs driver 550 or later"},
    {"keep-ptx", NULL, "also keep the newest PTX, for later GPUs"},
    NVIDIA_OPTION,
    INPUT_OPTIONS,
    {0},
};

static int run_slim(const struct args *args, struct page *page)
{
    fatinspect_options limits;
    fatinspect_slimming request = request_from(args, &limits);
    if (!request.device_count && !args->compress)
        die(EXIT_USAGE, "give the GPUs to keep code for (--gpu or --device), --compress, or both");
    unsigned driver = request.device_count ? 0 : fatinspect_device_driver(*known_gpus(args).items);
    if (driver && driver < FATINSPECT_SLIM_COMPRESS_DRIVER)
        die(EXIT_USAGE, "compressed code needs %s or later, but you gave %s",
            driver_text(FATINSPECT_SLIM_COMPRESS_DRIVER).s, driver_text(driver).s);
    request.flags |= (args->compress ? FATINSPECT_SLIM_COMPRESS : 0U) |
                     (args->keep_ptx ? FATINSPECT_SLIM_KEEP_PTX : 0U);
    fatinspect_error *error = NULL;
    fatinspect_slimmed *result = fatinspect_slim(&request, &error);
    take_result(args, result, error, "");
    if (args->json)
        write_rewritten_json(stdout, &request, result, false);
    else
        print_slimmed(page, &request, result);
    return finish(result, EXIT_PASSED);
}

const struct command slim_command = {
    .name = "slim",
    .operands = "PATH",
    .summary = "Keep only the code that your GPUs load",
    .details =
        "PATH is a library, program, object, static archive, fatbin, wheel or folder. Before a\n"
        "new file is kept, slim verifies that these GPUs load the same code from it as before.\n\n"
        "  fatinspect slim .venv --gpu H100,A100 --dry-run\n"
        "  fatinspect slim .venv --gpu H100 --in-place\n"
        "  fatinspect slim dist/foo.whl --compress -o smaller/\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = slim_options,
    .run = run_slim,
};

/* ---- precompile ---- */

static const struct option_spec precompile_options[] = {
    GPU_OPTIONS,
    PLACE_OPTIONS,
    {"dry-run", NULL, "show what would be compiled, with which ptxas, and how long it takes", 'n'},
    {"ptxas", "FILE", "use this ptxas, and do not search for one"},
    {"retarget", NULL, "also try PTX that is meant only for an older GPU, such as compute_90a"},
    NVIDIA_OPTION,
    INPUT_OPTIONS,
    {0},
};

static int status_of(const fatinspect_slimmed *result)
{
    const fatinspect_outcome *outcome;
    for (size_t i = 0; (outcome = fatinspect_slimmed_works(result, i)); i++)
        if (fatinspect_outcome_works(outcome) < FATINSPECT_WORKS_NOT_NEEDED)
            return EXIT_NO;
    return fatinspect_slimmed_works(result, 0) ? EXIT_PASSED : EXIT_NO_GPU_CODE;
}

static int run_precompile(const struct args *args, struct page *page)
{
    fatinspect_options limits;
    fatinspect_slimming common = request_from(args, &limits);
    if (!common.device_count)
        die(EXIT_USAGE, "give the GPUs to compile for (--gpu or --device)");
    fatinspect_precompiling request = {
        .size = sizeof request,
        .flags = common.flags | (args->retarget ? FATINSPECT_PRECOMPILE_RETARGET : 0U),
        .path = common.path,
        .output = common.output,
        .devices = common.devices,
        .device_count = common.device_count,
        .options = &limits,
        .ptxas = args->ptxas,
        .run = run_compiler,
        .run_data = &interruption,
    };
    fatinspect_error *error = NULL;
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, we could not wait for a compiler */
    fatinspect_slimmed *result = fatinspect_precompile(&request, &error);
    take_result(args, result, error, ". Run the same command again to continue");
    if (args->json)
        write_rewritten_json(stdout, &common, result, true);
    else
        print_precompiled(page, &common, result);
    return finish(result, status_of(result));
}

const struct command precompile_command = {
    .name = "precompile",
    .operands = "PATH",
    .summary = "Add machine code for your GPUs, from the file's own PTX",
    .details =
        "The driver then has nothing to compile at the first start. This also fixes PTX that is\n"
        "too new for the driver. PATH is a library, program, object, static archive, fatbin,\n"
        "wheel or folder. precompile needs NVIDIA's ptxas, but no GPU.\n\n"
        "  fatinspect precompile .venv --gpu H100 --dry-run\n"
        "  fatinspect precompile .venv --gpu H100@550 --in-place\n"
        "  fatinspect precompile dist/foo.whl --gpu B200 -o fixed/\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = precompile_options,
    .run = run_precompile,
};
