#include "llm/comparison.h"

#include <fmt/format.h>
#include <strings.h>

#include "base/temporary_folder.h"
#include "llm/peer.h"
#include "llm/seeded_model.h"
#include "llm/speed.h"
#include "llm/stock_types.h"

namespace lutra::llm {
namespace {

constexpr int kBatch = 8;
constexpr int kPrompt = 128;

ModelConfig config_of_shape(const ComparisonParams& params, bool quick) {
  if (quick) return {"llama", 2, 256, 512, 4, 2, 64, 512, 4096};
  if (params.shape == "7b") return {"llama", 32, 4096, 11008, 32, 32, 128, 32000, 4096};
  return {"llama", 22, 2048, 5632, 32, 4, 64, 32000, 4096};
}

ggml_type type_named(const std::string& name) {
  for (int index = 0; index < GGML_TYPE_COUNT; ++index) {
    const auto type = static_cast<ggml_type>(index);
    if ((format_of_type(type) || float_type_of(type)) &&
        strcasecmp(ggml_type_name(type), name.c_str()) == 0) {
      return type;
    }
  }
  throw InputError(fmt::format("--types: no kernel reads {:?}", name));
}

struct Timing {
  std::string name;
  /// Tokens in a step.
  int tokens;
  double by_auto;
  /// 0 for a model without codes.
  double by_lut;
};

class ModelComparison {
 public:
  ModelComparison(const ComparisonParams& params, const std::filesystem::path& path,
                  std::string label, Bench& bench)
      : params_(params), file_(path), label_(std::move(label)), bench_(bench) {}

  void run(std::vector<Peer>& peers) {
    const std::vector<Timing> timings = time_lutra();
    for (const Timing& timing : timings) {
      if (timing.by_lut > 0)
        add_row(timing.name, timing.by_auto, "--kernel lut", timing.by_lut, "");
    }
    for (Peer& peer : peers) add_peer(peer, timings);
  }

 private:
  int bits() const { return file_.bits({0, Role::kUp}); }
  int steps() const { return bench_.quick ? 2 : 32; }
  int repeats() const {
    return bench_.quick || params_.depth > 0 || file_.weight_bytes() > 2e9 ? 1 : 3;
  }

  void add_row(const std::string& name, double rate, const std::string& baseline,
               double baseline_rate, const std::string& target) {
    bench_.rows.push_back({name, "tokens/s", rate, baseline, baseline_rate, target});
  }

  void add_roofline(const Model& model) {
    double bytes = 0;
    for (const MatrixId id : file_.config().matrices()) bytes += file_.tensor(id).bytes();
    const Roofline roofline =
        measure_roofline(model, bytes, steps(), {.parallel = params_.parallel});
    add_row(label_ + " decode", roofline.tokens_per_second,
            fmt::format("weights at {:.1f} GB/s", roofline.bytes_per_second / 1e9),
            roofline.bytes_per_second / bytes, bits() < 4 ? "0.70 or more" : "0.85 or more");
  }

  /// A step can be no quicker than reading the weights, nor than multiplying at prefill's rate.
  void add_odd_sizes(const Model& model, double decode, double prefill) {
    const auto add = [&](const std::string& name, const SpeedCase& timed, int runs) {
      const Speed speed = measure_speed(model, timed, runs, {.parallel = params_.parallel});
      add_row(label_ + " " + name, speed.tokens_per_second, "decode's or prefill's limit",
              std::min(decode * timed.batch * timed.tokens, prefill), "0.67 or more");
    };
    add("batch 3", {3, 1, 4}, repeats());
    add("prefill of 37", {1, 37, 1}, repeats());
    const int longest = std::min(10 * kPrompt, file_.config().context);
    add(fmt::format("prefill of {}", longest), {1, longest, 1}, 1);
  }

  std::vector<Timing> time_lutra() {
    const Model model(file_, params_.parallel);
    if (params_.depth == 0) add_roofline(model);
    std::vector<Timing> timings;
    const auto add = [&](const char* name, const SpeedCase& timed) {
      const auto rate = [&](Kernel kernel) {
        return measure_speed(model, timed, repeats(), {kernel, 16, params_.parallel})
            .tokens_per_second;
      };
      timings.push_back({label_ + " " + name, timed.batch * timed.tokens, rate(Kernel::kAuto),
                         bits() <= kMaxCodeBits && params_.depth == 0 ? rate(Kernel::kLut) : 0});
    };
    add("decode", {1, 1, steps(), params_.depth});
    if (params_.depth == 0) add("batch 8", {kBatch, 1, 2});
    add("prefill", {1, kPrompt, 1, params_.depth});
    if (params_.depth == 0) add_odd_sizes(model, timings.front().by_auto, timings.back().by_auto);
    return timings;
  }

  void add_peer(Peer& peer, const std::vector<Timing>& timings) {
    const std::map<int, double> rates =
        peer.measure({file_.path(), params_.parallel.threads, kBatch, kPrompt, steps(),
                      params_.depth, repeats()});
    for (const Timing& timing : timings) {
      if (!rates.contains(timing.tokens)) continue;
      std::string target;
      if (timing.tokens > 1 && bits() <= kMaxCodeBits) {
        target = bits() < 8 ? "2 or more" : "1.6 or more";
        if (peer.is_fork()) target = bits() < 4 ? "above 1; aim 2" : "above 1";
      }
      add_row(timing.name, timing.by_auto, peer.name(), rates.at(timing.tokens), target);
      if (bits() < 4 && timing.by_lut > 0 && !peer.is_fork()) {
        add_row(timing.name + ", lut", timing.by_lut, peer.name(), rates.at(timing.tokens),
                "above 1");
      }
    }
  }

  const ComparisonParams& params_;
  ModelFile file_;
  std::string label_;
  Bench& bench_;
};

}  // namespace

void compare_speed(Bench& bench, const ComparisonParams& params) {
  std::vector<Peer> peers(params.peers.begin(), params.peers.end());
  if (!params.model.empty()) {
    ModelComparison(params, params.model, params.model.stem(), bench).run(peers);
    return;
  }
  for (const std::string& name : params.types) type_named(name);
  for (std::size_t done = 0; const std::string& name : params.types) {
    const TemporaryFolder folder;
    const std::filesystem::path path = folder.path() / "seeded.gguf";
    SeededModel{config_of_shape(params, bench.quick),
                [type = type_named(name)](MatrixId) { return type; }}
        .write(path);
    ModelComparison(params, path, name, bench).run(peers);
    bench.progress("bench", ++done, params.types.size(), name);
  }
}

}  // namespace lutra::llm
