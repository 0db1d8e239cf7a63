#include "circuit/blif.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "circuit/blif_syntax.h"
#include "circuit/text_lines.h"

namespace lutra {
namespace {

constexpr std::size_t kMaxExpandedSize = 1'000'000;
constexpr int kMaxNesting = 64;

Signal build_cover(NetlistBuilder& builder, const blif::Cover& cover,
                   const std::vector<Signal>& inputs) {
  const auto& cubes = cover.cubes;
  const auto lists = [&](std::initializer_list<std::string_view> wanted) {
    return std::ranges::is_permutation(cubes, wanted);
  };
  // A majority as format_blif writes it, with any inputs inverted, stays one gate.
  if (cubes.size() == 3 && inputs.size() == 3) {
    const char a = cubes[0][0];
    const char b = cubes[0][1];
    const char c = cubes[1][2];
    if (a != '-' && b != '-' && c != '-' &&
        lists({std::string{a, b, '-'}, std::string{a, '-', c}, std::string{'-', b, c}})) {
      return builder.majority_of(inputs[0].inverted_if(a == '0'), inputs[1].inverted_if(b == '0'),
                                 inputs[2].inverted_if(c == '0'));
    }
  }
  Signal sum = kZero;
  for (const std::string_view cube : cubes) {
    Signal product = kOne;
    for (std::size_t i = 0; i < cube.size(); ++i) {
      if (cube[i] != '-') product = builder.and_of(product, inputs[i].inverted_if(cube[i] == '0'));
    }
    sum = builder.or_of(sum, product);
  }
  return sum;
}

/// Expands subcircuits into one list of nets, then builds the nets that the outputs need.
class Flattener {
 public:
  explicit Flattener(const std::vector<blif::Model>& models) {
    for (const blif::Model& model : models) {
      models_.emplace(model.name, &model);
      ports_[&model].insert(model.inputs.begin(), model.inputs.end());
      ports_[&model].insert(model.outputs.begin(), model.outputs.end());
    }
  }

  BlifCircuit flatten(const blif::Model& top) {
    BlifCircuit circuit{.input_names = {top.inputs.begin(), top.inputs.end()},
                        .output_names = {top.outputs.begin(), top.outputs.end()}};
    NetlistBuilder builder(static_cast<int>(top.inputs.size()));
    Scope scope;
    for (int i = 0; const std::string_view name : top.inputs) {
      undriven(scope, name).signal = builder.input(i++);
    }
    std::vector<int> output_nets;
    output_nets.reserve(top.outputs.size());
    for (const std::string_view name : top.outputs) output_nets.push_back(net_of(scope, name));
    pending_.push_back({&top, std::move(scope), 0});
    while (!pending_.empty()) {
      Instance instance = std::move(pending_.back());
      pending_.pop_back();
      expand(instance);
    }
    std::vector<Signal> outputs;
    outputs.reserve(output_nets.size());
    for (const int net : output_nets) outputs.push_back(build(builder, net));
    circuit.netlist = builder.finish(outputs);
    if (undriven_nets_ > 0)
      circuit.notes.push_back(fmt::format("{} undriven nets read as 0", undriven_nets_));
    return circuit;
  }

 private:
  struct Net {
    std::string_view name;
    const blif::Cover* driver = nullptr;
    std::vector<int> fanin;
    std::optional<Signal> signal;
    bool visited = false;
  };
  using Scope = std::unordered_map<std::string_view, int>;
  struct Instance {
    const blif::Model* model;
    Scope scope;
    int depth;
  };

  void grow(std::size_t amount) {
    size_ += amount;
    if (size_ > kMaxExpandedSize) {
      throw InputError("the circuit expands to more than the limit of a million connections");
    }
  }

  int net_of(Scope& scope, std::string_view name) {
    grow(1);
    const auto [entry, is_new] = scope.emplace(name, nets_.size());
    if (is_new) nets_.push_back({name});
    return entry->second;
  }

  Net& undriven(Scope& scope, std::string_view name) {
    Net& net = nets_[net_of(scope, name)];
    if (net.driver != nullptr || net.signal) {
      throw InputError(fmt::format("the net {} has two drivers", excerpt(net.name)));
    }
    return net;
  }

  void expand(Instance& instance) {
    if (instance.depth > kMaxNesting) {
      throw InputError(fmt::format("the model {} contains itself, or is over {} levels deep",
                                   excerpt(instance.model->name), kMaxNesting));
    }
    if (const auto& latches = instance.model->latches; !latches.empty()) {
      throw InputError(
          fmt::format("a latch or flip-flop holds {}; the circuit must be combinational",
                      excerpt(latches.front())));
    }
    for (const blif::Cover& cover : instance.model->covers) {
      grow(cover.cubes.size() * cover.nets.size());
      Net& net = undriven(instance.scope, cover.nets.back());
      net.driver = &cover;
      for (std::size_t i = 0; i + 1 < cover.nets.size(); ++i) {
        net.fanin.push_back(net_of(instance.scope, cover.nets[i]));
      }
    }
    for (const auto& [name, connections] : instance.model->subcircuits) {
      grow(1);
      const blif::Model& model = model_named(name);
      Instance inner{&model, {}, instance.depth + 1};
      for (const auto& [port, net] : connections) {
        if (!ports_[&model].contains(port)) {
          throw InputError(
              fmt::format("the model {} has no port {}", excerpt(name), excerpt(port)));
        }
        inner.scope[port] = net_of(instance.scope, net);
      }
      pending_.push_back(std::move(inner));
    }
  }

