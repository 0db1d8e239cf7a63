#include "circuit/blif_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "circuit/text_lines.h"

namespace lutra::blif {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::size_t kLongestName = 4096;

/// Annotations, which do not change what a circuit computes.
constexpr std::array<std::string_view, 12> kIgnored{".attr",
                                                    ".param",
                                                    ".cname",
                                                    ".area",
                                                    ".delay",
                                                    ".wire_load_slope",
                                                    ".input_arrival",
                                                    ".default_input_arrival",
                                                    ".output_required",
                                                    ".default_output_required",
                                                    ".default_input_drive",
                                                    ".default_output_load"};

/// The words of the next statement, without comments and joined over backslashes.
bool next_statement(TextLines& lines, std::vector<std::string_view>& words) {
  words.clear();
  while (lines.next()) {
    std::string_view line = lines.line().substr(0, lines.line().find('#'));
    line = line.substr(0, line.find_last_not_of(kBlanks) + 1);
    const bool continues = line.ends_with('\\');
    append_words(line.substr(0, line.size() - (continues ? 1 : 0)), kBlanks, words);
    if (!continues && !words.empty()) break;
  }
  return !words.empty();
}

void add_cube(Cover& cover, Words words) {
  const std::size_t inputs = cover.nets.size() - 1;
  const std::string_view cube = words.size() == 2 ? words[0] : std::string_view{};
  if (words.size() > 2 || cube.size() != inputs ||
      cube.find_first_not_of("01-") != std::string_view::npos ||
      (words.back() != "0" && words.back() != "1")) {
    throw InputError(fmt::format("expected {} of 0, 1 or -, and then 0 or 1", inputs));
  }
  const bool is_zero = words.back() == "0";
  if (!cover.cubes.empty() && is_zero != cover.lists_zeros) {
    throw InputError("a cover lists both ones and zeros");
  }
  cover.lists_zeros = is_zero;
  cover.cubes.push_back(cube);
}

Subcircuit parse_subcircuit(Words arguments) {
  Subcircuit subcircuit{arguments.front()};
  for (const std::string_view word : arguments.subspan(1)) {
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos) {
      throw InputError(fmt::format("expected port=net, found {}", excerpt(word)));
    }
    subcircuit.connections.emplace_back(word.substr(0, equals), word.substr(equals + 1));
  }
  return subcircuit;
}

void add_statement(Model& model, std::string_view keyword, Words arguments) {
  if (keyword == ".inputs" || keyword == ".outputs") {
    auto& ports = keyword == ".inputs" ? model.inputs : model.outputs;
    ports.insert(ports.end(), arguments.begin(), arguments.end());
  } else if (keyword == ".names" && !arguments.empty()) {
    model.covers.push_back({{arguments.begin(), arguments.end()}});
  } else if ((keyword == ".conn" || keyword == ".barbuf") && arguments.size() == 2) {
    model.covers.push_back({{arguments.begin(), arguments.end()}, {"1"}});
  } else if ((keyword == ".subckt" || keyword == ".gate") && !arguments.empty()) {
    model.subcircuits.push_back(parse_subcircuit(arguments));
  } else if (keyword == ".latch" && arguments.size() >= 2) {
    model.latches.push_back(arguments[1]);
  } else if (std::ranges::find(kIgnored, keyword) == kIgnored.end()) {
    throw InputError(fmt::format("cannot read the statement {}", excerpt(keyword)));
  }
}

}  // namespace

std::vector<Model> parse_models(std::string_view text) {
  std::vector<Model> models;
  TextLines lines(text);
  std::vector<std::string_view> words;
  bool in_model = false;
  bool in_cover = false;
  while (next_statement(lines, words)) {
    const std::string_view keyword = words[0];
    try {
      if (std::ranges::max(words, {}, &std::string_view::size).size() > kLongestName &&
          keyword != ".attr" && keyword != ".param") {
        throw InputError(fmt::format("a name is over the limit of {} characters", kLongestName));
      }
      if (keyword == ".model") {
        if (in_model) throw InputError("the model above has no .end");
        models.push_back({words.size() > 1 ? words[1] : ""});
        in_model = true;
      } else if (!in_model) {
        throw InputError(fmt::format("expected .model, found {}", excerpt(keyword)));
      } else if (keyword == ".end") {
        in_model = false;
      } else if (in_cover && !keyword.starts_with('.')) {
        add_cube(models.back().covers.back(), words);
        continue;
      } else {
        add_statement(models.back(), keyword, Words(words).subspan(1));
      }
    } catch (const InputError& error) {
      if (in_model && !TextLines(lines).next()) break;  // Cut off in this statement.
      throw InputError(fmt::format("line {}: {}", lines.number(), error.what()));
    }
    in_cover = keyword == ".names";
  }
  if (in_model) throw InputError("the file is cut off: its last model has no .end");
  if (models.empty()) throw InputError("it defines no circuit");
  return models;
}

}  // namespace lutra::blif
