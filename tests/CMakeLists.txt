find_package(GTest REQUIRED)
include(GoogleTest)

add_library(lutra_test_support STATIC support/support.cpp)
target_include_directories(lutra_test_support PUBLIC .)
target_link_libraries(lutra_test_support PUBLIC lutra_base GTest::gmock_main)
target_compile_definitions(lutra_test_support PRIVATE LUTRA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_custom_target(tests DEPENDS cuda_on_device lutra $<TARGET_NAME_IF_EXISTS:lutra_python>)

# A program's files compile as one unit and without optimisation, which keeps a cold `make test`
# short.
function(lutra_test_program program)
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES
    UNITY_BUILD ${LUTRA_UNITY} UNITY_BUILD_BATCH_SIZE 0
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  add_dependencies(tests ${program})
endfunction()

# One for each folder that mirrors a library.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources AND TARGET lutra_${folder})
    add_executable(${folder}_test EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(${folder}_test PRIVATE lutra_${folder} lutra_test_support)
    lutra_test_program(${folder}_test)
  endif()
endforeach()
target_link_libraries(cuda_test PRIVATE lutra_kernels)
# The emulator does a GPU's work.
target_compile_options(cuda_test PRIVATE -O1)

add_executable(cuda_on_device EXCLUDE_FROM_ALL cuda/on_device.cpp)
target_link_libraries(cuda_on_device PRIVATE lutra_cuda)
add_test(NAME CudaKernels.MatchTheCpuOnAGpu COMMAND cuda_on_device)
set_tests_properties(CudaKernels.MatchTheCpuOnAGpu PROPERTIES SKIP_RETURN_CODE 77)

add_subdirectory(fuzz)
