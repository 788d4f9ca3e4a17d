"""Runs every C block of docs/recipes.md: healthy, and against a lasting fault."""

import re
import subprocess
import tomllib

import pytest

from c_programs import STRICT, UBSAN, write_headers
from idiotlight_generator.c.text import templates
from problems import EXAMPLES, ROOT, alarm_of

PAGE = (ROOT / "docs" / "recipes.md").read_text("utf-8")
RECIPES = [
    (section.splitlines()[0], block)
    for section in re.split(r"(?m)^##+ ", PAGE)
    for block in re.findall(r"(?ms)^ *```(?:c|cpp|c\+\+)\n(.*?)^ *```", section)
]
RUNS = {}
"""The test of each recipe, by its heading."""

HOUR, DAY = 12, 288
"""In the fridge's samples."""
COLD, WARM, NO_READING = 5 * 16, 22 * 16, -127 * 16

# A driver's tick() takes one row of numbers from `in`, and gives the lamp as a letter.
BEFORE = """
#include <stdio.h>
#include <string.h>
static long in[9];
static uint32_t ms;
static int lit;
#define SEEN (lit == 32 ? 'L' : lit == 16 ? 'F' : lit == 0 ? '.' : 'w')
#define WATCH(on) for (lit = 0, ms = 0U; ms < 2048U; ms += 64U) { lit += (on); } return SEEN
"""
AFTER = """
int main(void)
{
    start();
    for (int i = 0; scanf("%ld", &in[i]) == 1; i = (i + 1) % 9) {
        if (i == 8) { putchar(tick()); }
    }
    return 0;
}
"""
FRIDGE = """
#include "fridge.h"
static fridge_state_t state;
static void start(void) { fridge_init(&state); }
"""


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    preset = templates().get_template("starter/ds18b20.toml.j2").render(name="preset")
    specs = [preset, *re.findall(r"(?ms)^```toml\n(.*?)^```", PAGE)]
    for spec in (EXAMPLES / "fridge.toml", *map(tomllib.loads, specs)):
        write_headers(alarm_of(spec), folder)
    return folder


