#include "graph/graph.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

namespace lutra {

void Graph::prune() {
  std::set<std::string> needed = {output.name};
  const auto is_needed = [&](const Node& node) {
    return std::ranges::any_of(node.outputs, [&](const std::string& name) {
      return !name.empty() && needed.contains(name);
    });
  };
  for (const Node& node : std::views::reverse(nodes)) {
    if (is_needed(node)) needed.insert(node.inputs.begin(), node.inputs.end());
  }
  std::erase_if(nodes, std::not_fn(is_needed));
  std::erase_if(constants, [&](const auto& entry) { return !needed.contains(entry.first); });
}

}  // namespace lutra
