#include "circuit/text_lines.h"

#include <fmt/format.h>

#include <algorithm>

namespace lutra {

bool TextLines::next() {
  if (rest_.empty()) return false;
  line_ = {rest_.begin(),
           std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; })};
  rest_.remove_prefix(line_.size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
  ++number_;
  return true;
}

void append_words(std::string_view text, std::string_view separators,
                  std::vector<std::string_view>& words) {
  const auto separates = [&](char c) {
    return std::ranges::find(separators, c) != separators.end();
  };
  for (const char* at = text.begin(); at != text.end();) {
    const char* const start = std::find_if_not(at, text.end(), separates);
    at = std::find_if(start, text.end(), separates);
    if (at != start) words.emplace_back(start, at);
  }
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

}  // namespace lutra
