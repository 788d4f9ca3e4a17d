/* What every twin of a step does alike. `s` is the state. */

/* Evaluates to whether a sensor has stayed at a rail for too long. */
#define DEAD(name, at_rail, counts, time) \
    ((at_rail) ? (s->name##_off_rail = 0, (counts) && (s->name##_at_rail >= (time) || (s->name##_at_rail++, 0))) \
               : (s->name##_off_rail ? (s->name##_at_rail = 0) : (s->name##_off_rail = 1, 0)))

/* The sensors' health, the lamp test and inhibit. It sets `held`. */
#define HOUSEKEEPING(record_codes) \
    if (s->lamp_test) s->lamp_test--; \
    uint8_t penalty = s->penalty, held = 0; \
    if (fault) { \
        if (s->invalid) { s->invalid = 2; s->failed = true; } \
        else { s->invalid = 1; penalty += 32; if (penalty > 152) { penalty = 152; s->failed = true; } } \
        if (s->failed) { s->fault_reason = fault; record_codes; } \
    } else { \
        s->invalid = 0; \
        if (penalty) penalty--; \
        if (penalty <= 24) s->failed = false; \
    } \
    s->penalty = penalty; \
    if (s->phase != 1) { \
        held = 1; \
        if (s->phase != 2) { s->failed = true; s->fault_reason = 10; } \
        else if (s->inhibit > 1) s->inhibit--; else s->phase = 1; \
    }

/* A stated rule's timer, with `on`, `unknown` and `gauge` as its results. `inside` is what it does
 * on a valid sample that is not past the bound. */
#define TIMER(own, bit, valid, past, length, running, inside) { \
    uint8_t count = s->rule.own.count, lit = s->on & bit; \
    if (held) { \
        if (!lit) { if (count) count--; s->rule.own.verdict = 143; } \
    } else if (valid) { \
        s->rule.own.verdict = 0; \
        if (past) { running = 0; if (count < length) count++; if (count >= length) lit = bit; } \
        else inside \
    } else if (length > 2 && !(running) && count && count < length) { \
        s->rule.own.verdict = 0; \
        if (++count == length && s->invalid == 1) lit = bit; \
    } \
    s->rule.own.count = count; \
    on |= lit; \
    unknown |= s->rule.own.verdict; \
    const uint8_t share = (uint8_t)((count * (uint16_t)(36607U / length)) >> 8); \
    if (share > gauge) gauge = share; \
}
#define SHORT_TIMER(own, bit, valid, past, length) \
    { uint8_t calm = 0; TIMER(own, bit, valid, past, length, calm, count = lit = 0;) }
#define LONG_TIMER(own, bit, valid, past, length) \
    TIMER(own, bit, valid, past, length, s->rule.own.calm, \
        if (s->rule.own.calm) count = lit = 0; else s->rule.own.calm = 1;)

/* A `when` with a `settle` of 20 samples. */
#define GATE(own, holds) \
    if (holds) { \
        s->signal.own.lapse = 0; \
        if (s->signal.own.age < 20) s->signal.own.age++; else s->signal.own.code = 1; \
    } else { \
        s->signal.own.code = 0; \
        if (s->signal.own.lapse) s->signal.own.age = 0; else s->signal.own.lapse = 1; \
    }

#define SHOW() \
    s->reading.gauge = gauge; s->reading.reason = reason; \
    *(volatile uint8_t *)&s->reading.level = level; \
    return level ^ reason ^ gauge
