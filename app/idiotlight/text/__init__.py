"""Results as titled tables and sentences, for the terminal and the report alike."""

lazy from .cells import BASES, Block, TextTable, number, percent
lazy from .designs import (
    check_blocks,
    compare_blocks,
    headline,
    log_blocks,
    rate_blocks,
    solve_blocks,
    stream_blocks,
)
lazy from .runs import (
    cost_table,
    explain_blocks,
    replay_blocks,
    scenario_table,
    simulate_blocks,
    verify_blocks,
    verify_sentence,
    versus_blocks,
)
lazy from .verdict import plain_words, signed_tables

__all__ = [
    "BASES",
    "Block",
    "TextTable",
    "check_blocks",
    "compare_blocks",
    "cost_table",
    "explain_blocks",
    "headline",
    "log_blocks",
    "number",
    "percent",
    "plain_words",
    "rate_blocks",
    "replay_blocks",
    "scenario_table",
    "signed_tables",
    "simulate_blocks",
    "solve_blocks",
    "stream_blocks",
    "verify_blocks",
    "verify_sentence",
    "versus_blocks",
]
