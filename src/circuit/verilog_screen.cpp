#include "circuit/verilog_screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "circuit/text_lines.h"

namespace lutra {
namespace {

constexpr std::array<std::string_view, 5> kArithmeticFunctions{"$signed", "$unsigned", "$clog2",
                                                               "$bits", "$size"};

/// The length of `text` up to the end of the first `closer` at or after `from`.
std::size_t length_through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t found = text.find(closer, from);
  return found == std::string_view::npos ? text.size() : found + closer.size();
}

/// The length of the comment, attribute or simulation-only region at the start of `text`, or 0.
std::size_t ignored_length(std::string_view text) {
  const auto comment_length = [](std::string_view comment) {
    return comment.starts_with("//") ? std::min(comment.find('\n'), comment.size())
                                     : length_through(comment, "*/", 2);
  };
  if (text.starts_with("(*")) {
    const std::size_t next = text.find_first_not_of(kBlanks, 2);
    return next == std::string_view::npos || text[next] == ')' ? 0 : length_through(text, "*)", 2);
  }
  if (!text.starts_with("//") && !text.starts_with("/*")) return 0;
  const std::size_t length = comment_length(text);
  std::vector<std::string_view> words;
  append_words(text.substr(0, length), " \t\r\n/*", words);
  if (words.size() != 2 || words[1] != "translate_off") return length;
  const std::size_t on = text.find("translate_on", length);
  if (on == std::string_view::npos) return text.size();
  const std::size_t opener = text.rfind('/', on);
  const std::size_t start = text[opener + 1] == '*' ? opener : opener - 1;
  return start + comment_length(text.substr(start));
}

/// The escaped name, directive, system task or single character at the start of `text`.
std::string_view next_token(std::string_view text) {
  if (text[0] == '\\') return text.substr(0, text.find_first_of(kBlanks));
  if (text[0] != '`' && text[0] != '$') return text.substr(0, 1);
  return {text.begin(), std::find_if_not(text.begin() + 1, text.end(), [](unsigned char c) {
            return std::isalnum(c) || c == '_';
          })};
}

/// Why a token cannot be passed to Yosys, or nothing. A macro could hide a keyword, but not the
/// quote, dollar or backquote that it needs.
std::string_view objection_to(std::string_view token) {
  if (token.find('\0') != std::string_view::npos) return "is not text; save the file as UTF-8";
  if (token.find('"') != std::string_view::npos) return "starts a string, and strings are not read";
  if (token == "`include") return "is not followed; put the modules in one file";
  if (token == "`" || token.find('`', 1) != std::string_view::npos)
    return "pastes macros together, which is not read";
  if (token[0] == '$' && std::ranges::count(kArithmeticFunctions, token) == 0) {
    return "is a system task, and only arithmetic ones are read";
  }
  return "";
}

}  // namespace

std::string screen_verilog(std::string_view source) {
  std::string lines;
  for (TextLines reader(source); reader.next(); lines += '\n') lines += reader.line();
  std::string kept;
  for (std::string_view rest = lines; !rest.empty();) {
    if (const std::size_t length = ignored_length(rest); length > 0) {
      kept += ' ';
      kept.append(std::ranges::count(rest.substr(0, length), '\n'), '\n');
      rest.remove_prefix(length);
      continue;
    }
    const std::string_view token = next_token(rest);
    if (const std::string_view objection = objection_to(token); !objection.empty()) {
      throw InputError(fmt::format("line {}: {} {}", 1 + std::ranges::count(kept, '\n'),
                                   excerpt(token), objection));
    }
    kept += token;
    rest.remove_prefix(token.size());
  }
  return kept;
}

}  // namespace lutra
