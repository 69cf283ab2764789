SIM ?= replay
VERILOG_SOURCES = ../mac.sv
COCOTB_TOPLEVEL = mac
COCOTB_TEST_MODULES = mac_tests

include $(shell cocotb-config --makefiles)/Makefile.sim