@pytest.fixture
def program(request, headers, tmp_path):
    """Compiles the test's recipe with a driver. The result turns rows into the lamp's letters:
    L for lit, F for flashing, w for winking and a dot for dark."""
    (heading,) = (key for key, test in RUNS.items() if test is request.function)

    def compiled(driver):
        (tmp_path / "main.c").write_text(dict(RECIPES)[heading] + BEFORE + driver + AFTER, "utf-8")
        flags = ["-std=c99", *STRICT, *UBSAN, f"-I{headers}"]
        subprocess.run(["cc", *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)

        def lamps(rows):
            rows = [row if isinstance(row, tuple) else (row,) for row in rows]
            text = " ".join(str(int(n)) for row in rows for n in (*row, *[0] * 9)[:9])
            done = subprocess.run(
                [tmp_path / "main"], input=text, capture_output=True, text=True, check=True
            )
            assert len(done.stdout) == len(rows)
            return done.stdout

        return lamps

    return compiled


def runs(heading):
    return lambda test: RUNS.setdefault(heading, test)


def dark(lamps, lamp_test=2):
    return set(lamps[lamp_test:]) == {"."}


def shows(lamps, letter, earliest, latest, lamp_test=2):
    """From a sample between these two to the end, and not before."""
    first = lamps.find(letter, lamp_test)
    return earliest <= first <= latest and set(lamps[first:]) == {letter}


def test_every_recipe_has_a_run():
    assert sorted(heading for heading, _ in RECIPES) == sorted(RUNS)


@runs("Sleep")
def test_a_fridge_that_forgets_its_ram_between_samples(program):
    lamps = program("""
        uint8_t backup_ram[FRIDGE_SAVED_SIZE];
        int16_t read_probe(void) { return (int16_t)in[0]; }
        bool button_was_pressed(void) { return in[1] != 0; }
        static void start(void) {}
        static int tick(void) {
            fridge_state_t state;
            (void)on_wake();
            (void)fridge_restore(&state, backup_ram);
            WATCH(fridge_lamp(&state, ms));
        }""")
    assert dark(lamps([COLD] * DAY))
    assert shows(lamps([WARM] * DAY + [COLD] * DAY), "L", 10 * HOUR - 1, 10 * HOUR)
    assert lamps([WARM] * DAY + [COLD] * 5 + [(COLD, True)]).endswith("L.")
    assert shows(lamps([COLD] * 9 + [NO_READING] * DAY), "F", 9, 10)


@runs("Reset and power cuts")
def test_power_cuts_lose_neither_a_timer_nor_a_latch(program):
    cut, torn, pressed, writes = 1, 2, 3, 4
    lamps = program("""
        uint8_t copy_a[FRIDGE_SAVED_SIZE], copy_b[FRIDGE_SAVED_SIZE];
        static int writes;
        void write_copy(uint8_t *copy, const uint8_t *bytes) {
            memcpy(copy, bytes, FRIDGE_SAVED_SIZE);
            writes += copy == copy_a;
        }
        static void start(void) { on_power_up(); }
        static int tick(void) {
            if (in[1] == 4) { return '0' + (writes < 70 ? writes : 70); }
            if (in[1] == 2) { memset(&copy_a[9], 0xFF, FRIDGE_SAVED_SIZE - 9U); }
            if (in[1] == 1 || in[1] == 2) {
                memset(&state, 0, sizeof state);
                stored_latches = 0U, stored_timing = false, age = 0U;
                on_power_up();
            }
            if (in[1] == 3) { fridge_acknowledge(&state); }
            (void)fridge_step(&state, (int16_t)in[0]);
            after_each_step();
            WATCH(fridge_lamp(&state, ms));
        }""")
    assert dark(lamps([COLD] * DAY))
    assert lamps([COLD] * DAY + [(COLD, writes)])[-1] == "0"
    assert ord(lamps([WARM] * DAY + [(WARM, writes)])[-1]) - ord("0") <= 25
    for hours in (2, 8):
        cut_often = ([WARM] * (hours * HOUR - 1) + [(WARM, cut)]) * (72 // hours)
        assert shows(lamps(cut_often), "L", 10 * HOUR - 1, DAY)
    latched = [WARM] * (10 * HOUR + 2) + [COLD] * 3
    for failure in (cut, torn):
        assert lamps([*latched, (COLD, failure), *[COLD] * 9]).endswith("L" * 13)
    ended = [*latched, (COLD, cut), COLD, COLD, COLD, (COLD, pressed), (COLD, cut), COLD, COLD]
    assert lamps(ended).endswith("..")


@runs("A failed read")
def test_reads_that_fail(program):
    lamps = program(
        FRIDGE
        + """
        bool try_read_probe(int16_t *code) { *code = (int16_t)in[0]; return in[1] == 0; }
        static int tick(void) { (void)sample(&state); WATCH(fridge_lamp(&state, ms)); }"""
    )
    failed = (COLD, True)
    assert dark(lamps([COLD] * DAY + [failed] + [COLD] * DAY))
    assert shows(lamps([COLD] * 9 + [failed] * DAY), "F", 9, 10)
    assert dark(lamps([COLD] * 9 + [failed] * 2 + [COLD] * DAY)[11 + 10 :], 0)
    assert shows(lamps(([WARM] * 9 + [failed]) * 30), "L", 10 * HOUR - 1, 10 * HOUR + 1)


def scratchpad(code):
    """The CRC is found by long division, unlike the recipe's."""
    data = [*code.to_bytes(2, "little", signed=True), 0x4B, 0x46, 0x7F, 0xFF, 0x0C, 0x10]
    rest = int("".join(f"{byte:08b}"[::-1] for byte in data), 2) << 8
    while rest >> 8:
        rest ^= 0b100110001 << (rest.bit_length() - 9)
    return (*data, int(f"{rest:08b}"[::-1], 2))


def probe_driver(name, code):
    return f"""
        #include "{name}.h"
        static {name}_state_t state;
        static void start(void) {{ {name}_init(&state); }}
        static int tick(void) {{
            uint8_t bytes[9];
            for (int i = 0; i < 9; i++) {{ bytes[i] = (uint8_t)in[i]; }}
            (void)bytes;
            (void){name}_step(&state, {code});
            WATCH({name}_lamp(&state, ms));
        }}"""


def check_probe(lamps, name, row_of, failures):
    for code in (0, -1, COLD, 8 * 16):
        assert dark(lamps([row_of(code)] * DAY), 3)
    hot, samples = (WARM, 10 * HOUR) if name == "fridge" else (61 * 16, 5)
    assert shows(lamps([row_of(hot)] * DAY), "L", samples - 1, samples, 3)
    for failure in (*failures, row_of(85 * 16), row_of(0x7FF)):
        assert shows(lamps([row_of(COLD)] * 9 + [failure] * DAY), "F", 9, 10, 3), failure


@runs("From the scratchpad")
@pytest.mark.parametrize("name", ["fridge", "preset"])
def test_a_ds18b20_read_by_its_scratchpad(program, name):
    assert bytes(scratchpad(85 * 16)).hex() == "50054b467fff0c101c"
    lamps = program(probe_driver(name, "code_of_scratchpad(bytes)"))
    garbled = (COLD + 1, *scratchpad(COLD)[1:])
    check_probe(lamps, name, scratchpad, [(0xFF,) * 9, (0,) * 9, garbled])
    if name == "fridge":
        assert shows(lamps([scratchpad(-9)] * DAY), "L", HOUR - 1, HOUR)


@runs("From Arduino's DallasTemperature")
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("fridge", "code_of_dallas((int32_t)in[0])"),
        ("preset", "code_of_dallas((int32_t)in[0])"),
        ("preset", "(int16_t)(in[0] / 8)"),  # as the preset's comment says
    ],
)
def test_a_ds18b20_read_by_the_arduino_library(program, name, code):
    failures = [-7040, -32640, -32512, -32384, -32256, -32128]
    check_probe(program(probe_driver(name, code)), name, lambda code: 8 * code, failures)


