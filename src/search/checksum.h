#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lutra {

/// In hexadecimal.
std::string sha256(std::string_view bytes);

/// The SHA-256 of a file's contents, expanded if it is gzip. A folder's is that of its files' names
/// and sizes.
std::string checksum(const std::filesystem::path& file);

}  // namespace lutra
