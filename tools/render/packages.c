#include "render/summary.h"

enum outcome {
    RUNS,
    MAY_FAIL,
    FAILS,
    OUTCOME_COUNT
};

static enum outcome outcome_of(fatinspect_intent intent)
{
    if (intent <= FATINSPECT_INTENT_INTENDED)
        return RUNS;
    return intent == FATINSPECT_INTENT_FAULT ? FAILS : MAY_FAIL;
}

static void print_gpu(struct page *page, const fatinspect_device *device, bool by_number,
                      bool is_first)
{
    unsigned arch = fatinspect_device_arch(device);
    if (by_number)
        print(page, " %u.%u", arch / 10, arch % 10);
    else
        print(page, "%s %s", is_first ? "" : ",", plain(page, fatinspect_device_name(device)));
}

/* As "torch: runs on T4, A100; fails on B200". */
static void print_package(struct page *page, const struct package_results *results,
                          const struct package_result *package)
{
    static const char *const words[] = {"runs", "may fail", "fails"};
    static const enum style styles[] = {STYLE_GOOD, STYLE_CAUTION, STYLE_BAD};
    bool is_first_outcome = true;
    print_styled(page, STYLE_BOLD, plain(page, package->name), 0);
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        size_t count = 0;
        for (size_t i = 0; i < results->gpus->count; i++) {
            if (outcome_of(package->intents[i]) != outcome)
                continue;
            if (!count) {
                print(page, "%s ", is_first_outcome ? ":" : ";");
                print_styled(page, styles[outcome], words[outcome], 0);
                print(page, " on");
            }
            if (results->are_all_known && outcome == FAILS) {
                print(page, " all %sGPUs", is_first_outcome ? "" : "other ");
                break;
            }
            print_gpu(page, results->gpus->items[i], results->are_all_known, !count++);
        }
        is_first_outcome &= !count;
    }
    print(page, "\n");
}

void print_packages(struct page *page, const struct package_results *results)
{
    if (results->count)
        print(page, "\nAs %s, where gaps that look intended do not count:\n",
              results->count > 1 ? "packages" : "a package");
    for (size_t i = 0; i < results->count; i++)
        print_package(page, results, &results->items[i]);
}

void json_packages(struct json *json, const struct package_results *results)
{
    json_open_array(json, "packages");
    for (size_t i = 0; i < results->count; i++) {
        json_open_object(json, NULL);
        json_add_string(json, "name", results->items[i].name);
        json_open_array(json, "verdicts");
        for (size_t gpu = 0; gpu < results->gpus->count; gpu++) {
            fatinspect_intent intent = results->items[i].intents[gpu];
            json_open_inline_object(json);
            json_add_string(json, "gpu", fatinspect_device_target(results->gpus->items[gpu]));
            json_add_bool(json, "runs", outcome_of(intent) == RUNS);
            json_add_string(json, "intent", fatinspect_intent_name(intent));
            json_close(json);
        }
        json_close(json);
        json_close(json);
    }
    json_close(json);
}
