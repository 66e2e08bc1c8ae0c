/*
 * The driver's choice, once the toolkits that it goes by have been read. Under FATINSPECT_QUICK,
 * only those are read that could change a verdict.
 */
#pragma once

#include "core/index/decode.h"
#include "core/verdict/choice.h"

bool fatinspect_read_and_choose(struct question question, unsigned flags, struct decoder *decoder,
                                fatinspect_answer *answer, fatinspect_error **error);
/* The same for each fatbin of a file, in the place of the question's. `answers` may be NULL. */
bool fatinspect_read_and_choose_all(const fatinspect_file *file, struct question question,
                                    unsigned flags, fatinspect_answer *answers,
                                    fatinspect_error **error);
/* Calls fatinspect_image_expect() for the image that the device is likely to choose. */
void fatinspect_expect_choice(const fatinspect_fatbin *fatbin, const fatinspect_device *device);
