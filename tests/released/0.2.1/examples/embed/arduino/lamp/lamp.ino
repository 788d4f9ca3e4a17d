// An over-temperature lamp. First write the headers beside this sketch:
//     idiotlight build ../overheat.toml -o .
#include "overheat.h"

const uint8_t SENSOR_PIN = A0;
const uint8_t LAMP_PIN = LED_BUILTIN;
const uint32_t PERIOD_MS = OVERHEAT_SAMPLE_PERIOD_US / 1000;

static overheat_state_t state;
static uint32_t sampled_at;

void setup() {
  pinMode(LAMP_PIN, OUTPUT);
  overheat_init(&state);
  sampled_at = millis();
}

void loop() {
  const uint32_t now = millis();
  if (now - sampled_at >= PERIOD_MS) {
    sampled_at += PERIOD_MS;  // not `now`, or the rate would drift
    overheat_step(&state, analogRead(SENSOR_PIN));
  }
  digitalWrite(LAMP_PIN, overheat_lamp(&state, now) ? HIGH : LOW);
}
