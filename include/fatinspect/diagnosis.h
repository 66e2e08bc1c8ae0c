/* Finding the installed package that keeps CUDA programs from running. */
#ifndef FATINSPECT_DIAGNOSIS_H
#define FATINSPECT_DIAGNOSIS_H

#include "trace.h"
#include "works.h"

FATINSPECT_BEGIN_C

/** What a diagnosis looked at, and what it saw that is no fault. */
typedef struct fatinspect_survey fatinspect_survey;
typedef struct fatinspect_fact fatinspect_fact;

/** What to diagnose. NULL, or all zero, is the active Python environment on the local GPUs. */
typedef struct fatinspect_diagnosis {
    size_t size;
    /** FATINSPECT_DEEP: decode every chosen image, and look for stubs in all files. */
    uint64_t flags;
    const char *prefix; /**< An environment, any other folder, or a container image. */
    uint64_t pid;       /**< Or a running process: what it has mapped, under its variables. */
    /** With none, the local GPUs are used, and their absence is a finding. */
    const fatinspect_device *const *devices;
    size_t device_count;
    const char *error_text; /**< A message or a whole log, whose possible causes are wanted. */
    const fatinspect_options *options;
    /**
     * The record of a run, as in fatinspect_policy. It serves as `run` too if its program is on
     * this machine, and under `prefix` if that is given. Since 1.1.
     */
    const fatinspect_trace *used;
    /** The interpreter whose packages count: one in the image `prefix`, or ours. Since 1.1. */
    const char *python;
    /**
     * A run that you watched with a recorder. What it loaded, missed and printed is diagnosed, in
     * the environment of its program unless `prefix` or `python` names one. Since 1.2.
     */
    const fatinspect_trace *run;
} fatinspect_diagnosis;

/**
 * Finds which installed package keeps CUDA programs from running, by reading files and the record
 * of a run. Findings come grouped by package, worst first, each followed by those that share its
 * cause. The call fails only if there is nothing to examine. If `survey` is not NULL it receives
 * the survey, which lives as long as the report.
 */
FATINSPECT_API fatinspect_report *fatinspect_diagnose(const fatinspect_diagnosis *request,
                                                      const fatinspect_survey **survey,
                                                      fatinspect_error **error);

/** The GPUs that were judged for. */
FATINSPECT_API const fatinspect_device *fatinspect_survey_device(const fatinspect_survey *survey,
                                                                 size_t index);
/**
 * The error that it tried to explain, in a few words: that of `error_text` or of the run. NULL
 * if there was none. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_survey_error(const fatinspect_survey *survey);
/** How many findings can cause that error, or share a cause that can; they come first. */
FATINSPECT_API size_t fatinspect_survey_cause_count(const fatinspect_survey *survey);
/**
 * What is wrong, in a sentence or two. It is about the first finding, whose remedy says what to do.
 * NULL unless that is an error, or can cause `error_text`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_survey_headline(const fatinspect_survey *survey);
/** The first finding's message, if it says more than the headline; else NULL. Since 1.2. */
FATINSPECT_API const char *fatinspect_survey_detail(const fatinspect_survey *survey);
/**
 * For a finding that shares its cause with an earlier one: the index of that one in the report.
 * Else -1, as for all findings that are not from a diagnosis. Since 1.1.
 */
FATINSPECT_API int64_t fatinspect_finding_root(const fatinspect_finding *finding);
/** The outcome in a few sentences, with what it means for `error_text`. */
FATINSPECT_API const char *fatinspect_survey_conclusion(const fatinspect_survey *survey);
/** One thing that the diagnosis saw. */
FATINSPECT_API const fatinspect_fact *fatinspect_survey_fact(const fatinspect_survey *survey,
                                                             size_t index);

typedef enum fatinspect_topic {
    FATINSPECT_TOPIC_ENVIRONMENT = 0, /**< What was examined. The note says how it was chosen. */
    FATINSPECT_TOPIC_COMPILER = 1,    /**< An nvcc. The note says what leads to it. */
    FATINSPECT_TOPIC_PACKAGE = 2,   /**< A package with GPU code, other than NVIDIA's libraries. */
    FATINSPECT_TOPIC_BINARY = 3,    /**< A file with GPU code. The note says why gaps pass. */
    FATINSPECT_TOPIC_LIBRARY = 4,   /**< A CUDA library in use. The note says how it is found. */
    FATINSPECT_TOPIC_INTENDED = 5,  /**< The note sums up the gaps that look intended. */
    FATINSPECT_TOPIC_UNCHECKED = 6, /**< The note says what was not checked. */
    /** NVRTC, nvJitLink or a ptxas; the note says which. Since 1.1. */
    FATINSPECT_TOPIC_RUNTIME_COMPILER = 7,
    /** A kernel cache that was read; the note says whose. Since 1.1. */
    FATINSPECT_TOPIC_CACHE = 8,
    /** The note says which driver an image asks for, and which its code needs. Since 1.1. */
    FATINSPECT_TOPIC_REQUIREMENT = 9,
    /** The program that was watched. The note says how it ended. Since 1.2. */
    FATINSPECT_TOPIC_RUN = 10
} fatinspect_topic;

/** A stable name, such as "compiler". */
FATINSPECT_API const char *fatinspect_topic_name(fatinspect_topic topic);
/** What it is about. */
FATINSPECT_API fatinspect_topic fatinspect_fact_topic(const fatinspect_fact *fact);
/** The file or folder that it is about, or NULL. */
FATINSPECT_API const char *fatinspect_fact_path(const fatinspect_fact *fact);
/** In a container image: the layer that brought that file. Else NULL. Since 1.1. */
FATINSPECT_API const fatinspect_layer *fatinspect_fact_layer(const fatinspect_fact *fact);
/** The installed package that it is about, with its version, or NULL. */
FATINSPECT_API const char *fatinspect_fact_package(const fatinspect_fact *fact);
/** More about it, as fatinspect_topic describes; or NULL. */
FATINSPECT_API const char *fatinspect_fact_note(const fatinspect_fact *fact);
/** The CUDA version of a compiler, or of the toolkit that built a package or binary; else 0. */
FATINSPECT_API unsigned fatinspect_fact_toolkit(const fatinspect_fact *fact);
/**
 * The verdict on the survey's device with this index: of a binary as it is, and of a package
 * without the gaps that look intended. Unknown for other topics.
 */
FATINSPECT_API fatinspect_verdict fatinspect_fact_verdict(const fatinspect_fact *fact,
                                                          size_t device);
/** Whether that binary or package works on the device. Unsure for other topics. Since 1.2. */
FATINSPECT_API fatinspect_works fatinspect_fact_works(const fatinspect_fact *fact, size_t device);

FATINSPECT_END_C

#endif
