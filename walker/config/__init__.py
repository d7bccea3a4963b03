"""Typed, frozen settings: the one source of options, help, TOML keys, ranges and defaults."""
