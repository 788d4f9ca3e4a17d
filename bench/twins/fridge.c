/* The whole of fridge_step(), written directly. It shares only the state and the constants. */
#include "fridge.h"

#define TIMER(own, bit, past, length) \
    if (enabled & bit) { \
        uint8_t count = s->rule.own.count; \
        if (!status) { \
            if (!(past)) count = 0; else if (count < length) count++; \
            s->rule.own.verdict = 0; \
            if (count == length) on |= bit; \
        } else if (s->on & bit) { \
            on |= bit; \
        } else if (status > 1) { \
            count = 0; s->rule.own.verdict = 143; unknown = 1; \
        } else { \
            if (count && count < length && ++count == length && s->invalid == 1) on |= bit; \
            unknown |= s->rule.own.verdict == 143; \
        } \
        s->rule.own.count = count; \
        const uint8_t share = (uint8_t)((count * (uint16_t)(36607U / length)) >> 8); \
        if (share > gauge) gauge = share; \
    }

int decide(fridge_state_t *s, int16_t code)
{
    uint8_t level = 1, reason = 0, gauge = 0, fault = 0, status = 0, on = 0, unknown = 0;
    const uint8_t enabled = s->enabled;
    if (s->lamp_test) s->lamp_test--;
    if ((uint16_t)(code + 2048) > 4095U) fault = 6;
    else if (code == 85 * 16 || code == -127 * 16) fault = 7;
    if (fault) {
        const uint8_t penalty = (uint8_t)(s->penalty + 32U);
        status = 1;
        if (s->invalid || penalty > 128U) s->failed = true;
        s->invalid = s->invalid ? 2 : 1;
        s->penalty = penalty > 128U ? 128U : penalty;
        if (s->failed) { s->fault_reason = fault; s->fault_air_code = code; }
    } else {
        s->invalid = 0;
        if (s->penalty) s->penalty--; else s->failed = false;
    }
    if (s->held) { status = 2; if (!--s->inhibit) s->held = 0; }
    TIMER(warm, 1, code > 8 * 16, 120)
    TIMER(frozen, 2, code < -8, 12)
    TIMER(door, 4, code > 8 * 16, 3)
    uint8_t latched = s->latched;
    if (s->acknowledged) { latched = 0; s->seen = 0; s->acknowledged = false; }
    const uint8_t before = s->on, was_on = (before | latched) & 3;
    s->latched = latched |= on & ~before & 3;
    s->on = on;
    on |= latched;
    s->seen |= on;
    if (on & 3) {
        if (!was_on) { s->trip_rule = on & 1 ? 1 : 2; s->trip_reason = 1; s->trip_air_code = code; }
        level = 3; reason = fault ? fault : 1; gauge = 192;
    } else if (s->failed) { level = 4; reason = s->fault_reason; gauge = 0; }
    else if (on) { level = 2; reason = 1; gauge = 144; }
    else if (unknown) { level = 0; reason = status > 1 ? 5 : 0; gauge = 0; }
    volatile fridge_reading_t *const shown = &s->reading;
    shown->gauge = gauge; shown->reason = reason; shown->level = level;
    return level ^ reason ^ gauge;
}
