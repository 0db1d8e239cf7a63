#include <fmt/format.h>
#include <onnx/inliner/inliner.h>

#include <algorithm>

#include "base/error.h"
#include "graph/onnx_proto.h"

namespace lutra {
namespace {

constexpr int kMaxCallDepth = 64;
constexpr double kMaxNodes = 1e6;
constexpr double kMaxInlinedBytes = 2e9;

/// Works out what inlining would make, since a few functions can double it at each level.
class InlinedSize {
 public:
  explicit InlinedSize(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions()) {
      bodies_[{domain_of(function), function.name(), function.overload()}].push_back(&function);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxCallDepth.
  void add(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int depth = 0) {
    if (depth > kMaxCallDepth) {
      throw InputError(fmt::format(
          "its functions call themselves, or are nested over the limit of {}", kMaxCallDepth));
    }
    for (const onnx::NodeProto& node : nodes) {
      bytes_ += depth > 0 ? node.ByteSizeLong() : 0;
      if (++nodes_ > kMaxNodes || bytes_ > kMaxInlinedBytes) {
        throw InputError("it expands to more than the limit of a million nodes, or 2 GB");
      }
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) add(attribute.g().node(), depth + 1);
      }
      const auto found = bodies_.find({domain_of(node), node.op_type(), node.overload()});
      if (found == bodies_.end()) continue;
      for (const onnx::FunctionProto* function : found->second) add(function->node(), depth + 1);
    }
  }

 private:
  static std::string domain_of(const auto& proto) {
    return is_standard(proto.domain()) ? "" : proto.domain();
  }

  std::map<std::array<std::string, 3>, std::vector<const onnx::FunctionProto*>> bodies_;
  double nodes_ = 0;
  double bytes_ = 0;
};

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  InlinedSize(model).add(model.graph().node());
  try {
    namespace inliner = onnx::inliner;
    if (!model.functions().empty()) inliner::InlineLocalFunctions(model);
    // The standard defines Attention by other operators, among which its two products are MatMuls.
    if (std::ranges::any_of(model.graph().node(), [](const onnx::NodeProto& node) {
          return node.op_type() == "Attention" && is_standard(node.domain());
        })) {
      inliner::InlineSelectedFunctions(model, *inliner::FunctionIdSet::Create({{"", "Attention"}}),
                                       nullptr);
    }
  } catch (const std::exception& error) {
    throw InputError(fmt::format("its functions cannot be inlined: {}", error.what()));
  }
}

}  // namespace lutra
