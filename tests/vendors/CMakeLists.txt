# vendor_library(NAME FILE...): builds NAME.cpp into NAME/lib/, where it has each of these file names.
function(vendor_library name)
  add_library(${name}_vendor MODULE ${name}.cpp)
  replay_embed(${name}_vendor ${name}_source ${name}*.inc ${PROJECT_SOURCE_DIR}/kernels/device/cuda.inc
               ${PROJECT_SOURCE_DIR}/kernels/device/hip.inc ${PROJECT_SOURCE_DIR}/models/kernel/device/*.inc)
  target_compile_options(${name}_vendor PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${name}_vendor PRIVATE -fno-sanitize=all LINKER:-Bsymbolic)
  set(folder ${PROJECT_BINARY_DIR}/${name}/lib)
  # Runs record the end of this name as the version of hipRTC.
  set(file libhiprtc.so.0-${name})
  set_target_properties(${name}_vendor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} OUTPUT_NAME ${file} PREFIX "" SUFFIX "")
  file(MAKE_DIRECTORY ${folder})
  foreach(link ${ARGN})
    file(CREATE_LINK ${file} ${folder}/${link} SYMBOLIC)
  endforeach()
endfunction()

vendor_library(forwarded libamdhip64.so.6 libhiprtc.so.6 libamd_comgr.so.2)
vendor_library(mock libamdhip64.so.7 libhiprtc.so.7 libamd_comgr.so.3)
target_sources(mock_vendor PRIVATE mock_memory.cpp mock_programs.cpp mock_stand_in.cpp)
target_include_directories(mock_vendor PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(mock_vendor PRIVATE vendor_headers)
set_source_files_properties(mock_stand_in.cpp PROPERTIES COMPILE_OPTIONS "-w;-O1;-fno-strict-aliasing")
