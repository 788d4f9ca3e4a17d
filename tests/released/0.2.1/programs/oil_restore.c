/* saved.h has the bytes. record.py shows what the device had been through. */
#include <string.h>

#include "check.h"
#include "oil.h"
#include "saved.h"

static void restore(oil_state_t *state, const uint8_t *saved)
{
    uint8_t again[OIL_SAVED_SIZE];
    oil_state_t fresh;
    memset(state, 0xA5, sizeof *state);
    CHECK(oil_restore(state, saved));
    oil_save(state, again);
    if (memcmp(&again[3], &saved[3], 4) == 0) { /* one fingerprint, so the whole state is back */
        CHECK(!RETUNED && memcmp(again, saved, sizeof again) == 0);
    } else {
        oil_init(&fresh);
        CHECK(state->trip_x_code == fresh.trip_x_code);
    }
}

static void check_latch(const uint8_t *saved, uint8_t reason)
{
    oil_state_t state;
    restore(&state, saved);
    CHECK(oil_latest(&state).level == OIL_ALARM && oil_latest(&state).reason == reason);
    REPEAT(30, oil_step(&state, 1000)); /* past the lamp test */
    CHECK(oil_latest(&state).level == OIL_ALARM && oil_lamp(&state, 0));
    CHECK(state.trip_reason == reason);
    oil_acknowledge(&state);
    CHECK(oil_step(&state, 1000).level == OIL_OK);
}

int main(void)
{
    oil_state_t state;
    check_latch(latched_by_rule, OIL_REASON_RULE);
    check_latch(latched_by_limit, OIL_REASON_LIMIT);

    restore(&state, acknowledged);
    CHECK(oil_step(&state, 1000).level == OIL_OK);

    restore(&state, one_sample_short);
    if (RETUNED) { /* the evidence is dropped */
        REPEAT(4, oil_step(&state, 1500));
        CHECK(oil_latest(&state).level != OIL_ALARM);
        CHECK(oil_step(&state, 1500).level == OIL_ALARM);
    }
    return 0;
}
