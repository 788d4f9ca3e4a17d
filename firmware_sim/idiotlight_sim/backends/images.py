"""Cross-compiles C for a core, and reads the image back."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from idiotlight_generator.common.errors import InputError

from .toolchain import run_compiler, workspace

_ARM = "gcc-arm-none-eabi libnewlib-arm-none-eabi"
_BARE = ("-nostartfiles", "-Wl,-Ttext=0x10000")


@dataclass(frozen=True)
class Core:
    name: str
    compiler: str
    packages: str
    flags: tuple[str, ...]
    libraries: tuple[str, ...] = ()

    @property
    def unit(self) -> str:
        return "cycles" if self.name == "avr" else "instructions"

    @property
    def installed(self) -> bool:
        return shutil.which(self.compiler) is not None


CORES = {
    core.name: core
    for core in (
        Core(
            "avr",
            "avr-gcc",
            "gcc-avr avr-libc libsimavr-dev libelf-dev",
            ("-mmcu=atmega328p",),
            ("-lm",),
        ),
        Core(
            "cortex-m0", "arm-none-eabi-gcc", _ARM, ("-mcpu=cortex-m0", "-mthumb", *_BARE), ("-lm",)
        ),
        Core(
            "cortex-m4",
            "arm-none-eabi-gcc",
            _ARM,
            ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", *_BARE),
            ("-lm",),
        ),
        Core(
            "rv32",
            "riscv64-unknown-elf-gcc",
            "gcc-riscv64-unknown-elf",
            ("-march=rv32imc", "-mabi=ilp32", "-ffreestanding", "-nostdlib", *_BARE),
            ("-lgcc",),
        ),
    )
}


@dataclass(frozen=True)
class Image:
    segments: list[tuple[int, bytes]]
    """Each with the address that it is loaded at."""
    symbols: dict[str, int]
    sizes: dict[str, int]
    flash: int


def cross_compile(
    core: Core, files: Mapping[str, str], entry: str | None, flags: Sequence[str] = ()
) -> Image:
    """Links the .c files with -Os. With an entry, only what that function needs is kept."""
    if not core.installed:
        raise InputError(
            f"running on {core.name} needs {core.compiler}: sudo apt install {core.packages}"
        )
    folder = workspace(files)
    rooted = ["-nostartfiles", f"-Wl,-e,{entry}", "-Wl,--gc-sections"] if entry else []
    sources = [name for name in files if name.endswith(".c")]
    command = [
        core.compiler,
        *core.flags,
        "-std=c99",
        "-Os",
        "-ffunction-sections",
        *rooted,
        *flags,
    ]
    run_compiler([*command, *sources, "-o", "image.elf", *core.libraries], folder)
    with (folder / "image.elf").open("rb") as file:
        elf = ELFFile(file)
        table = elf.get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        symbols = list(table.iter_symbols())
        loaded = [
            s for s in elf.iter_sections() if s["sh_flags"] & 2 and s["sh_type"] == "SHT_PROGBITS"
        ]
        return Image(
            [(s["p_paddr"], s.data()) for s in elf.iter_segments("PT_LOAD") if s["p_filesz"]],
            {symbol.name: symbol["st_value"] for symbol in symbols},
            {symbol.name: symbol["st_size"] for symbol in symbols},
            sum(s["sh_size"] for s in loaded if s.name != ".eh_frame"),
        )
