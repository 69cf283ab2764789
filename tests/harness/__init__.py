"""Drives `replay` and the simulators that it is compared with. Shared by the tests, the campaigns and the benchmark."""
