# make SPEC=FILE     builds $(BUILD)/agent.elf for a spec
# make HEADERS=DIR   the same, from headers that `idiotlight build --agent` has written
# make run ...       also starts it on an emulated micro:bit; QEMU prints the serial port
SPEC ?= ../cortex-m/overheat.toml
BUILD ?= build
IDIOTLIGHT ?= idiotlight
HOST_CC ?= cc
PORT := ../cortex-m
CC := arm-none-eabi-gcc
CFLAGS := -mcpu=cortex-m0 -mthumb -std=c99 -Os -g -Wall -Wextra -Wconversion -I$(PORT)
LDFLAGS := -nostartfiles --specs=nano.specs -T $(PORT)/microbit.ld

# Nothing is cached, since SPEC may differ from one call to the next.
.PHONY: image headers run
image: $(if $(HEADERS),,headers)
	header=$$(ls '$(or $(HEADERS),$(BUILD))'/*_agent.h) && name=$$(basename "$$header" _agent.h) && \
	mkdir -p '$(BUILD)' && \
	$(CC) $(CFLAGS) -include "$$header" -Dagent_t=$${name}_agent_t -Dagent_poll=$${name}_agent_poll \
	    main.c $(PORT)/microbit.c $(LDFLAGS) -o '$(BUILD)/agent.elf'

headers:
	$(RM) '$(BUILD)'/*_agent.h
	CC='$(HOST_CC)' $(IDIOTLIGHT) build '$(SPEC)' -o '$(BUILD)' --agent

run: image
	qemu-system-arm -M microbit -display none -monitor none -serial pty -kernel '$(BUILD)/agent.elf'
