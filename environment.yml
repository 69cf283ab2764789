name: replay
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Building
  - ccache=4.14
  - cmake=4.4.4
  - gxx=15.3.0
  - ninja=1.13.2
  - patchelf=0.19.2
  - sysroot_linux-64=2.34
  # Libraries, and the programs that `replay` runs
  - capnproto=1.5.0
  - cli11=2.7.2
  - cuda-nvrtc=13.0.88
  - hip-runtime-amd=6.3.3
  - indicators=2.3
  - libboost-headers=1.91.0
  - libvulkan-headers=1.4.341.0
  - lz4-c=1.10.0
  - nlohmann_json=3.12.0
  - slang-verilog=11.0
  - tomlplusplus=3.3.0
  - webgpu-headers=0.0.0.2024.11.12.bac5208
  - wgpu-native=27.0.4.0
  - xxhash=0.8.3
  - yosys=0.69
  - zlib=1.3.2
  - zstd=1.5.7
  # Tests and benchmarks. Clang and LLD build the RISC-V firmware.
  - catch2=3.16.0
  - clang=22.1.0
  - iverilog=13_0
  - lld=22.1.6
  - make=4.4.1
  - matplotlib-base=3.11.2
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - python=3.12
  - verilator=5.052
  # Lint
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - mypy=1.20.0
  - ruff=0.16.9
  # Third-party RTL, an independent waveform reader and AMD's declarations of HIP. ./dev installs these without their dependencies.
  - pip
  - pip:
      - lambdalib==0.13.2
      - logikbench==1.0.0
      - pythondata-cpu-cv32e40p==1.0.1.post1909
      - pythondata-cpu-picorv32==1.0.post218
      - pythondata-cpu-serv==1.2.0.post146
      - pythondata-cpu-vexriscv==1.0.1.post407
      - pywellen==0.25.7
      - rocm-bindings-core==10.0.0.0.1.2
      - rocm-bindings-hip==10.0.0.0.1.2
