/* Diagnosis: find the installed package that makes CUDA programs fail, as `doctor` does. */
#ifndef FATINSPECT_DIAGNOSIS_H
#define FATINSPECT_DIAGNOSIS_H

#include "trace.h"
#include "works.h"

FATINSPECT_BEGIN_C

/** What a diagnosis examined, what it saw, and what it concluded. */
typedef struct fatinspect_survey fatinspect_survey;
/** One thing that a diagnosis saw, and that is not a fault. */
typedef struct fatinspect_fact fatinspect_fact;

/** What to diagnose. NULL, or all zero, means the active Python environment on the local GPUs. */
typedef struct fatinspect_diagnosis {
    size_t size;
    /**
     * With FATINSPECT_DEEP, every chosen image is decoded, and all files are searched for stubs.
     */
    uint64_t flags;
    const char *prefix; /**< An environment, any other folder, or a container image. */
    /**
     * A running process, in place of `prefix`. Its mapped files and its environment variables are
     * used.
     */
    uint64_t pid;
    /** Without devices, the local GPUs are used. If there are none, that is a finding. */
    const fatinspect_device *const *devices;
    size_t device_count;
    /** An error message or a complete log. The diagnosis looks for its possible causes. */
    const char *error_text;
    const fatinspect_options *options;
    /**
     * The trace of a run, as in fatinspect_policy. It is also used as `run` if the traced program
     * is on this machine. If you give `prefix`, the program must be under `prefix` for that.
     * Since 1.1.
     */
    const fatinspect_trace *used;
    /**
     * The Python interpreter whose packages count. It is in the container image `prefix`, or on
     * this machine. Since 1.1.
     */
    const char *python;
    /**
     * A run that you watched with a recorder. The diagnosis covers what the run loaded, did not
     * find, and printed. The environment of the run's program is examined, unless `prefix` or
     * `python` names another environment. Since 1.2.
     */
    const fatinspect_trace *run;
} fatinspect_diagnosis;

/**
 * Finds the installed package that makes CUDA programs fail. The call reads files and the trace of
 * a run. It fails only if there is nothing to examine.
 *
 * The findings are grouped by package, worst first. Each finding is followed by the findings that
 * have the same cause.
 *
 * If `survey` is not NULL, it receives the survey. The survey lives as long as the report.
 *
 * Returns NULL on failure. Free the result with fatinspect_report_free().
 */
FATINSPECT_API fatinspect_report *fatinspect_diagnose(const fatinspect_diagnosis *request,
                                                      const fatinspect_survey **survey,
                                                      fatinspect_error **error);

/**
 * Gets one of the GPUs that the diagnosis was made for. Returns NULL if `index` is past the end.
 * The result lives as long as `survey`.
 */
FATINSPECT_API const fatinspect_device *fatinspect_survey_device(const fatinspect_survey *survey,
                                                                 size_t index);
/**
 * Gets, in a few words, the error that the diagnosis tried to explain. The error comes from
 * `error_text` or from the run. Returns NULL if there was no error. The result lives as long as
 * `survey`. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_survey_error(const fatinspect_survey *survey);
/**
 * Counts the findings that can cause fatinspect_survey_error(), and the findings that have the same
 * cause as those. They come first in the report.
 */
FATINSPECT_API size_t fatinspect_survey_cause_count(const fatinspect_survey *survey);
/**
 * Gets what is wrong, in one or two sentences. The text is about the first finding, and the remedy
 * of that finding says what to do. Returns NULL unless the first finding is an error, or can cause
 * `error_text`.
 *
 * The result lives as long as `survey`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_survey_headline(const fatinspect_survey *survey);
/**
 * Gets the message of the first finding, if it says more than the headline. Otherwise returns NULL.
 * The result lives as long as `survey`. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_survey_detail(const fatinspect_survey *survey);
/**
 * If a finding has the same cause as an earlier finding, gets the index of the earlier finding in
 * the report. Otherwise returns -1. Only findings of a diagnosis have a root. Since 1.1.
 */
