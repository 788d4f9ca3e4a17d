/* A routine like heater_step(), in floats: the same model, two sums, and the same kinds of guard.
 * It is there to be timed, so its numbers are only near the fitted ones. */
#include "heater.h"

static float fast, slow, drive, sums[2];
static uint8_t age, gap, on;

int decide(heater_state_t *s, uint16_t block, uint16_t duty)
{
    const uint8_t fault = block < 41U || block > 4054U || duty > 255U;
    float excess = 0.0F, most = 0.0F;
    if (s->lamp_test) s->lamp_test--;
    if (fault) {
        s->penalty = s->penalty > 96U ? 128U : s->penalty + 32U;
        if (s->invalid++ || s->penalty > 127U) s->failed = true;
        if (++gap > 4U) age = 0;
    } else {
        const float percent = duty * (100.0F / 255.0F);
        s->invalid = gap = 0;
        if (s->penalty) s->penalty--; else s->failed = false;
        drive = 10.2F + (1.15F - 0.00269F * percent) * percent;
        excess = block * (150.0F / 4095.0F);
        if (!age) { fast = drive; slow = excess; }
    }
    fast += (drive - fast) * 0.052F;
    slow += (fast - slow) * 0.0057F;
    if (!fault) {
        excess -= slow;
        slow += excess * (age < 67U ? 0.25F : 0.0625F);
        if (age < 67U) age++;
        else for (uint8_t i = 0; i < 2U; i++) {
            float input = (i ? -excess : excess) - 1.95F;
            if (input > 0.2F) input = 0.2F; else if (input < -0.2F) input = -0.2F;
            input += sums[i];
            sums[i] = input = input < 0.0F ? 0.0F : input > 0.52F ? 0.52F : input;
            if (input >= 0.39F) on |= 1U << i;
            if (input > most) most = input;
        }
    }
    return (on ? 3 : s->failed ? 4 : age >= 67U) ^ (uint8_t)(most * (192.0F / 0.39F));
}
