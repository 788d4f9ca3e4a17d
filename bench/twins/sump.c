/* The whole of sump_step(), written directly. It shares only the state and the constants. */
#include "sump.h"
#include "common.h"

/* What one sample adds to the dose: two straight lines of its logarithm, and a power of two. */
static uint32_t exposure(uint16_t current)
{
    uint16_t log = SUMP_RULE_OVERLOAD_LOG_3;
    if (current < SUMP_RULE_OVERLOAD_POINT_2) log = SUMP_RULE_OVERLOAD_LOG_1 + (uint16_t)(current - SUMP_RULE_OVERLOAD_POINT_1) * 60U;
    else if (current < SUMP_RULE_OVERLOAD_POINT_3) log = SUMP_RULE_OVERLOAD_LOG_2 + ((uint16_t)((uint16_t)(current - SUMP_RULE_OVERLOAD_POINT_2) * 139U) >> 3);
    const uint8_t fraction = (uint8_t)(log >> 3), bend = (uint8_t)((uint16_t)(fraction * (uint8_t)~fraction) >> 8);
    uint32_t power = (uint32_t)(uint16_t)(0x800U + (log & 0x7FFU) - (((uint16_t)bend * 11U) >> 2)) << 8;
    for (uint8_t octave = (uint8_t)(log >> 11); octave > 19U; octave--) power <<= 1;
    return power;
}

int decide(sump_state_t *s, uint16_t current, uint16_t relay)
{
    uint8_t level = 1, reason = 0, gauge = 0, on = 0, unknown = 0;
    const bool valid = current <= 1023U;
    const uint8_t fault = valid && relay <= 1U ? 0 : 6;
    HOUSEKEEPING(s->fault_current_code = current; s->fault_relay_code = relay)
    sump_signal_starts_t *const starts = &s->signal.starts;
    if (++starts->age > SUMP_SIGNAL_STARTS_SLICE) {
        starts->code -= starts->past_4;
        starts->past_4 = starts->past_3; starts->past_3 = starts->past_2; starts->past_2 = starts->past_1;
        starts->past_1 = starts->now; starts->now = 0; starts->age = 1;
    }
    if (relay <= 1U) {
        if (relay && !starts->was) { starts->now++; starts->code++; }
        starts->was = (uint8_t)relay;
        GATE(when_dry, relay)
    }
    const uint8_t runs = s->signal.when_dry.code, disabled = s->disabled;
    if (s->acknowledged) {
        if (!runs && (s->on & 1)) { s->on &= 6; s->rule.dry.count = 0; }
        if (held) s->on &= 4;
        s->latched = 0; s->seen = 0; s->acknowledged = false;
    }
    if (!(disabled & 1) && (runs || (s->on & 1))) LONG_TIMER(dry, 1, valid, current < SUMP_RULE_DRY_CURRENT_BELOW_CODE, 50)
    if (!(disabled & 2)) {
        uint32_t dose = s->rule.overload.dose;
        uint8_t lit = s->on & 2;
        if (held ? !lit : valid) {
            if (held || current < SUMP_RULE_OVERLOAD_POINT_1) dose = dose > SUMP_RULE_OVERLOAD_DOSE_COOL ? dose - SUMP_RULE_OVERLOAD_DOSE_COOL : 0;
            else dose += exposure(current);
            if (dose >= SUMP_RULE_OVERLOAD_DOSE_FULL) { dose = SUMP_RULE_OVERLOAD_DOSE_FULL; lit = 2; }
            else if (dose <= SUMP_RULE_OVERLOAD_DOSE_CLEARING) lit = 0;
            s->rule.overload.dose = dose;
            s->rule.overload.verdict = held ? 143 : 0;
        }
        const uint8_t share = (uint8_t)(((uint16_t)(uint8_t)((uint16_t)(dose >> 16) >> 6) * 143U) >> 8);
        if (share > gauge) gauge = share;
        on |= lit;
        unknown |= s->rule.overload.verdict;
    }
    if (!(disabled & 4)) SHORT_TIMER(often, 4, true, starts->code > 20U, 2)
    uint8_t latched = s->latched;
    const uint8_t before = s->on, was_on = (before | latched) & 3;
    s->latched = latched |= on & ~before & 3;
    s->on = on;
    on |= latched;
    s->seen |= on;
    if (on & 3) {
        if (!was_on) { s->trip_rule = on & 1 ? 1 : 2; s->trip_reason = 1; s->trip_current_code = current; s->trip_relay_code = relay; }
        level = 3; reason = fault ? fault : 1; gauge = 192;
    } else if (s->failed) { level = 4; reason = s->fault_reason; gauge = 0; }
    else if (on) { level = 2; reason = 1; gauge = 144; }
    else if (unknown) { level = 0; reason = held ? 5 : 0; gauge = 0; }
    SHOW();
}
