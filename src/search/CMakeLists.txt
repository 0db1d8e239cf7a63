lutra_require(OpenSSL)
lutra_library(search lutra_kernels lutra_power lutra_report nlohmann_json::nlohmann_json OpenSSL::Crypto)
