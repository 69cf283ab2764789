"""The bundle: a folder that tests and measures replay on a node which has only a GPU driver, NVRTC, g++ and Python."""
