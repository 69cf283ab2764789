find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE core.cpp ../support/text/printable.cpp)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(_core PRIVATE replay::replay)
target_compile_options(_core PRIVATE -O1)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY replay_sim INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/../../.."
                                       INSTALL_RPATH_USE_LINK_PATH OFF)
add_dependencies(_core replay)
if(SKBUILD)
  set_target_properties(_core PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS _core DESTINATION .)
  # cocotb looks nowhere else for a simulator's Makefile.
  install(FILES Makefile.replay DESTINATION ${SKBUILD_PLATLIB_DIR}/cocotb_tools/makefiles/simulators)
else()
  # The package as it is installed, for `./dev exec python` and the tests.
  file(GLOB sources CONFIGURE_DEPENDS replay_sim/*.py replay_sim/*.pyi replay_sim/py.typed)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/replay_sim)
  foreach(source ${sources} ${PROJECT_BINARY_DIR}/bin)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${CMAKE_CURRENT_BINARY_DIR}/replay_sim/${name} SYMBOLIC)
  endforeach()
endif()
