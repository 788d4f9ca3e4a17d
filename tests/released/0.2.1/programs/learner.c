/* Only a comment in the header gives the size of a signal's code, so this checks signs and
 * proportions. The manual allows each signal an error of 2 or 3 codes. */
#include "check.h"
#include "learner.h"

typedef learner_reading_t reading_t;

#define NEAR(a, b, error) (labs((long)(a) - (long)(b)) <= (error))

int main(void)
{
    learner_state_t state, woken;
    uint8_t bytes[LEARNER_SAVED_SIZE];

    learner_init(&state);
    REPEAT(19, learner_step(&state, 1000, 1000));
    CHECK(learner_latest(&state).level == LEARNER_UNKNOWN && state.signal.wear_a.status != 0);
    REPEAT(2, learner_step(&state, 1000, 1000));
    ANSWERS(learner_latest(&state), LEARNER_OK, LEARNER_REASON_NONE);
    CHECK(state.signal.gap.status == 0 && NEAR(state.signal.gap.code, 0, 2));
    CHECK(state.signal.rise.status == 0 && NEAR(state.signal.rise.code, 0, 3));
    CHECK(state.signal.shake.status == 0 && NEAR(state.signal.shake.code, 0, 2));
    CHECK(state.signal.wear_a.status == 0 && NEAR(state.signal.wear_a.code, 0, 2));
    CHECK(state.signal.wear_b.status == 0 && NEAR(state.signal.wear_b.code, 0, 2));

    REPEAT(3, learner_step(&state, 1090, 955));
    CHECK(learner_latest(&state).level == LEARNER_OK);
    CHECK(state.signal.gap.code > 2 && state.signal.rise.code > 3 && state.signal.shake.code > 2);
    CHECK(state.signal.wear_a.code > 2);
    CHECK(NEAR(state.signal.wear_a.code, -2 * state.signal.wear_b.code, 6));

    learner_save(&state, bytes);
    CHECK(learner_restore(&woken, bytes));
    REPEAT(2, learner_step(&woken, 1000, 1110));
    ANSWERS(learner_latest(&woken), LEARNER_ALARM, LEARNER_REASON_RULE);
    CHECK(learner_active(&woken) == LEARNER_RULE_WORN);

    learner_relearn(&state);
    CHECK(learner_step(&state, 1000, 1110).level == LEARNER_UNKNOWN);
    REPEAT(25, learner_step(&state, 1000, 1110));
    CHECK(learner_latest(&state).level == LEARNER_OK && NEAR(state.signal.wear_b.code, 0, 2));

    (void)learner_missed(&state);
    CHECK(state.signal.gap.status != 0);
    return 0;
}
