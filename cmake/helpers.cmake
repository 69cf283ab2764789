# replay_unite(TARGET): compiles the sources of each folder as one unit. A file takes longer over the standard
# templates than over its own code, so this builds and lints several times as fast.
function(replay_unite target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${REPLAY_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# replay_library(NAME [EXCLUDE regex]): the static library replay_NAME, from every .cpp under the current folder.
function(replay_library name)
  cmake_parse_arguments(arg "" "EXCLUDE" "" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  add_library(replay_${name} STATIC ${sources})
  target_include_directories(replay_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  replay_unite(replay_${name})
endfunction()

# replay_embed(TARGET FUNCTION PATTERN...): defines `std::string_view replay::FUNCTION(std::string_view file_name)`,
# which gives the text of one of the matching files, or an empty view.
function(replay_embed target function)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(code "#include <string_view>\nnamespace replay {\nstd::string_view ${function}(std::string_view file_name) {\n")
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND code "if (file_name == \"${name}\") return R\"embedded(${text})embedded\";\n")
  endforeach()
  string(APPEND code "return {};\n}\n}\n")
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(WRITE ${output}.new "${code}")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE ${output})
endfunction()

# replay_tests(NAME LIBRARY... [WITH FOLDER...]): the Catch2 program NAME_tests, from every *_test.cpp and its helpers
# under tests/NAME and those folders of tests/. A *_main.cpp there is a peer's harness, which pytest builds.
function(replay_tests name)
  cmake_parse_arguments(arg "" "" "WITH" ${ARGN})
  set(patterns ${name} ${arg_WITH})
  list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/tests/\\0/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${arg_UNPARSED_ARGUMENTS} Catch2::Catch2WithMain)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${REPLAY_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name}_tests PRIVATE -O0)
  # So that a run has the same checkpoints on a busy machine as on an idle one.
  catch_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT REPLAY_UNSAVED_SECONDS=1e6)
endfunction()
