#include "render/answer_json.h"
#include "render/diagnosis.h"
#include "render/findings.h"
#include "render/layer.h"

static void json_fact(struct json *json, const fatinspect_survey *survey,
                      const fatinspect_fact *fact)
{
    fatinspect_topic topic = fatinspect_fact_topic(fact);
    json_open_object(json, NULL);
    json_add_string(json, "topic", fatinspect_topic_name(topic));
    json_add_string(json, "path", fatinspect_fact_path(fact));
    json_layer(json, "layer", fatinspect_fact_layer(fact));
    json_add_string(json, "package", fatinspect_fact_package(fact));
    json_add_version(json, "toolkit", fatinspect_fact_toolkit(fact));
    json_add_string(json, "note", fatinspect_fact_note(fact));
    if (topic == FATINSPECT_TOPIC_PACKAGE || topic == FATINSPECT_TOPIC_BINARY) {
        const fatinspect_device *device;
        json_open_array(json, "verdicts");
        for (size_t i = 0; (device = fatinspect_survey_device(survey, i)); i++) {
            json_open_inline_object(json);
            json_add_string(json, "gpu", fatinspect_device_target(device));
            json_add_string(json, "verdict",
                            fatinspect_verdict_name(fatinspect_fact_verdict(fact, i)));
            json_close(json);
        }
        json_close(json);
    }
    json_close(json);
}

void write_diagnosis_json(FILE *out, const fatinspect_report *report,
                          const fatinspect_survey *survey, bool has_error_text)
{
    struct json json;
    json_start(&json, out);
    json_open_array(&json, "gpus");
    for (size_t i = 0; fatinspect_survey_device(survey, i); i++) {
        json_open_object(&json, NULL);
        json_device(&json, fatinspect_survey_device(survey, i));
        json_close(&json);
    }
    json_close(&json);
    json_add_string(&json, "headline", fatinspect_survey_headline(survey));
    json_add_string(&json, "conclusion", fatinspect_survey_conclusion(survey));
    json_add_optional(&json, "cause_count",
                      has_error_text ? (int64_t)fatinspect_survey_cause_count(survey) : -1);
    json_findings(&json, report, 0);
    json_open_array(&json, "facts");
    for (size_t i = 0; fatinspect_survey_fact(survey, i); i++)
        json_fact(&json, survey, fatinspect_survey_fact(survey, i));
    json_close(&json);
    json_close(&json);
}
