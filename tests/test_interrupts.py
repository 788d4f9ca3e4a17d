"""`step` in an interrupt and the lamp in the main loop, and the other way round, optimised."""

import subprocess

import pytest

from c_programs import need
from idiotlight_sim.backends.images import CORES, cross_compile
from problems import alarm_of, lone

FIRMWARE = """#include "oil.h"
static oil_state_t state;
volatile uint8_t pin;
volatile uint16_t adc = 2400;
static void sample(void) { (void)oil_step(&state, adc); }
#define SHOW pin = SHOWN
void interrupt(void) { INTERRUPT; }
void loop(void) { oil_init(&state); for (;;) { LOOP; } }
"""
ON_THE_HOST = """#include <signal.h>
#include <sys/time.h>
#include <unistd.h>
extern volatile unsigned char pin;
extern volatile unsigned short adc;
void interrupt(void), loop(void);
static void tick(int signal)
{
    static int ticks, dark;
    interrupt();
    if (++ticks == 20) dark = !pin, adc = 3500;
    if (ticks == 40) _exit(dark && pin ? 0 : 7);
}
int main(void)
{
    const struct sigaction action = { .sa_handler = tick };
    const struct itimerval every = { { 0, 2000 }, { 0, 2000 } };
    sigaction(SIGVTALRM, &action, 0), setitimer(ITIMER_VIRTUAL, &every, 0);
    loop();
}
"""
SHOWN = ["oil_lamp(&state,300U)", "oil_latest(&state).level==OIL_ALARM"]
ROLES = [("sample()", "SHOW"), ("SHOW", "sample()")]


@pytest.fixture(scope="module")
def files():
    return alarm_of(lone(stream={"sample_rate": 1})).compiled.headers.files


def follows_on_the_host(files, flags, folder):
    for name, text in {**files, "firmware.c": FIRMWARE, "main.c": ON_THE_HOST}.items():
        (folder / name).write_text(text, "utf-8")
    subprocess.run(
        ["cc", "-Os", *flags, "firmware.c", "main.c", "-o", "main"], cwd=folder, check=True
    )
    return subprocess.run([folder / "main"], timeout=60).returncode == 0


def follows_on_a_cortex_m0(files, flags, folder):
    """The emulator stops the loop, runs the handler, and restores the loop's registers."""
    need("arm-none-eabi-gcc")
    import unicorn
    from unicorn import arm_const as arm

    image = cross_compile(
        CORES["cortex-m0"], {**files, "firmware.c": FIRMWARE}, "loop", [*flags, "-Wl,-u,interrupt"]
    )
    cpu, at = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB), image.symbols
    cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
    cpu.mem_map(0, 0x200000)
    for address, data in image.segments:
        cpu.mem_write(address, data)
    cpu.reg_write(arm.UC_ARM_REG_SP, 0x1FF000)
    resume, pins = at["loop"], []
    for code in [2400] * 20 + [3500] * 20:
        cpu.mem_write(at["adc"], code.to_bytes(2, "little"))
        cpu.emu_start(resume | 1, 0, count=333)
        saved, resume = cpu.context_save(), cpu.reg_read(arm.UC_ARM_REG_PC)
        cpu.reg_write(arm.UC_ARM_REG_SP, 0x1F0000)
        cpu.reg_write(arm.UC_ARM_REG_LR, 0x1001)
        cpu.emu_start(at["interrupt"], 0x1000)
        cpu.context_restore(saved)
        pins.append(cpu.mem_read(at["pin"], 1)[0])
    return (pins[19], pins[39]) == (0, 1)


def defines(shown, roles):
    return [f"-DSHOWN={shown}", f"-DINTERRUPT={roles[0]}", f"-DLOOP={roles[1]}"]


@pytest.mark.parametrize("follows", [follows_on_the_host, follows_on_a_cortex_m0])
class TestOptimised:
    @pytest.mark.parametrize("shown", SHOWN)
    @pytest.mark.parametrize("roles", ROLES)
    def test_the_lamp_follows(self, files, follows, shown, roles, tmp_path):
        assert follows(files, defines(shown, roles), tmp_path)

    def test_it_would_not_without_volatile(self, files, follows, tmp_path):
        plain = {name: text.replace("volatile ", "") for name, text in files.items()}
        assert not follows(plain, defines(SHOWN[0], ROLES[0]), tmp_path)
