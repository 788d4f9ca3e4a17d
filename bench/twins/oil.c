/* The whole of oil_step(), written directly. It shares only the state and the constants. */
#include "oil.h"
#include "common.h"

int decide(oil_state_t *s, uint16_t pressure, uint16_t rpm)
{
    uint8_t level = 1, reason = 0, gauge = 0, on = 0, unknown = 0;
    const bool valid = pressure <= 1023U && rpm <= 8191U;
    uint8_t fault = valid ? 0 : 6;
    const bool at_rail = (uint16_t)(pressure - OIL_PRESSURE_RAIL_LOW_CODE) > OIL_PRESSURE_RAIL_HIGH_CODE - OIL_PRESSURE_RAIL_LOW_CODE;
    if (DEAD(pressure, at_rail, s->signal.when_low.code, OIL_PRESSURE_RAIL_TIME) && valid) fault = 7;
    if (DEAD(rpm, rpm > OIL_RPM_RAIL_HIGH_CODE, true, OIL_RPM_RAIL_TIME) && valid) fault = 7;
    HOUSEKEEPING(s->fault_pressure_code = pressure; s->fault_rpm_code = rpm)
    if (rpm <= 8191U) { GATE(when_low, rpm > 500U) }
    const uint8_t runs = s->signal.when_low.code;
    if (s->acknowledged) {
        if (!runs && s->on) { s->on = 0; s->rule.low.count = 0; }
        s->seen = 0; s->acknowledged = false;
    }
    if (!s->disabled && (runs || s->on)) {
        /* The least pressure, in quarters of its codes. */
        const uint16_t least = rpm <= 800U ? 638U : rpm > 4000U ? 1195U
            : rpm <= 2000U ? 638U + (uint16_t)(((uint32_t)(uint16_t)(rpm - 800U) * 16090U) >> 16)
            : 933U + (uint16_t)(((uint32_t)(uint16_t)(rpm - 2000U) * 8582U) >> 16);
        SHORT_TIMER(low, 1, valid, (uint16_t)(4U * pressure) < least, 10)
        if (!runs) gauge = 0;
    }
    if (on) {
        if (!s->on) { s->trip_rule = 1; s->trip_reason = 1; s->trip_pressure_code = pressure; s->trip_rpm_code = rpm; }
        s->seen = 1; level = 3; reason = fault ? fault : 1; gauge = 192;
    } else if (s->failed) { level = 4; reason = s->fault_reason; gauge = 0; }
    else if (unknown) { level = 0; reason = held ? 5 : 0; gauge = 0; }
    s->on = on;
    SHOW();
}
