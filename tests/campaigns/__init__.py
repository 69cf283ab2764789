"""Long comparisons of replay with Icarus Verilog and Verilator. The tests run a slice of each."""