  const blif::Model& model_named(std::string_view name) const {
    if (const auto found = models_.find(name); found != models_.end()) return *found->second;
    const bool stores = name.starts_with("$_") && (name.find("DFF") != std::string_view::npos ||
                                                   name.find("LATCH") != std::string_view::npos);
    throw InputError(fmt::format("it uses {}, {}", excerpt(name),
                                 stores ? "a latch or flip-flop; the circuit must be combinational"
                                        : "which the file does not define"));
  }

  /// Depth first, on a stack of its own, since a chain of gates can be very long.
  Signal build(NetlistBuilder& builder, int root) {
    std::vector<int> stack{root};
    std::vector<Signal> inputs;
    while (!stack.empty()) {
      Net& net = nets_[stack.back()];
      if (net.signal) {
        stack.pop_back();
      } else if (net.driver == nullptr) {
        net.signal = kZero.inverted_if(net.name == "$true");
        if (net.name != "$true" && net.name != "$false") ++undriven_nets_;
      } else if (!net.visited) {
        net.visited = true;
        for (const int input : net.fanin) {
          if (nets_[input].visited && !nets_[input].signal) {
            throw InputError(fmt::format("a combinational loop runs through the net {}",
                                         excerpt(nets_[input].name)));
          }
          stack.push_back(input);
        }
      } else {
        inputs.clear();
        for (const int input : net.fanin) inputs.push_back(nets_[input].signal.value_or(kZero));
        net.signal = build_cover(builder, *net.driver, inputs).inverted_if(net.driver->lists_zeros);
      }
    }
    return nets_[root].signal.value_or(kZero);
  }

  std::unordered_map<std::string_view, const blif::Model*> models_;
  std::unordered_map<const blif::Model*, std::unordered_set<std::string_view>> ports_;
  std::deque<Net> nets_;
  std::vector<Instance> pending_;
  std::size_t size_ = 0;
  int undriven_nets_ = 0;
};

/// The models that no other uses, widest first; or the one called `name`.
std::vector<const blif::Model*> find_tops(const std::vector<blif::Model>& models,
                                          std::string_view name) {
  std::vector<std::string_view> names;
  for (const blif::Model& model : models) {
    for (const blif::Subcircuit& subcircuit : model.subcircuits) {
      names.push_back(subcircuit.model);
      // Yosys names a module's variants $paramod\module\parameters.
      append_words(subcircuit.model, "\\", names);
    }
  }
  const std::unordered_set<std::string_view> used(names.begin(), names.end());
  std::vector<const blif::Model*> tops;
  for (const blif::Model& model : models) {
    if (name.empty() ? !used.contains(model.name) : model.name == name) tops.push_back(&model);
  }
  if (tops.empty()) {
    throw InputError(name.empty() ? "every model is used by another, so one contains itself"
                                  : fmt::format("no module is named {}", excerpt(name)));
  }
  std::ranges::stable_sort(tops, std::greater{},
                           [](const auto* top) { return top->inputs.size(); });
  return tops;
}

}  // namespace

BlifCircuit parse_blif(std::string_view text, std::string_view top) {
  const std::vector<blif::Model> models = blif::parse_models(text);
  const std::vector<const blif::Model*> tops = find_tops(models, top);
  BlifCircuit circuit = Flattener(models).flatten(*tops[0]);
  if (tops.size() > 1 && tops[1]->inputs.size() == tops[0]->inputs.size()) {
    circuit.notes.push_back(fmt::format("read the module {}, not {}; see --top",
                                        excerpt(tops[0]->name), excerpt(tops[1]->name)));
  }
  return circuit;
}

std::string format_blif(const BlifCircuit& circuit, std::string_view model) {
  const Netlist& netlist = circuit.netlist;
  const auto name_of = [&](int node) {
    return node < netlist.first_gate_node() ? circuit.input_names[node - 1]
                                            : fmt::format("n{}", node);
  };
  std::string text =
      fmt::format(".model {}\n.inputs {}\n.outputs {}\n", model,
                  fmt::join(circuit.input_names, " "), fmt::join(circuit.output_names, " "));
  const auto add_cover = [&](std::span<const Signal> inputs, std::string_view output,
                             std::initializer_list<std::string_view> cubes) {
    text += ".names";
    for (const Signal input : inputs) text += ' ' + name_of(input.node());
    fmt::format_to(std::back_inserter(text), " {}\n", output);
    for (const std::string_view cube : cubes) {
      for (std::size_t i = 0; i < cube.size(); ++i) {
        text += cube[i] != '-' && inputs[i].inverted() ? static_cast<char>(cube[i] ^ 1) : cube[i];
      }
      text += cube.empty() ? "1\n" : " 1\n";
    }
  };
  for (int node = netlist.first_gate_node(); const Gate& gate : netlist.gates) {
    const auto inputs = std::span(gate.inputs).first(gate.input_count());
    const std::string output = name_of(node++);
    if (gate.kind == GateKind::kAnd) add_cover(inputs, output, {"11"});
    if (gate.kind == GateKind::kXor) add_cover(inputs, output, {"01", "10"});
    if (gate.kind == GateKind::kMajority) add_cover(inputs, output, {"11-", "1-1", "-11"});
  }
  for (std::size_t i = 0; i < netlist.outputs.size(); ++i) {
    const Signal& output = netlist.outputs[i];
    if (output == kZero) add_cover({}, circuit.output_names[i], {});
    if (output == kOne) add_cover({}, circuit.output_names[i], {""});
    if (!output.is_constant()) add_cover({&output, 1}, circuit.output_names[i], {"1"});
  }
  return text + ".end\n";
}

}  // namespace lutra
