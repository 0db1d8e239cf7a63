#include "search/json_file.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"

namespace lutra {

Json read_json(const std::filesystem::path& file) try {
  constexpr int kDeepest = 64;  // Copying a value recurses.
  return Json::parse(read_file(file, 256 * kMebibyte), [&](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepest) throw InputError(file, fmt::format("nests over {} deep", kDeepest));
    return true;
  });
} catch (const Json::exception& error) {
  throw InputError(file, fmt::format("damaged: {}", error.what()));
}

void write_json(const std::filesystem::path& file, const Json& value) {
  write_file(file, json_text(value));
}

std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace lutra