@runs("Equipment that switches on and off")
def test_a_dry_pump_is_locked_out_until_it_is_acknowledged(program):
    lamps = program("""
        static pump_state_t state;
        static bool relay;
        static int starts;
        uint16_t read_current(void) { return (uint16_t)(relay ? in[0] : 0); }
        void set_relay(bool closed) { starts += closed && !relay; relay = closed; }
        static void start(void) { pump_init(&state); }
        static int tick(void) {
            if (in[2] == 2) { return relay ? 'R' : '0' + (starts < 9 ? starts : 9); }
            if (in[2] == 1) { pump_acknowledge(&state); }
            control(&state, in[1] != 0);
            WATCH(pump_lamp(&state, ms));
        }""")
    wet, dry, pressed, report = 200, 50, 1, (0, 0, 2)
    assert dark(lamps(([(dry, True)] * 15 + [(wet, True)] * 99 + [(wet, False)] * 900) * 5), 21)
    *seen, starts = lamps([(dry, True)] * 6000 + [report])
    assert shows("".join(seen), "L", 68, 72, 21)
    assert starts == "1"
    short_runs = ([(dry, True)] * 40 + [(dry, False)] * 60) * 20
    assert shows(lamps(short_runs), "L", 200, 240, 21)
    mended = [(dry, True)] * 99 + [(wet, True, pressed)] + [(wet, True)] * 99 + [report]
    assert lamps(mended).endswith("L" + "." * 100 + "R")


