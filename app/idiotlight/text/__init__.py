"""Results as titled tables and sentences, for the terminal and the report alike."""

from .cells import BASES, Block, Table, number, percent
from .designs import (
    compare_blocks,
    headline,
    log_blocks,
    rate_blocks,
    solve_blocks,
    stream_blocks,
)
from .runs import (
    cost_table,
    explain_blocks,
    replay_blocks,
    scenario_table,
    simulate_blocks,
    verify_blocks,
    verify_sentence,
)
from .verdict import verdict

__all__ = [
    "BASES",
    "Block",
    "Table",
    "compare_blocks",
    "cost_table",
    "explain_blocks",
    "headline",
    "log_blocks",
    "number",
    "percent",
    "rate_blocks",
    "replay_blocks",
    "scenario_table",
    "simulate_blocks",
    "solve_blocks",
    "stream_blocks",
    "verdict",
    "verify_blocks",
    "verify_sentence",
]
