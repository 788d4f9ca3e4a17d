#include "check.h"
#include "oil.h"
#include "oil_self_test.h"

typedef oil_reading_t reading_t;

static int lit_in_2048_ms(const oil_state_t *state)
{
    int lit = 0;
    for (uint32_t milliseconds = 0; milliseconds < 2048; milliseconds++) {
        lit += oil_lamp(state, milliseconds) ? 1 : 0;
    }
    return lit;
}

int main(void)
{
    oil_state_t state, woken;
    uint8_t bytes[OIL_SAVED_SIZE];

    CHECK(oil_self_test());
    CHECK(OIL_SAMPLE_PERIOD_US == 100000);
    CHECK(oil_read(1249).level != OIL_ALARM && oil_read(1251).level == OIL_ALARM);
    CHECK(oil_score(1249) < OIL_ALARM_SCORE && oil_score(1251) >= OIL_ALARM_SCORE);
    CHECK(oil_x_value(1234) == 1234 * OIL_X_VALUE_SCALE);

    oil_init(&state);
    CHECK(oil_latest(&state).level == OIL_UNKNOWN);
    ANSWERS(oil_step(&state, 1000), OIL_OK, OIL_REASON_NONE);
    CHECK(lit_in_2048_ms(&state) == 2048); /* the lamp test, which lasts 2 s */
    REPEAT(25, oil_step(&state, 1000));
    CHECK(lit_in_2048_ms(&state) == 0);

    /* The fifth sample alarms, also after a sleep. */
    REPEAT(4, oil_step(&state, 1500));
    CHECK(oil_latest(&state).level == OIL_WARNING);
    CHECK(oil_latest(&state).gauge >= OIL_GAUGE_WARNING && oil_latest(&state).gauge < 192);
    oil_save(&state, bytes);
    CHECK(oil_restore(&woken, bytes));
    ANSWERS(oil_step(&woken, 1501), OIL_ALARM, OIL_REASON_RULE);
    ANSWERS(oil_step(&state, 1501), OIL_ALARM, OIL_REASON_RULE);
    CHECK(state.trip_reason == OIL_REASON_RULE && state.trip_x_code == 1501);

    REPEAT(20, oil_step(&state, 1000));
    CHECK(oil_latest(&state).level == OIL_ALARM && lit_in_2048_ms(&state) == 2048);
    oil_acknowledge(&state);
    ANSWERS(oil_step(&state, 1000), OIL_OK, OIL_REASON_NONE);

    REPEAT(2, oil_step(&state, 50));
    ANSWERS(oil_latest(&state), OIL_SENSOR_FAULT, OIL_REASON_INVALID);
    CHECK(state.fault_reason == OIL_REASON_INVALID && state.fault_x_code == 50);
    CHECK(abs(lit_in_2048_ms(&state) - 1024) < 50); /* flashing */

    oil_init(&state);
    CHECK(oil_missed(&state).level != OIL_SENSOR_FAULT);
    CHECK(oil_missed(&state).level == OIL_SENSOR_FAULT);

    oil_init(&state);
    REPEAT(105, oil_step(&state, 1000));
    ANSWERS(oil_latest(&state), OIL_SENSOR_FAULT, OIL_REASON_STUCK);

    /* Inhibiting holds the rule off, but not the limit. */
    oil_init(&state);
    oil_inhibit(&state, 20);
    REPEAT(10, oil_step(&state, 1500));
    ANSWERS(oil_latest(&state), OIL_UNKNOWN, OIL_REASON_INHIBITED);
    CHECK(oil_step(&state, 3000).level != OIL_ALARM);
    ANSWERS(oil_step(&state, 3000), OIL_ALARM, OIL_REASON_LIMIT);
    return 0;
}
