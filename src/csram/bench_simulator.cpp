#include "csram/bench_simulator.h"

#include "base/temporary_folder.h"
#include "csram/machine_file.h"
#include "csram/models.h"
#include "csram/real_model.h"
#include "csram/run.h"
#include "csram/sweep.h"
#include "llm/seeded_model.h"

namespace lutra::csram {
namespace {

void time_design_points(Bench& bench, const Parallel& parallel) {
  const DesignPoint usual{load_workload("llama2-7b"), load_machine()};
  const auto time_larger = [&](const char* name, const DesignPoint& point) {
    bench.compare(
        name, [&] { run_point(point); }, "Llama-2-7B", [&] { run_point(usual); }, "10 or less");
  };
  time_larger("simulate Llama-2-13B", {load_workload("llama2-13b"), usual.machine});
  time_larger("simulate ten times the batch", {usual.workload, usual.machine, {.batch = 10}});
  time_larger("simulate ten times the context", {usual.workload, usual.machine, {.context = 5120}});

  const Sweep sweep(usual, {parse_axis("bits", "2:5"), parse_axis("batch", "1,3")}, false);
  const auto points = [&] {
    parallel.for_each(sweep.size(), [&](std::int64_t index) {
      const DesignPoint point = sweep.point(index);
      simulate(point.workload, point.machine, point.scenario);
    });
  };
  bench.compare(
      "sweep 8 points", [&] { sweep.run({}, parallel, silent_progress()); }, "the points alone",
      points, "1.5 or less");
}

void time_real_tokens(Bench& bench, const Parallel& parallel) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "seeded.gguf";
  const llm::ModelConfig smol_lm = {"llama", bench.quick ? 1 : 30, 576, 1536, 9, 3, 64, 49152, 512};
  llm::SeededModel{smol_lm, [](llm::MatrixId) { return GGML_TYPE_Q4_0; }}.write(path);
  const llm::ModelFile file(path);
  const llm::Vocabulary vocabulary(file);
  const llm::GenerateParams params{
      .tokens = bench.quick ? 2 : 32, .stops_at_end = false, .decoder = {.parallel = parallel}};
  const DesignPoint point{gguf_workload(file), load_machine()};
  const SimulatedModel simulated(file, point, params.decoder);
  const llm::Model model(file, parallel);
  const std::vector<llm::Token> prompt = vocabulary.tokenize("Once", true);
  bench.compare(
      "simulate real tokens of a 135M shape",
      [&] { simulated.generate(vocabulary, prompt, params); }, "llm run",
      [&] { llm::generate(model, vocabulary, {prompt}, params); }, "1.5 or less");
}

}  // namespace

void bench_simulator(Bench& bench, const Parallel& parallel) {
  time_design_points(bench, parallel);
  time_real_tokens(bench, parallel);
}

}  // namespace lutra::csram
