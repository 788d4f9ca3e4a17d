#include "check.h"
#include "tank.h"
#include "tank_self_test.h"

typedef tank_reading_t reading_t;

int main(void)
{
    tank_state_t state, woken;
    uint8_t bytes[TANK_SAVED_SIZE];

    CHECK(tank_self_test());
    CHECK(TANK_SAMPLE_PERIOD_US == 100000 && TANK_GAUGE_WARNING == 144);
    CHECK(tank_y_value(1234) == 1234 * TANK_Y_VALUE_SCALE);

    tank_init(&state);
    CHECK(tank_latest(&state).level == TANK_UNKNOWN);
    REPEAT(25, tank_step(&state, 1500, 500)); /* a rule trips strictly past its bound */
    ANSWERS(tank_latest(&state), TANK_OK, TANK_REASON_NONE);
    CHECK(tank_active(&state) == 0 && !tank_lamp(&state, 0));

    REPEAT(4, tank_step(&state, 2001, 499));
    CHECK(tank_latest(&state).level == TANK_WARNING && tank_active(&state) == TANK_RULE_RISING);
    tank_save(&state, bytes);
    CHECK(tank_restore(&woken, bytes));
    ANSWERS(tank_step(&woken, 2002, 498), TANK_ALARM, TANK_REASON_RULE);
    ANSWERS(tank_step(&state, 2002, 498), TANK_ALARM, TANK_REASON_RULE);
    CHECK(tank_latest(&state).gauge >= 192 && tank_lamp(&state, 0));
    CHECK(state.trip_rule == TANK_RULE_HIGH); /* of two at once, the first in the spec */
    CHECK(state.trip_reason == TANK_REASON_RULE);
    CHECK(state.trip_x_code == 2002 && state.trip_y_code == 498);

    REPEAT(20, tank_step(&state, 1000, 1000));
    CHECK(tank_active(&state) == (TANK_RULE_HIGH | TANK_RULE_LOW));
    CHECK(tank_seen(&state) == (TANK_RULE_HIGH | TANK_RULE_LOW | TANK_RULE_RISING));
    tank_enable(&state, TANK_RULE_LOW);
    tank_acknowledge(&state); /* the changelog's upgrade step: enable does not end a latch */
    ANSWERS(tank_step(&state, 1000, 1000), TANK_OK, TANK_REASON_NONE);
    CHECK(tank_active(&state) == 0 && tank_seen(&state) == 0);

    REPEAT(2, tank_step(&state, 1000, 50));
    ANSWERS(tank_latest(&state), TANK_SENSOR_FAULT, TANK_REASON_INVALID);
    CHECK(state.fault_reason == TANK_REASON_INVALID);
    CHECK(state.fault_x_code == 1000 && state.fault_y_code == 50);

    tank_init(&state);
    REPEAT(2, tank_missed(&state));
    CHECK(tank_latest(&state).level == TANK_SENSOR_FAULT);

    /* Inhibiting holds the rules off, but not the limit. */
    tank_init(&state);
    tank_inhibit(&state, 20);
    REPEAT(10, tank_step(&state, 2500, 1000));
    ANSWERS(tank_latest(&state), TANK_UNKNOWN, TANK_REASON_INHIBITED);
    REPEAT(2, tank_step(&state, 3000, 1000));
    ANSWERS(tank_latest(&state), TANK_ALARM, TANK_REASON_LIMIT);
    CHECK(tank_active(&state) == TANK_RULE_LIMIT && state.trip_rule == TANK_RULE_LIMIT);
    return 0;
}
