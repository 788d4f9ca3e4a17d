# Regenerates the headers when the spec or its logs change. Needs GNU Make 4.2.
SPEC := ../pump/pump.toml
BUILD ?= build
IDIOTLIGHT ?= idiotlight
HOST_CC ?= cc
CFLAGS ?= -std=c99 -Os -Wall -Wextra

# The depfile is also the stamp. It names itself by its absolute path, so this must too.
STAMP := $(abspath $(BUILD))/pump.d

$(BUILD)/pump: ../pump/main.c $(STAMP)
	$(CC) $(CFLAGS) -I$(BUILD) $< -o $@

# The cross-check runs on this machine, so it must not inherit a cross compiler in CC.
$(STAMP): $(SPEC)
	CC='$(HOST_CC)' $(IDIOTLIGHT) build $(SPEC) -o $(BUILD) --depfile $@

# Not `include`: that would regenerate before `make clean`, and for ever if a log is dated ahead.
$(eval $(file <$(STAMP)))

.PHONY: clean
clean:
	$(RM) $(BUILD)/pump $(BUILD)/pump*.h $(STAMP)
