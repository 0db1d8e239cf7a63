#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lutra {

/// Walks over a text's lines, whether they end in LF, CRLF or CR.
class TextLines {
 public:
  explicit TextLines(std::string_view text) : rest_(text) {}

  /// Moves to the next line; false at the end of the text.
  bool next();
  std::string_view line() const { return line_; }
  int number() const { return number_; }

 private:
  std::string_view rest_;
  std::string_view line_;
  int number_ = 0;
};

inline constexpr std::string_view kBlanks = " \t\r\n";

/// Appends the non-empty pieces of `text` between `separators`.
void append_words(std::string_view text, std::string_view separators,
                  std::vector<std::string_view>& words);

/// The number that the whole of `word` spells, if any.
template <typename Number>
std::optional<Number> parse_number(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  Number value{};
  const auto [end, status] = std::from_chars(word.begin(), word.end(), value);
  if (status != std::errc{} || end != word.end()) return std::nullopt;
  return value;
}

/// A user's text as a message shows it: quoted, shortened, and without control characters.
std::string excerpt(std::string_view text);

}  // namespace lutra
