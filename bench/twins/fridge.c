/* The whole of fridge_step(), written directly. It shares only the state and the constants. */
#include "fridge.h"
#include "common.h"

int decide(fridge_state_t *s, int16_t code)
{
    uint8_t level = 1, reason = 0, gauge = 0, fault = 0, on = 0, unknown = 0;
    if ((uint16_t)(code + 2048) > 4095U) fault = 6;
    else if (code == 85 * 16 || code == -127 * 16) fault = 7;
    const bool valid = !fault;
    if (code >= FRIDGE_AIR_RAIL_LOW_CODE && code <= FRIDGE_AIR_RAIL_HIGH_CODE) s->air_at_rail = 0;
    else if (s->air_at_rail < FRIDGE_AIR_RAIL_TIME) s->air_at_rail++;
    else if (valid) fault = 7;
    HOUSEKEEPING(s->fault_air_code = code)
    if (s->acknowledged) {
        if (held) s->on &= 4;
        s->latched = 0; s->seen = 0; s->acknowledged = false;
    }
    const uint8_t disabled = s->disabled;
    if (!(disabled & 1)) LONG_TIMER(warm, 1, valid, code > 8 * 16, 120)
    if (!(disabled & 2)) LONG_TIMER(frozen, 2, valid, code < -8, 12)
    if (!(disabled & 4)) SHORT_TIMER(door, 4, valid, code > 8 * 16, 3)
    uint8_t latched = s->latched;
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
    else if (unknown) { level = 0; reason = held ? 5 : 0; gauge = 0; }
    SHOW();
}