@runs("A defrost, or another known transient")
def test_a_defrost_every_8_hours_does_not_hide_a_fridge_at_22_degrees(program):
    lamps = program(
        FRIDGE
        + """
        static int tick(void) {
            if (in[1] != 0) { on_defrost_start(&state); }
            (void)fridge_step(&state, (int16_t)in[0]);
            WATCH(fridge_lamp(&state, ms));
        }"""
    )
    cycle = 8 * HOUR
    healthy = [(WARM if i % cycle < 4 else COLD, i % cycle == 0) for i in range(30 * DAY)]
    assert set(lamps(healthy)[2:]) == {".", "w"}
    for phase in range(0, cycle, 5):
        warm = [(WARM, i % cycle == phase) for i in range(3 * DAY)]
        assert shows(lamps(warm), "L", 10 * HOUR, 11 * HOUR + 4)


@runs("Operating modes and sensitivity")
def test_changing_the_mode_hides_no_fault_and_ends_no_latch(program):
    lamps = program(
        FRIDGE
        + """
        static int tick(void) {
            set_restocking(&state, in[1] != 0);
            (void)fridge_step(&state, (int16_t)in[0]);
            WATCH(fridge_lamp(&state, ms));
        }"""
    )

    def switching(code):
        return [(code, i // 7 % 2) for i in range(DAY)]

    assert dark(lamps(switching(COLD)))
    assert shows(lamps(switching(WARM) + switching(COLD)), "L", 10 * HOUR - 1, 10 * HOUR)
    assert shows(lamps(switching(COLD) + switching(NO_READING)), "F", DAY, DAY + 1)


@runs("A counter that wraps")
def test_a_flow_meter_on_a_counter_that_wraps(program):
    lamps = program("""
        static uint16_t counter = 65000U;
        uint16_t read_counter(void) { return counter; }
        static void start(void) { start_counting(); }
        static int tick(void) {
            counter = (uint16_t)(counter + in[0]);
            const coolant_reading_t reading = each_second();
            if (in[1] != 0 && (reading.gauge != 0U || state.fault_reason != 0U)) { return '?'; }
            WATCH(coolant_lamp(&state, ms));
        }""")
    # With a second number, even one sample that is low or invalid shows.
    flowing = [(300, True)] * 1000
    assert dark(lamps(flowing), 3)
    for pulses in (0, 19):
        assert shows(lamps(flowing + [pulses] * 5000), "L", 1004, 1004, 3)
    assert shows(lamps(flowing + [5000] * 100), "F", 1000, 1001, 3)


@runs("Factory trim")
def test_a_trim_moves_readings_but_not_failures(program):
    lamps = program(
        FRIDGE
        + """
        int16_t trim = 8;
        static int tick(void) {
            (void)fridge_step(&state, trimmed((int16_t)in[0]));
            WATCH(fridge_lamp(&state, ms));
        }"""
    )
    assert dark(lamps([8 * 16 - 8] * DAY))
    assert shows(lamps([8 * 16 - 7] * DAY), "L", 10 * HOUR - 1, 10 * HOUR)
    for failure in (85 * 16, NO_READING):
        assert shows(lamps([COLD] * 9 + [failure] * DAY), "F", 9, 10)


@runs("A watchdog")
def test_the_lamp_lights_if_step_stops_though_the_clock_wraps(program):
    lamps = program("""
        fridge_state_t state;
        volatile uint32_t last_step_ms;
        static uint32_t clock_ms = 0xFFF00000U;
        uint32_t milliseconds(void) { return clock_ms + ms; }
        static void start(void) { fridge_init(&state); }
        static int tick(void) {
            clock_ms += 300000U;
            if (in[1] == 0) {
                (void)fridge_step(&state, (int16_t)in[0]);
                last_step_ms = clock_ms;
            }
            WATCH(lamp());
        }""")
    stalled = [(COLD, True)] * (60 * DAY)
    assert dark(lamps([COLD] * DAY))
    assert shows(lamps([WARM] * DAY), "L", 10 * HOUR - 1, 10 * HOUR)
    assert shows(lamps([COLD] * 9 + stalled), "L", 11, 12)
    assert lamps([COLD] * 9 + stalled[:9] + [COLD]).endswith("L.")
