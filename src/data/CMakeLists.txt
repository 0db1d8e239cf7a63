lutra_require(libjpeg-turbo 3 CONFIG)
lutra_require(libzip CONFIG)
lutra_require(PNG)
lutra_library(data lutra_base)
target_link_libraries(lutra_data PRIVATE libjpeg-turbo::turbojpeg libzip::zip PNG::PNG)
# The loops over pixels are written for the compiler to vectorise.
set_source_files_properties(resize.cpp PROPERTIES COMPILE_OPTIONS -O3)
