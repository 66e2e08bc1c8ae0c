/* fatinspect-smoke: verifies each kernel on a real GPU, and compares that with the prediction. */
#include "common/report_file.h"
#include "render/smoke.h"

#include <stdlib.h>
#include <string.h>

struct runs {
    struct run *items;
    size_t count;
};

static int run_device(struct runs *runs, const struct plan *plan, int number)
{
    runs->items = grow(runs->items, runs->count, sizeof *runs->items);
    struct run *run = &runs->items[runs->count++];
    *run = (struct run){plan, number};
    supervise_run(run);
    for (size_t i = 0; i < run->result_count; i++)
        if (run->results[i].failure.texts[0])
            report_input_text(run->results[i].failure.texts[0], run->results[i].failure.status);
    return run->gpu.device_count;
}

static struct runs run_devices(const struct plan *plan)
{
    struct runs runs = {0};
    const char **words = plan->args->device;
    if (!*words)
        run_device(&runs, plan, 0);
    for (const char **word = words; *word; word++) {
        bool all = strcmp(*word, "all") == 0;
        int count = run_device(&runs, plan, all ? 0 : (int)strtol(*word, NULL, 10));
        for (int number = 1; all && number < count; number++)
            run_device(&runs, plan, number);
    }
    return runs;
}

static int conclude(const struct plan *plan, const struct runs *runs)
{
    int code = EXIT_PASSED;
    for (size_t i = 0; i < runs->count; i++) {
        struct tally tally = run_tally(&runs->items[i], NULL);
        if (!tally.fatbins && *plan->args->match)
            die(EXIT_USAGE, "no kernel matches; `fatinspect kernels` lists them");
        if (!tally.fatbins)
            die(input_was_bad() ? EXIT_BAD_INPUT : EXIT_NO_GPU_CODE,
                "the code is not linked yet, so the driver cannot load it; link it first");
        code = tally_passed(&tally) ? code : EXIT_NO;
    }
    return code;
}

static void report(struct page *page, const struct args *args, const struct runs *runs, bool passed)
{
    struct report_file junit;
    if (report_file_open(&junit, args->junit)) {
        write_runs_junit(junit.out, runs->items, runs->count);
        report_file_close(&junit);
    }
    if (args->json) {
        write_runs_json(stdout, runs->items, runs->count, passed);
    } else if (!check_report_files(args)) {
        for (size_t i = 0; i < runs->count; i++)
            run_name_gaps(&runs->items[i]);
        print_runs(page, runs->items, runs->count, passed);
    }
}

static int run(const struct args *args, struct page *page)
{
    check_report_files(args); /* refuses two reports there before any work is done */
    struct plan plan = {args, .timeout = 600};
    if (args->timeout)
        plan.timeout = (double)parse_number("timeout", args->timeout, 1, INT32_MAX);
    for (const char **code = args->deny; *code; code++)
        if (!same_text(*code, "specialised") && !same_text(*code, "specialized") &&
            !same_text(*code, "intended"))
            die(EXIT_USAGE, "--deny takes only `specialised` here, not '%s'", *code);
    plan_read_launch(&plan);
    plan.scan = scan_operands(args);
    char words[FATINSPECT_TEXT_SIZE];
    if (!count_files_with_code(plan.scan))
        die(input_was_bad() ? EXIT_BAD_INPUT : EXIT_NO_GPU_CODE,
            "there is nothing to verify: the inputs hold %s",
            fatinspect_scan_no_code_text(plan.scan, words, sizeof words));

    struct runs runs = run_devices(&plan);
    int code = conclude(&plan, &runs);
    report(page, args, &runs, code == EXIT_PASSED && !input_was_bad());
    for (size_t i = 0; i < runs.count; i++)
        run_release(&runs.items[i]);
    free(runs.items);
    fatinspect_scan_free(plan.scan);
    plan_release_launch(&plan);
    return code;
}

static const struct option_spec options[] = {
    {"device", "N", "local GPU number N, or all (default: 0)"},
    {"match", "PATTERN", "only kernels whose names contain PATTERN; repeatable", 'm'},
    {"allow", "CODES", "accept these gaps, as `check` does: undecided, no-image, ..."},
    {"deny", "CODE", "`--deny specialised` fails on intended gaps too"},
    {"embedded", NULL, "also try NVIDIA's embedded fatbins; their gaps are accepted"},
    {"deep", NULL, "also look for kernels that the chosen images lack"},
    {"timeout", "SECONDS", "time limit for one fatbin (default: 600)", .section = HELP_RARE},
    {"verbose", NULL, "show every kernel", 'v'},
    {"junit", "FILE", "also write JUnit XML; - for standard output"},
    {"launch", "KERNEL", "really run this kernel, and skip all others"},
    {"grid", "X[,Y[,Z]]", "with --launch: the grid size"},
    {"block", "X[,Y[,Z]]", "with --launch: the block size"},
    {"shared", "SIZE", "with --launch: the dynamic shared memory"},
    {"arg", "TYPE:VALUE", "the next argument: i32:-1, f32:0.5, hex:00ff, buffer:4kB (zeroed)"},
    INPUT_OPTIONS,
    {0},
};

static const struct command command = {
    .name = "",
    .operands = "PATH...",
    .summary = "Verify every kernel on a real GPU, and compare the result with the prediction",
    .details =
        "The driver loads each kernel, and validates a launch of it without running any code. The\n"
        "report calls that \"rehearsed\". Only --launch runs a kernel. Host code is never run.\n\n"
        "  fatinspect smoke libfoo.so\n"
        "  fatinspect smoke k.cubin --launch fill --grid 4 --block 256 --arg buffer:4kB "
        "--arg i32:7\n\n"
        "Exit status: 0 passed, 1 failed, 2 wrong usage, 3 bad input, 4 no GPU code,\n"
        "5 no working GPU or driver.\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .run = run,
};

int main(int argc, char **argv)
{
    program_start("fatinspect-smoke");
    struct args args = args_parse("fatinspect-smoke", &command, argc, argv, NULL);
    struct page page = page_open(stdout);
    int code = command.run(&args, &page);
    page_close(&page);
    args_release(&args);
    return program_finish(code);
}
