"""Measures replay beside Verilator, on the same source and in the same run."""
