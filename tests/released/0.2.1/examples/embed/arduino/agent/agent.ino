// Lets the host run the alarm on this board. First write the headers beside this sketch:
//     idiotlight build ../overheat.toml -o . --agent
// Upload it, close the serial monitor, then:
//     idiotlight verify ../overheat.toml --on serial:/dev/ttyACM0
#include "overheat_agent.h"

static overheat_agent_t agent;

static int get_byte() {
  return Serial.read();
}

static void put_byte(uint8_t value) {
  Serial.write(value);
}

void setup() {
  Serial.begin(115200);
}

void loop() {
  overheat_agent_poll(&agent, get_byte, put_byte);
}
