/* With equal costs, priors and spreads, the boundary is halfway to the fault: x + y = 1300. */
#include "check.h"
#include "single.h"

typedef single_reading_t reading_t;

int main(void)
{
    reading_t (*const read)(uint16_t, int16_t) = single_read;
    int32_t (*const score)(uint16_t, int16_t) = single_score;
    int32_t (*const x_value)(uint16_t) = single_x_value;

    ANSWERS(read(1000, 0), SINGLE_OK, SINGLE_REASON_NONE);
    ANSWERS(read(1145, 145), SINGLE_WARNING, SINGLE_REASON_RULE);
    ANSWERS(read(1155, 155), SINGLE_ALARM, SINGLE_REASON_RULE);
    ANSWERS(read(1500, -1000), SINGLE_WARNING, SINGLE_REASON_IMPLAUSIBLE);
    ANSWERS(read(3000, 0), SINGLE_ALARM, SINGLE_REASON_LIMIT);
    ANSWERS(read(3600, 0), SINGLE_ALARM, SINGLE_REASON_INVALID);
    ANSWERS(read(50, 0), SINGLE_SENSOR_FAULT, SINGLE_REASON_INVALID);
    ANSWERS(read(4096, 0), SINGLE_SENSOR_FAULT, SINGLE_REASON_BAD_CODE);
    CHECK(SINGLE_UNKNOWN == 0 && SINGLE_REASON_CORNER != SINGLE_REASON_RULE);

    CHECK(read(1000, 0).gauge <= 2); /* the gauge is within 2.5 counts */
    CHECK(read(1145, 145).gauge >= SINGLE_GAUGE_WARNING && read(1145, 145).gauge < 192);
    CHECK(read(1155, 155).gauge >= 192);

    CHECK(score(1145, 145) < SINGLE_ALARM_SCORE && score(1155, 155) >= SINGLE_ALARM_SCORE);
    CHECK(x_value(1234) == 1234 * SINGLE_X_VALUE_SCALE);
    CHECK(single_y_value(-56) == -56 * SINGLE_Y_VALUE_SCALE);
    return 0;
}
