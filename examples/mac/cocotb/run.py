"""The same through cocotb's runner."""

import os

import replay_sim.cocotb  # noqa: F401
from cocotb_tools.runner import get_runner

runner = get_runner(os.environ.get("SIM", "replay"))
runner.build(sources=["../mac.sv"], hdl_toplevel="mac", timescale=("1ns", "1ps"))
runner.test(test_module="mac_tests", hdl_toplevel="mac")
