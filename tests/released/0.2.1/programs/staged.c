#include "check.h"
#include "staged.h"

typedef staged_reading_t reading_t;

int main(void)
{
    staged_state_t state;

    ANSWERS(staged_screen(900), STAGED_OK, STAGED_REASON_NONE);
    CHECK(staged_screen(1300).level == STAGED_ALARM);
    CHECK(staged_screen(1100).level == STAGED_NEED_SECOND);
    CHECK(staged_read(1100, 1000).level == STAGED_OK);
    CHECK(staged_read(1100, 1500).level == STAGED_ALARM);
    CHECK(staged_read(900, 1500).level == STAGED_OK); /* as screen() decided */
    CHECK(staged_score(1100, 1500) >= STAGED_ALARM_SCORE);

    staged_init(&state);
    CHECK(staged_step_screen(&state, 900).level == STAGED_OK);
    for (int sample = 1; sample <= 3; sample++) {
        CHECK(staged_step_screen(&state, 1100).level == STAGED_NEED_SECOND);
        CHECK((staged_step(&state, 1100, 1500).level == STAGED_ALARM) == (sample == 3));
    }

    staged_init(&state);
    (void)staged_step_screen(&state, 900);
    REPEAT(2, staged_step_screen(&state, 1100));
    CHECK(staged_latest(&state).level == STAGED_OK);
    REPEAT(4, staged_step_screen(&state, 1100));
    ANSWERS(staged_latest(&state), STAGED_SENSOR_FAULT, STAGED_REASON_NO_SECOND);
    return 0;
}
