/* The messages between fatinspect-smoke and its worker processes, which are forks of it. */
#pragma once

#include "common/program.h"

enum {
    ATTRIBUTE_COUNT = FATINSPECT_ATTRIBUTE_ARCH + 1,
    MESSAGE_TEXTS = 3
};

struct task {
    enum {
        TASK_PROBE,
        TASK_VERIFY,
        TASK_LAUNCH
    } type;
    size_t file, fatbin;
    size_t image, kernel; /* to launch, in the fatbin's catalog */
};

struct prediction {
    fatinspect_verdict verdict;
    fatinspect_reason reason;
    int cuda_error;
    size_t fatbin; /* that it was made for: a kernel may be in an input of a device link */
};

struct message {
    enum message_type {
        MESSAGE_DEVICE, /* texts: the GPU's name and target */
        MESSAGE_READY,  /* for a first task */
        MESSAGE_PROBE,  /* texts: what became of the cubin and of the PTX */
        MESSAGE_PREDICTION,
        MESSAGE_MODULE,  /* texts: the JIT log */
        MESSAGE_KERNEL,  /* texts: its name, demangled name, and what a launch left in buffers */
        MESSAGE_FAILURE, /* texts: why the task, or the start, failed */
        MESSAGE_DONE
    } type;
    int device_count;
    unsigned driver, jit;
    struct prediction predicted;
    int64_t image, kernel_count; /* -1 for none, and for not known */
    fatinspect_stage stage;
    int cuda_error;
    int64_t attributes[ATTRIBUTE_COUNT];
    fatinspect_status status;
    bool is_stub, is_unforeseen; /* the latter: the driver found a kernel that we did not */
    bool lacks_link;             /* the runtime would have this code linked again, and we cannot */
    bool context_is_broken;
    const char *texts[MESSAGE_TEXTS]; /* never NULL once received */
};

/* Buffered: flush `out` before anything that may not return. */
void message_send(FILE *out, const struct message *message);
void message_release(struct message *message);

/* Bytes from a worker that do not yet make a whole message. All zero is empty. */
struct inbox {
    char *data;
    size_t start, end, capacity;
};

/* Reads what `fd` has ready. False at its end. */
bool inbox_fill(struct inbox *inbox, int fd);
/* Takes out a whole message if there is one; release it afterwards. */
bool inbox_take(struct inbox *inbox, struct message *message);
