find_package(CapnProto CONFIG REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS *.capnp)
set(CAPNPC_SRC_PREFIX ${PROJECT_SOURCE_DIR})
set(CAPNPC_OUTPUT_DIR ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${CAPNPC_OUTPUT_DIR}/schemas)
capnp_generate_cpp(sources headers ${schemas})

add_library(replay_schemas STATIC ${sources} ${headers})
target_include_directories(replay_schemas SYSTEM PUBLIC ${CAPNPC_OUTPUT_DIR})
target_link_libraries(replay_schemas PUBLIC CapnProto::capnp)
