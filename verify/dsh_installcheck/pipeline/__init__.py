"""Carry a plan through: stage, run, store, judge and seal."""
