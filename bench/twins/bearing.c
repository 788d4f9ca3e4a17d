/* The whole of bearing_step(), written directly. It shares only the state and the constants. */
#include "bearing.h"

int decide(bearing_state_t *s, uint16_t code)
{
    uint8_t level = s->rule_level, reason, gauge, fault = 0;
    if (s->lamp_test) s->lamp_test--;
    if ((uint16_t)(code - BEARING_VIBRATION_VALID_MIN) > 4095U - BEARING_VIBRATION_VALID_MIN) {
        const uint8_t doubt = (uint8_t)(s->doubt + 32U);
        fault = code > 4095U ? 6 : 7;
        if (s->invalid || doubt > 128U) s->failed = true;
        s->invalid = 1;
        s->doubt = doubt > 128U ? 128U : doubt;
        if (s->failed) { s->fault_reason = fault; s->fault_vibration_code = code; }
    } else {
        s->invalid = 0;
        if (s->doubt) s->doubt--; else s->failed = false;
    }
    reason = s->rule_reason;
    gauge = s->rule_gauge;
    if (s->inhibited) {
        s->inhibited = --s->inhibit != 0;
        if (level != 3) { s->evidence = 0; level = 0; reason = 5; gauge = 0; }
    } else if (!fault) {
        const uint16_t low = BEARING_SCORE_FLOOR, high = BEARING_SCORE_CEILING;
        const uint16_t held = code < low ? low : code > high ? high : code;
        int16_t sum = (int16_t)(s->evidence + held - low - BEARING_DRAIN);
        if (sum < 0) sum = 0;
        if (sum > (int16_t)BEARING_EVIDENCE_MAX) sum = BEARING_EVIDENCE_MAX;
        s->evidence = (uint16_t)sum;
        gauge = (uint8_t)((uint16_t)(((uint16_t)sum >> 1) * BEARING_EVIDENCE_SLOPE) >> 8);
        reason = 1;
        if (level == 3 ? sum != 0 : sum >= (int16_t)BEARING_ALARM_EVIDENCE) {
            if (level != 3) { s->trip_reason = 1; s->trip_vibration_code = code; }
            level = 3;
            if (gauge < 192U) gauge = 192;
        } else if (sum >= (int16_t)BEARING_WARNING_EVIDENCE) {
            level = 2;
            if (gauge < BEARING_GAUGE_WARNING) gauge = BEARING_GAUGE_WARNING;
        } else if (code > BEARING_VIBRATION_PLAUSIBLE_MAX) {
            level = 2; reason = 4; gauge = BEARING_GAUGE_WARNING;
        } else {
            level = 1; reason = 0;
        }
    }
    s->rule_level = level; s->rule_reason = reason; s->rule_gauge = gauge;
    if (level == 3) reason = fault ? fault : s->trip_reason;
    else if (s->failed) { level = 4; reason = s->fault_reason; gauge = 0; }
    volatile bearing_reading_t *const shown = &s->reading;
    shown->gauge = gauge; shown->reason = reason; shown->level = level;
    return level ^ reason ^ gauge;
}
