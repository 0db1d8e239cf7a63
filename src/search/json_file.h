#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

namespace lutra {

using Json = nlohmann::ordered_json;

/// Throws InputError if the file is not JSON, is over 256 MiB, or nests over 64 deep.
Json read_json(const std::filesystem::path& file);
void write_json(const std::filesystem::path& file, const Json& value);

/// Indented, with a final newline. Bytes that are not UTF-8, as in some file names, are replaced.
std::string json_text(const Json& value);

}  // namespace lutra
