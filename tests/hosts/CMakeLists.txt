add_executable(solver program/solver.cpp)
target_link_libraries(solver PRIVATE vendor_headers Threads::Threads)
target_compile_options(solver PRIVATE -O0 -g1 -fno-sanitize=all)
target_link_options(solver PRIVATE -fno-sanitize=all -no-pie) # So that its static data has low addresses, which repeat.
set_target_properties(solver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
