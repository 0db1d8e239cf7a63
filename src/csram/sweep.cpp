#include "csram/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/files.h"
#include "circuit/text_lines.h"
#include "csram/machine_file.h"
#include "report/csv.h"

namespace lutra::csram {
namespace {

constexpr std::size_t kMaxAxisValues = 10'000;

void append_range(std::string_view text, std::vector<std::string>& values) {
  std::vector<std::string_view> parts;
  append_words(text, ":", parts);
  if (parts.size() == 2) parts.emplace_back("1");
  const bool geometric = parts.size() == 3 && parts[2].starts_with('x');
  const auto number = [&](std::size_t part, std::size_t skip = 0) {
    return parts.size() == 3 ? parse_number<double>(parts[part].substr(skip)) : std::nullopt;
  };
  const auto first = number(0);
  const auto last = number(1);
  const auto step = number(2, geometric ? 1 : 0);
  if (!first || !last || !step || !(*first <= *last) || !(*step > (geometric ? 1 : 0))) {
    throw InputError(excerpt(text) + " is not a range such as 2:8, 0:1:0.25 or 1:64:x2");
  }
  double value = *first;
  while (value <= *last * (1 + 1e-9)) {
    if (values.size() == kMaxAxisValues) {
      throw InputError(fmt::format("{} has over {} values", excerpt(text), kMaxAxisValues));
    }
    values.push_back(fmt::format("{:.9g}", value));
    value = geometric ? value * *step : value + *step;
  }
}

using Figures = std::vector<std::pair<std::string, std::string>>;

Figures figures(const DesignPoint& point, const Phase& decode, const Phase* prefill) {
  Figures all;
  const auto add = [&](std::string name, double value) {
    all.emplace_back(std::move(name), fmt::format("{:.6g}", value));
  };
  const Estimate joules = decode.joules_per_token.total();
  add("tokens_per_second", decode.tokens_per_second);
  add("latency_seconds", decode.latency_seconds);
  add("joules_per_token", joules.value);
  add("joules_low", joules.low);
  add("joules_high", joules.high);
  for (const auto& [name, part] : decode.joules_per_token.parts) {
    add(fmt::format("joules_{}", name), part.value);
  }
  add("tokens_per_dollar", decode.tokens_per_dollar);
  add("area_mm2", chip_area(point.machine, point.scenario.engine).total());
  add("dram_gb_per_second", decode.dram_gb_per_second);
  add("giga_macs_per_second", decode.timing.multiplications / decode.seconds / 1e9);
  if (prefill != nullptr) {
    add("prefill_tokens_per_second", prefill->tokens_per_second);
    add("prefill_joules_per_token", prefill->joules_per_token.total().value);
  }
  all.emplace_back("bottleneck", decode.bottleneck);
  return all;
}

/// A spreadsheet may have saved them in another form.
void check_figures(const std::filesystem::path& file, const std::vector<std::string>& headings,
                   const std::vector<std::string>& row, std::size_t number) {
  for (auto c = std::ranges::find(headings, "tokens_per_second") - headings.begin();
       headings[c] != "bottleneck"; ++c) {
    if (parse_number<double>(row[c])) continue;
    throw InputError(
        file, fmt::format("row {}: {} is {}, not a number", number, headings[c], excerpt(row[c])));
  }
}

}  // namespace

Axis parse_axis(std::string key, std::string_view text) {
  Axis axis{std::move(key)};
  std::vector<std::string_view> words;
  append_words(text, ", ", words);
  for (const std::string_view word : words) {
    if (word.find(':') == std::string_view::npos) {
      axis.values.emplace_back(word);
    } else {
      append_range(word, axis.values);
    }
  }
  if (axis.values.empty()) throw InputError(excerpt(axis.key) + " has no value");
  return axis;
}

Shard parse_shard(std::string_view text) {
  const std::size_t slash = text.find('/');
  const Shard shard{parse_number<int>(text.substr(0, slash)).value_or(0),
                    parse_number<int>(text.substr(slash + 1)).value_or(0)};
  if (slash == std::string_view::npos || shard.index < 1 || shard.index > shard.count) {
    throw InputError(fmt::format("--shard takes I/N, with I from 1 to N, not {}", excerpt(text)));
  }
  return shard;
}

Sweep::Sweep(DesignPoint base, std::vector<Axis> axes, bool with_prefill)
    : base_(std::move(base)),
      axes_(std::move(axes)),
      with_prefill_(with_prefill && base_.workload.is_llm) {
  std::string identity = machine_toml(base_.machine);
  for (const Operation& op : base_.workload.operations) {
    identity += fmt::format("{} {} {} {} {} {}\n", op.rows, op.depth, op.columns, op.copies,
                            op.bits, op.group_size);
  }
  if (const auto& multiplier = base_.scenario.multiplier) {
    identity += fmt::to_string(fmt::join(multiplier->products, " "));
  }
  DesignPoint trial = base_;
  for (const Axis& axis : axes_) {
    if (std::ranges::count(axes_, axis.key, &Axis::key) > 1) {
      throw InputError(excerpt(axis.key) + " is given twice");
    }
    for (const std::string& value : axis.values) trial.set(axis.key, value);
    size_ *= std::ssize(axis.values);
    if (size_ > kMaxSweepPoints) {
      throw InputError(fmt::format("the sweep has over {} points", kMaxSweepPoints));
    }
    identity += fmt::format("{}={}\n", axis.key, fmt::join(axis.values, ","));
  }
  // The letter keeps a spreadsheet from reading it as a number.
  checksum_ = fmt::format(
      "s{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(identity.data()), identity.size()));
}

std::vector<std::string> Sweep::values_at(std::int64_t index) const {
  std::vector<std::string> values(axes_.size());
  for (std::size_t a = axes_.size(); a-- > 0; index /= std::ssize(axes_[a].values)) {
    values[a] = axes_[a].values[index % std::ssize(axes_[a].values)];
  }
  return values;
}

DesignPoint Sweep::point(std::int64_t index) const {
  DesignPoint point = base_;
  for (std::size_t a = 0; const std::string& value : values_at(index))
    point.set(axes_[a++].key, value);
  return point;
}

std::vector<std::string> Sweep::headings() const {
  std::vector<std::string> names{"point", "sweep", "model", "machine"};
  for (const Axis& axis : axes_) names.push_back(axis.key);
  const Phase blank = make_phase(base_.machine, Engine::kArrays, {.cycles = 1}, 1);
  for (auto& [name, value] : figures(base_, blank, with_prefill_ ? &blank : nullptr)) {
    names.push_back(std::move(name));
  }
  names.emplace_back("error");
  return names;
}

std::vector<std::string> Sweep::row(std::int64_t index) const {
  std::vector<std::string> cells{std::to_string(index), checksum_, base_.workload.name,
                                 base_.machine.name};
  std::ranges::move(values_at(index), std::back_inserter(cells));
  try {
    const DesignPoint at = point(index);
    const Phase decode = simulate(at.workload, at.machine, at.scenario);
    const Phase prefill =
        with_prefill_ ? simulate(at.workload, at.machine, at.scenario, at.scenario.prefill())
                      : Phase{};
    for (auto& [name, value] : figures(at, decode, with_prefill_ ? &prefill : nullptr)) {
      cells.push_back(std::move(value));
    }
    cells.emplace_back();
  } catch (const InputError& error) {
    cells.resize(headings().size());
    cells.back() = error.what();
  }
  return cells;
}

Table Sweep::run(Shard shard, const Parallel& parallel, const Progress& progress) const {
  const std::int64_t count = ceil_div(size_ - shard.index + 1, shard.count);
  Table table(count + 1);
  table[0] = headings();
  std::mutex reporting;
  std::int64_t done = 0;
  parallel.for_each(count, [&](std::int64_t i) {
    table[i + 1] = row(i * shard.count + shard.index - 1);
    const std::scoped_lock lock(reporting);
    progress("sweep", ++done, count, "");
  });
  return table;
}

Table Sweep::merge(const std::vector<std::filesystem::path>& files) const {
  Table table(size_ + 1);
  table[0] = headings();
  for (const std::filesystem::path& file : files) {
    const std::string text = read_text(file, 1024 * kMebibyte);
    Table rows = naming_file(file, [&] { return parse_csv(text); });
    if (rows.empty() || rows[0] != table[0]) {
      throw InputError(file,
                       "its first line is not this sweep's headings, parted by commas; give the "
                       "shards as Lutra wrote them");
    }
    for (std::size_t r = 1; r < rows.size(); ++r) {
      const std::int64_t index = parse_number<std::int64_t>(rows[r][0]).value_or(-1);
      if (rows[r].size() != table[0].size() || index < 0 || index >= size_ ||
          rows[r][1] != checksum_) {
        throw InputError(file, fmt::format("row {} is cut off, or is from another sweep", r + 1));
      }
      if (rows[r].back().empty()) check_figures(file, rows[0], rows[r], r + 1);
      if (!table[index + 1].empty())
        throw InputError(file, fmt::format("point {} comes twice", index));
      table[index + 1] = std::move(rows[r]);
    }
  }
  const auto missing = std::ranges::find_if(table, [](const auto& row) { return row.empty(); });
  if (missing != table.end()) {
    throw InputError(
        fmt::format("a shard is missing: no file holds point {}", missing - table.begin() - 1));
  }
  return table;
}

}  // namespace lutra::csram
