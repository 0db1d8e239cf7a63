# What `cmake --install`, CPack and the wheel hold. A wheel takes the components Program and Python.

# Libraries are sought relative to the file first, so that it can move to another environment. The
# build tree has the same paths: ones that change on installing are padded with empty entries, which
# stand for the working directory.
function(lutra_find_libraries_in target)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${ARGN}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()

lutra_find_libraries_in(lutra $ORIGIN/../lib)
install(TARGETS lutra DESTINATION bin COMPONENT Program)
install(FILES LICENSE DESTINATION share/lutra COMPONENT Program)
install(FILES examples/fashion-cnn.onnx DESTINATION share/lutra/examples COMPONENT Program)
install(DIRECTORY examples/fashion-mnist DESTINATION share/lutra/examples COMPONENT Program)
# The build tree is laid out as an installation is.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/lutra)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/lutra/examples SYMBOLIC)

if(LUTRA_TRAINING)
  file(RELATIVE_PATH libtorch ${Python_SITEARCH}/../.. ${LIBTORCH_FOLDER})
  lutra_find_libraries_in(lutra_train $ORIGIN/${libtorch} $ORIGIN/)
  # The headers of src/train that need no LibTorch.
  install(FILES src/train/jobs.h src/train/team.h DESTINATION include/lutra/train COMPONENT Library)
endif()
if(SKBUILD)
  lutra_find_libraries_in(lutra_python $ORIGIN/../../..)
  install(TARGETS lutra_python DESTINATION ${SKBUILD_PLATLIB_DIR}/lutra COMPONENT Python)
endif()

install(DIRECTORY src/ include/ DESTINATION include/lutra COMPONENT Library
  FILES_MATCHING PATTERN *.h REGEX "/(cli|cuda|python|train|onnx_proto\\.h|[^/]*-inl\\.h)$" EXCLUDE)
# Installed headers name each other by relative paths, which a user's own base/ or data/ cannot hide.
install(CODE [[
  file(GLOB headers "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/include/lutra/*/*.h")
  foreach(header IN LISTS headers)
    file(READ "${header}" text)
    string(REGEX REPLACE "#include \"([a-z])" "#include \"../\\1" text "${text}")
    file(WRITE "${header}" "${text}")
  endforeach()
]] COMPONENT Library)
install(EXPORT lutra NAMESPACE lutra:: FILE lutraTargets.cmake DESTINATION lib/cmake/lutra
  COMPONENT Library)
get_property(dependencies GLOBAL PROPERTY LUTRA_DEPENDENCIES)
include(CMakePackageConfigHelpers)
configure_package_config_file(cmake/lutraConfig.cmake.in lutraConfig.cmake
  INSTALL_DESTINATION lib/cmake/lutra NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(lutraConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lutraConfig.cmake ${PROJECT_BINARY_DIR}/lutraConfigVersion.cmake
  DESTINATION lib/cmake/lutra COMPONENT Library)

set(CPACK_GENERATOR TGZ)
include(CPack)
