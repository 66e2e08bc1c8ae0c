/* `fatinspect slim` */
#include "render/slim.h"
#include "cli/commands.h"

#include <signal.h>

static const struct option_spec options[] = {
    GPU_OPTIONS,
    {"output", "OUT", "write the result to this file or folder; a file goes into OUT/", 'o'},
    {"in-place", NULL, "replace each file, and update the package records that list it"},
    {"dry-run", NULL, "write nothing, and show what would be saved", 'n'},
    {"compress", NULL, "store the code with zstd, which needs driver 550 or later"},
    {"keep-ptx", NULL, "also keep the newest PTX, for later GPUs"},
    {"nvidia", NULL, "also change NVIDIA's closed libraries, whose terms forbid that"},
    INPUT_OPTIONS,
    {0},
};

static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
    interruption = number;
}

static bool go_on(const char *task, uint64_t done, uint64_t total, void *data)
{
    return progress_show(task, done, total, data) && !interruption;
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

static void check_usage(const struct args *args, const struct gpus *gpus)
{
    if (!!args->output + !!args->in_place + !!args->dry_run != 1)
        die(EXIT_USAGE, "give one of -o OUT, --in-place and --dry-run");
    if (same_text(args->operands[0], "-") || same_text(args->output, "-"))
        die(EXIT_USAGE, "slim works on files and folders, and not on standard input or output");
    if (!gpus->count && !args->compress)
        die(EXIT_USAGE, "give the GPUs to keep code for (--gpu or --device), --compress, or both");
    if (gpus->count)
        return;
    unsigned driver = fatinspect_device_driver(*known_gpus(args).items);
    if (driver && driver < FATINSPECT_SLIM_COMPRESS_DRIVER)
        die(EXIT_USAGE, "compressed code needs %s, and not %s",
            driver_text(FATINSPECT_SLIM_COMPRESS_DRIVER).s, driver_text(driver).s);
}

static const char *warning_of(const void *slimmed, size_t index)
{
    return fatinspect_slimmed_warning(slimmed, index);
}

static int run(const struct args *args, struct page *page)
{
    struct gpus gpus = gpus_from(args, NO_GPUS);
    check_usage(args, &gpus);
    fatinspect_options limits = options_from(args, 0);
    limits.progress = go_on;
    fatinspect_slimming request = {
        .size = sizeof request,
        .flags = (args->in_place ? FATINSPECT_SLIM_IN_PLACE : 0U) |
                 (args->dry_run ? FATINSPECT_SLIM_DRY_RUN : 0U) |
                 (args->compress ? FATINSPECT_SLIM_COMPRESS : 0U) |
                 (args->keep_ptx ? FATINSPECT_SLIM_KEEP_PTX : 0U) |
                 (args->nvidia ? FATINSPECT_SLIM_NVIDIA : 0U),
        .path = args->operands[0],
        .output = args->output,
        .devices = gpus.items,
        .device_count = gpus.count,
        .options = &limits,
    };
    fatinspect_error *error = NULL;
    catch_interruptions();
    fatinspect_slimmed *slimmed = fatinspect_slim(&request, &error);
    progress_clear();
    if (interruption && error) {
        note("interrupted; %s",
             args->in_place ? "each file is either old or new" : "nothing was written");
        raise(interruption);
    }
    die_on(error);
    print_warnings(warning_of, slimmed);
    if (args->json)
        write_slimmed_json(stdout, &request, slimmed);
    else
        print_slimmed(page, &request, slimmed);
    if (fatinspect_slimmed_error(slimmed))
        report_input(fatinspect_slimmed_error(slimmed));
    fatinspect_slimmed_free(slimmed);
    return EXIT_PASSED;
}

const struct command slim_command = {
    .name = "slim",
    .operands = "PATH",
    .summary = "Keep only the code that your GPUs load",
    .details =
        "PATH is a library, program, object, static archive, fatbin, wheel or folder. Each new\n"
        "file is proved to give these GPUs the same code before it is kept.\n\n"
        "  fatinspect slim .venv --gpu H100,A100 --dry-run\n"
        "  fatinspect slim .venv --gpu H100 --in-place\n"
        "  fatinspect slim dist/foo.whl --compress -o smaller/\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .run = run,
};
