// Gives weft_graph.h the nodes that the Relax pass wrote into a module.
#include <tvm/ffi/extra/json.h>

#include <cstring>
#include <deque>
#include <vector>

#include "driver/tvm/plugin.h"

namespace weft_tvm {

weft_dtype dtype_of(const tvm::ffi::String &name) {
  for (int dtype = 0; dtype < WEFT_DTYPE_COUNT; dtype++)
    if (name == weft_dtype_name(static_cast<weft_dtype>(dtype))) return static_cast<weft_dtype>(dtype);
  throw tvm::ffi::Error("TypeError", "Weft has no dtype " + name, "");
}

namespace {

namespace json = tvm::ffi::json;
using tvm::ffi::String;

constexpr int64_t kFormatVersion = 1;

void require(bool holds) {
  if (!holds) TVM_FFI_THROW(ValueError) << "the subgraph is damaged, or of another version of Weft; run Offload again";
}

template <typename Number>
std::vector<Number> numbers(const json::Value &list) {
  std::vector<Number> read;
  for (const json::Value &number : list.cast<json::Array>()) read.push_back(number.cast<Number>());
  return read;
}

weft_type type_of(const json::Object &entry, const tvm::ffi::Shape &extents) {
  weft_type type = {dtype_of(entry["dtype"].cast<String>()), 0, {}};
  for (int64_t extent : numbers<int64_t>(entry["shape"])) {
    require(type.rank < WEFT_MAX_RANK && extent >= -static_cast<int64_t>(extents.size()));
    type.shape[type.rank++] = extent < 0 ? extents[-1 - extent] : extent;
  }
  check(weft_type_check(&type));
  return type;
}

// Owns what a weft_attribute points to.
struct Attribute {
  Attribute(const json::Value &key, const json::Value &value) : name(key.cast<String>()) {
    if (auto quant = value.as<json::Object>()) {
      scales = numbers<float>((*quant)["scales"]), zeros = numbers<int32_t>((*quant)["zeros"]);
      require(scales.size() == zeros.size());
    } else if (value.as<json::Array>()) {
      integers = numbers<int64_t>(value);
    } else if (!(word = value.as<String>())) {
      real = value.cast<double>();
    }
  }

  weft_attribute View() const {
    static const int64_t none = 0;
    int count = static_cast<int>(integers.size() + scales.size());
    const char *text = word ? word->c_str() : nullptr;
    return {name.c_str(), count, integers.empty() ? &none : integers.data(), scales.data(), zeros.data(), text, real};
  }

  String name;
  std::optional<String> word;
  std::vector<int64_t> integers;
  std::vector<float> scales;
  std::vector<int32_t> zeros;
  double real = 0;
};

class Reader {
 public:
  Reader(weft_graph *graph, std::string_view constants) : graph_(graph), constants_(constants) {}

  weft_value Add(const json::Object &entry, const weft_type &type) {
    String op = entry["op"].cast<String>(), name = entry["name"].cast<String>();
    weft_value value = WEFT_NO_VALUE;
    check(op == "input"      ? weft_graph_input(graph_, name.c_str(), &type, &value)
          : op == "constant" ? AddConstant(entry["offset"].cast<size_t>(), type, &value)
                             : AddNode(entry, op, name, type, &value));
    return values_.emplace_back(value);
  }

  std::vector<weft_value> Values(const json::Value &places) const {
    std::vector<weft_value> found;
    for (size_t place : numbers<size_t>(places)) require(place < values_.size()), found.push_back(values_[place]);
    return found;
  }

 private:
  weft_status AddConstant(size_t offset, const weft_type &type, weft_value *value) {
    require(offset <= constants_.size() && weft_type_bytes(&type) <= constants_.size() - offset);
    weft_tensor tensor = {type, const_cast<char *>(constants_.data() + offset)};
    return weft_graph_constant(graph_, &tensor, value);
  }

  weft_status AddNode(const json::Object &entry, const String &op, const String &name, const weft_type &type,
                      weft_value *value) {
    std::deque<Attribute> owners;
    std::vector<weft_attribute> attributes;
    for (const auto &[key, given] : entry["attributes"].cast<json::Object>())
      attributes.push_back(owners.emplace_back(key, given).View());
    std::vector<weft_value> inputs = Values(entry["inputs"]);
    int counts[] = {static_cast<int>(inputs.size()), static_cast<int>(attributes.size())};
    weft_node node = {sizeof node,       op.c_str(), name.c_str(), inputs.data(),
                      attributes.data(), counts[0],  counts[1],    &type};
    return weft_graph_add(graph_, &node, value);
  }

  weft_graph *graph_;
  std::string_view constants_;
  std::vector<weft_value> values_;
};

}  // namespace

Subgraph::Subgraph(const DLTensor &description, const tvm::ffi::Shape &extents) {
  std::string_view bytes(static_cast<const char *>(description.data) + description.byte_offset,
                         tvm::ffi::GetDataSize(description));
  size_t end = bytes.find('\0');
  require(end != bytes.npos);
  auto text = json::Parse(String(bytes.data(), end)).cast<json::Object>();
  require(text["version"].cast<int64_t>() == kFormatVersion);
  weft_graph *created = nullptr;
  check(weft_graph_create(&created));
  graph.reset(created);
  Reader reader(created, bytes.substr(end + 1));
  for (const json::Value &value : text["values"].cast<json::Array>()) {
    auto entry = value.cast<json::Object>();
    last = reader.Add(entry, type_of(entry, extents));
  }
  for (weft_value output : reader.Values(text["outputs"])) check(weft_graph_output(created, output));
}

}  // namespace weft_tvm
