/* An over-temperature lamp on a bare Cortex-M0. It reports each change of level on the UART. */
#include "microbit.h"
#include "overheat.h"
#include "overheat_self_test.h"

#define PERIOD_MS (OVERHEAT_SAMPLE_PERIOD_US / 1000U)

/* Put your ADC here. QEMU has none, so this source is synthetic, and a key on the UART sets it. */
static uint16_t read_temperature(void)
{
    static uint16_t centre = 2482U;
    static uint32_t noise;
    switch (uart_get()) {
    case 'h': centre = 2482U; break; /* healthy, 60 degC */
    case 'f': centre = 3226U; break; /* fault, 90 degC */
    case 'o': centre = 0U; break;    /* open wire */
    default: break;
    }
    noise = (noise * 1664525U) + 1013904223U;
    return (centre == 0U) ? 0U : (uint16_t)(centre + (noise >> 25) - 64U); /* within 2.6 degC */
}

static void say(const char *text)
{
    while (*text != '\0') {
        uart_put((uint8_t)*text++);
    }
    uart_put('\r');
    uart_put('\n');
}

int main(void)
{
    static const char *const names[] = {
        [OVERHEAT_UNKNOWN] = "unknown", [OVERHEAT_OK] = "ok", [OVERHEAT_WARNING] = "warning",
        [OVERHEAT_ALARM] = "alarm", [OVERHEAT_SENSOR_FAULT] = "sensor fault",
    };
    overheat_state_t state;

    lamp_set(true);
    if (!overheat_self_test()) {
        say("self-test failed");
        return 1; /* halts with the lamp lit */
    }
    say("self-test passed");

    overheat_init(&state);
    tick_start(PERIOD_MS * 1000U);
    for (uint32_t milliseconds = 0U;; milliseconds += PERIOD_MS) {
        tick_wait();
        const uint8_t before = overheat_latest(&state).level;
        const overheat_reading_t reading = overheat_step(&state, read_temperature());
        lamp_set(overheat_lamp(&state, milliseconds));
        if (reading.level != before) {
            say(names[reading.level]);
        }
    }
}
