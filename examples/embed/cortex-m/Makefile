# make       builds $(BUILD)/sensor.elf. Needs GNU Make 4.2.
# make run   starts it on an emulated micro:bit. Keys: f fault, o open wire, h healthy, Ctrl-C quit.
SPEC := overheat.toml
BUILD ?= build
IDIOTLIGHT ?= idiotlight
HOST_CC ?= cc
CC := arm-none-eabi-gcc
CFLAGS := -mcpu=cortex-m0 -mthumb -std=c99 -Os -g -Wall -Wextra -Wconversion
LDFLAGS := -nostartfiles --specs=nano.specs -T microbit.ld
STAMP := $(abspath $(BUILD))/overheat.d

$(BUILD)/sensor.elf: main.c microbit.c microbit.h microbit.ld $(STAMP)
	$(CC) $(CFLAGS) -I$(BUILD) main.c microbit.c $(LDFLAGS) -o $@

$(STAMP): $(SPEC)
	CC='$(HOST_CC)' $(IDIOTLIGHT) build $(SPEC) -o $(BUILD) --self-test --depfile $@

$(eval $(file <$(STAMP)))

.PHONY: run
run: $(BUILD)/sensor.elf
	qemu-system-arm -M microbit -display none -monitor none -serial stdio -kernel $<
