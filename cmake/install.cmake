# The shared library, which exports only what replay/replay.hpp declares, and what `cmake --install` installs.
include(CMakePackageConfigHelpers)

file(CONFIGURE OUTPUT library.cpp CONTENT "")
add_library(replay_library SHARED ${PROJECT_BINARY_DIR}/library.cpp)
add_library(replay::replay ALIAS replay_library)
target_link_libraries(replay_library PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,replay_api>)
target_link_options(replay_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:--no-undefined)
target_compile_features(replay_library INTERFACE cxx_std_20)
target_sources(replay_library PUBLIC FILE_SET HEADERS BASE_DIRS api/include FILES api/include/replay/replay.hpp)
target_sources(replay_library PUBLIC FILE_SET shared TYPE HEADERS FILES replay/observer.hpp replay/shard.hpp)
set_target_properties(replay_library PROPERTIES OUTPUT_NAME replay EXPORT_NAME replay LIBRARY_OUTPUT_DIRECTORY lib
                                                LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
add_dependencies(replay_library replay-prepare replay-webgpu)

set(installed replay replay-prepare replay-webgpu replay-verilator replay_library replay_verilator)
# Otherwise CMake makes room for the installed RPATH with colons, and an empty entry stands for the current folder.
# The build has the same bin/ and lib/, so one RPATH serves both.
set_target_properties(${installed} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
if(SKBUILD)
  # From a folder of the package, this is the lib/ of the environment that it is installed in.
  set_target_properties(${installed} PROPERTIES INSTALL_RPATH "$ORIGIN/../../../.." INSTALL_RPATH_USE_LINK_PATH OFF)
  set_property(TARGET replay-verilator APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")
else()
  set_target_properties(${installed} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  set_target_properties(replay_library PROPERTIES SOVERSION 0)
endif()

# The library looks for the programs in the bin/ beside its own folder, so these places are fixed.
install(TARGETS replay replay-prepare replay-webgpu DESTINATION bin)
install(TARGETS replay-verilator replay_verilator RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/replay DESTINATION share USE_SOURCE_PERMISSIONS)
install(TARGETS replay-stand-in DESTINATION bin)
install(TARGETS replay_library EXPORT replay LIBRARY DESTINATION lib FILE_SET HEADERS DESTINATION include
        FILE_SET shared DESTINATION include)
install(FILES hosts/include/svdpi.h DESTINATION include/replay)
install(EXPORT replay NAMESPACE replay:: FILE replayConfig.cmake DESTINATION lib/cmake/replay)
write_basic_package_version_file(replayConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/replayConfigVersion.cmake DESTINATION lib/cmake/replay)
