lutra_require(OpenSSL)
lutra_require(PNG)
lutra_library(report lutra_power)
target_link_libraries(lutra_report PRIVATE OpenSSL::Crypto PNG::PNG)
