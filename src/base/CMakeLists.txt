lutra_library(base fmt::fmt indicators::indicators OpenMP::OpenMP_CXX ZLIB::ZLIB)
