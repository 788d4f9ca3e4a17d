/* saved.h has the bytes. record.py shows what the device had been through. */
#include <string.h>

#include "check.h"
#include "saved.h"
#include "tank.h"

static void restore(tank_state_t *state, const uint8_t *saved)
{
    uint8_t again[TANK_SAVED_SIZE];
    tank_state_t fresh;
    memset(state, 0xA5, sizeof *state);
    CHECK(tank_restore(state, saved));
    tank_save(state, again);
    if (memcmp(&again[3], &saved[3], 4) == 0) { /* one fingerprint, so the whole state is back */
        CHECK(!RETUNED && memcmp(again, saved, sizeof again) == 0);
    } else {
        tank_init(&fresh);
        CHECK(state->trip_x_code == fresh.trip_x_code && state->trip_y_code == fresh.trip_y_code);
    }
}

static void check_latch(const uint8_t *saved, uint16_t latched, uint16_t seen, uint16_t first,
                        uint8_t reason)
{
    tank_state_t state;
    restore(&state, saved);
    CHECK(tank_latest(&state).reason == reason);
    for (int sample = 0; sample < 30; sample++) { /* past the lamp test */
        CHECK(tank_latest(&state).level == TANK_ALARM && tank_lamp(&state, 0));
        CHECK(tank_active(&state) == latched && tank_seen(&state) == seen);
        CHECK(state.trip_rule == first && state.trip_reason == reason);
        (void)tank_step(&state, 1000, 1000);
    }
    tank_acknowledge(&state);
    CHECK(tank_step(&state, 1000, 1000).level == TANK_OK && tank_seen(&state) == 0);
}

int main(void)
{
    const uint16_t both = TANK_RULE_LOW | TANK_RULE_HIGH;
    tank_state_t state;
    check_latch(latched_by_rules, both, both | TANK_RULE_SURGE | TANK_RULE_RISING, TANK_RULE_LOW,
                TANK_REASON_RULE);
    check_latch(latched_by_limit, TANK_RULE_LIMIT, TANK_RULE_LIMIT, TANK_RULE_LIMIT,
                TANK_REASON_LIMIT);

    restore(&state, acknowledged);
    CHECK(tank_step(&state, 1000, 1000).level == TANK_OK && tank_seen(&state) == 0);

    restore(&state, spare_disabled);
    REPEAT(10, tank_step(&state, 400, 400));
    CHECK(tank_active(&state) == TANK_RULE_LOW);
    tank_enable(&state, TANK_RULE_LOW | TANK_RULE_SPARE);
    REPEAT(10, tank_step(&state, 400, 400));
    CHECK(tank_active(&state) == (TANK_RULE_LOW | TANK_RULE_SPARE));

    restore(&state, one_sample_short);
    if (RETUNED) { /* the timer is dropped */
        REPEAT(4, tank_step(&state, 1000, 400));
        CHECK(tank_active(&state) == 0);
        CHECK(tank_step(&state, 1000, 400).level == TANK_ALARM);
    }
    return 0;
}