FATINSPECT_API int64_t fatinspect_finding_root(const fatinspect_finding *finding);
/**
 * Gets the conclusion in a few sentences, including what it means for `error_text`. The result
 * lives as long as `survey`.
 */
FATINSPECT_API const char *fatinspect_survey_conclusion(const fatinspect_survey *survey);
/** Gets one fact. Returns NULL if `index` is past the end. The result lives as long as `survey`. */
FATINSPECT_API const fatinspect_fact *fatinspect_survey_fact(const fatinspect_survey *survey,
                                                             size_t index);

/** What a fact is about. The "note" below is the text of fatinspect_fact_note(). */
typedef enum fatinspect_topic {
    FATINSPECT_TOPIC_ENVIRONMENT = 0, /**< What was examined. The note says how it was chosen. */
    FATINSPECT_TOPIC_COMPILER = 1,    /**< An nvcc. The note says how it is found. */
    /** A package with GPU code that is not one of NVIDIA's libraries. */
    FATINSPECT_TOPIC_PACKAGE = 2,
    /** A file with GPU code. The note says why its gaps are accepted. */
    FATINSPECT_TOPIC_BINARY = 3,
    FATINSPECT_TOPIC_LIBRARY = 4, /**< A CUDA library in use. The note says how it is found. */
    /** The note summarizes the gaps that seem intended. */
    FATINSPECT_TOPIC_INTENDED = 5,
    FATINSPECT_TOPIC_UNCHECKED = 6, /**< The note says what was not checked. */
    /** NVRTC, nvJitLink or a ptxas; the note says which. Since 1.1. */
    FATINSPECT_TOPIC_RUNTIME_COMPILER = 7,
    /** A kernel cache that was read. The note says which program it belongs to. Since 1.1. */
    FATINSPECT_TOPIC_CACHE = 8,
    /**
     * The note says which driver a container image asks for, and which driver its code needs.
     * Since 1.1.
     */
    FATINSPECT_TOPIC_REQUIREMENT = 9,
    /** The program that was watched. The note says how it ended. Since 1.2. */
    FATINSPECT_TOPIC_RUN = 10
} fatinspect_topic;

/** Gets the stable name of a topic, such as "compiler". The string is static. */
FATINSPECT_API const char *fatinspect_topic_name(fatinspect_topic topic);
/** Gets the topic of a fact. */
FATINSPECT_API fatinspect_topic fatinspect_fact_topic(const fatinspect_fact *fact);
/** Gets the file or folder that the fact is about, or NULL. The result lives as long as `fact`. */
FATINSPECT_API const char *fatinspect_fact_path(const fatinspect_fact *fact);
/**
 * In a container image, gets the layer that added the fact's file. Otherwise returns NULL. The
 * result lives as long as `fact`. Since 1.1.
 */
FATINSPECT_API const fatinspect_layer *fatinspect_fact_layer(const fatinspect_fact *fact);
/**
 * Gets the installed package that the fact is about, with its version, or NULL. The result lives as
 * long as `fact`.
 */
FATINSPECT_API const char *fatinspect_fact_package(const fatinspect_fact *fact);
/** Gets the note of a fact, or NULL. See fatinspect_topic. The result lives as long as `fact`. */
FATINSPECT_API const char *fatinspect_fact_note(const fatinspect_fact *fact);
/**
 * Gets the CUDA version of a compiler, or of the toolkit that built a package or a binary. Returns
 * 0 for other facts.
 */
FATINSPECT_API unsigned fatinspect_fact_toolkit(const fatinspect_fact *fact);
/**
 * Gets the verdict on the survey's device number `device`. For a binary, all gaps count. For a
 * package, the gaps that seem intended do not count. For other topics, the verdict is unknown.
 */
FATINSPECT_API fatinspect_verdict fatinspect_fact_verdict(const fatinspect_fact *fact,
                                                          size_t device);
/**
 * Says whether the binary or package works on the survey's device number `device`. For other
 * topics, the result is FATINSPECT_WORKS_UNSURE. Since 1.2.
 */
FATINSPECT_API fatinspect_works fatinspect_fact_works(const fatinspect_fact *fact, size_t device);

FATINSPECT_END_C

#endif
