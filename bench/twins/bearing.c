/* The whole of bearing_step(), written directly. It shares only the state and the constants. */
#include "bearing.h"
#include "common.h"

int decide(bearing_state_t *s, uint16_t code)
{
    uint8_t verdict = s->rule.main.verdict, level = 1, reason = 0, gauge, fault = 0;
    if ((uint16_t)(code - BEARING_VIBRATION_VALID_MIN) > 4095U - BEARING_VIBRATION_VALID_MIN) fault = code > 4095U ? 6 : 7;
    const bool valid = !fault;
    if (DEAD(vibration, code > BEARING_VIBRATION_RAIL_HIGH_CODE, true, BEARING_VIBRATION_RAIL_TIME) && valid) fault = 7;
    HOUSEKEEPING(s->fault_vibration_code = code)
    if (s->disabled) {
        verdict = 0;
    } else if (held) {
        if (verdict < 192U) {
            const uint16_t sum = s->rule.main.evidence;
            s->rule.main.evidence = sum > BEARING_RULE_MAIN_PAUSE_DRAIN ? sum - BEARING_RULE_MAIN_PAUSE_DRAIN : 0;
            s->rule.main.verdict = verdict = BEARING_VERDICT_UNKNOWN;
        }
    } else if (valid) {
        const uint16_t low = BEARING_RULE_MAIN_SCORE_FLOOR, high = BEARING_RULE_MAIN_SCORE_CEILING;
        const uint16_t clamped = code < low ? low : code > high ? high : code;
        int16_t sum = (int16_t)(s->rule.main.evidence + clamped - low - BEARING_RULE_MAIN_DRAIN);
        if (sum < 0) sum = 0;
        if (sum > (int16_t)BEARING_RULE_MAIN_EVIDENCE_MAX) sum = BEARING_RULE_MAIN_EVIDENCE_MAX;
        s->rule.main.evidence = (uint16_t)sum;
        const uint8_t share = (uint8_t)((uint16_t)(((uint16_t)sum >> 1) * BEARING_RULE_MAIN_EVIDENCE_SLOPE) >> 8);
        if (verdict >= 192U ? sum != 0 : sum >= (int16_t)BEARING_RULE_MAIN_ALARM_EVIDENCE) {
            if (verdict < 192U) { s->trip_rule = 1; s->trip_reason = 1; s->trip_vibration_code = code; }
            verdict = share < 192U ? 192U : share;
        } else if (sum >= (int16_t)BEARING_RULE_MAIN_WARNING_EVIDENCE) {
            verdict = share > BEARING_GAUGE_WARNING ? share : BEARING_GAUGE_WARNING + 1U;
        } else if (code > BEARING_VIBRATION_PLAUSIBLE_MAX) {
            verdict = BEARING_GAUGE_WARNING;
        } else {
            verdict = share < BEARING_VERDICT_UNKNOWN ? share : BEARING_VERDICT_UNKNOWN - 1U;
        }
        s->rule.main.verdict = verdict;
    }
    gauge = verdict;
    if (verdict >= 192U) { s->acknowledged = false; level = 3; reason = fault ? fault : 1; }
    else if (s->failed) { level = 4; reason = s->fault_reason; gauge = 0; }
    else if (verdict >= BEARING_GAUGE_WARNING) { level = 2; reason = verdict == BEARING_GAUGE_WARNING ? 4 : 1; }
    else if (verdict == BEARING_VERDICT_UNKNOWN) { level = 0; reason = held ? 5 : 0; gauge = 0; }
    SHOW();
}
