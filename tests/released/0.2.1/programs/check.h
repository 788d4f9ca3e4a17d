/* A failed CHECK names its line and ends the program. */
#include <stdio.h>
#include <stdlib.h>

#define CHECK(claim) \
    do { \
        if (!(claim)) { \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #claim); \
            exit(1); \
        } \
    } while (0)

#define ANSWERS(call, expected_level, expected_reason) \
    do { \
        const reading_t answer = (call); \
        CHECK(answer.level == (expected_level)); \
        CHECK(answer.reason == (expected_reason)); \
    } while (0)

#define REPEAT(times, call) \
    for (int repeat = 0; repeat < (times); repeat++) { \
        (void)(call); \
    }
