"""Seeded testbenches that have no race and print no x, so that IEEE 1800 fixes their output.

A program grows by one process or driver at a time. An analysis finds every moment at which each statement may run and
each signal may change, and a part that would race is thrown away. Expressions are written last, and read only signals
that cannot change at the moments when they are evaluated.
"""
