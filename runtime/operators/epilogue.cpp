#include "runtime/operators/epilogue.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "runtime/operators/cache.h"
#include "runtime/operators/epilogue_source.h"

namespace cutec::ops {
namespace {

struct Known {
  std::mutex mutex;
  std::map<std::string, EpilogueFunction> functions;
};

std::string keyOf(std::string_view source, const Closure& closure) {
  std::string key;
  appendField(key, source);
  for (const auto& [name, meaning] : closure) {
    appendField(key, name);
    const double* number = std::get_if<double>(&meaning);
    key += number ? '#' : '=';
    appendField(key, number
                         ? std::string_view(reinterpret_cast<const char*>(number), sizeof *number)
                         : std::get<std::string>(meaning));
  }
  return key;
}

}  // namespace

const char* toString(Transport transport) {
  constexpr const char* names[] = {"TMA", "SYNC_GMEM_LOAD", "SYNC_GMEM_STORE", "ASYNC_GMEM_LOAD"};
  return names[static_cast<int>(transport)];
}

Status Movement::validate() const {
  if (direction == Load && via == Transport::SyncGmemStore)
    return refuse("Load transport must be one of TMA, SYNC_GMEM_LOAD and ASYNC_GMEM_LOAD, not ",
                  via);
  if (direction == Store && via != Transport::Tma && via != Transport::SyncGmemStore)
    return refuse("Store transport must be one of TMA and SYNC_GMEM_STORE, not ", via);
  if (!numBitsPerCopy) return {};
  const int bits = *numBitsPerCopy;
  if (via == Transport::Tma)
    return refuse("num_bits_per_copy is only valid for non-TMA transports");
  if (bits < 8 || bits > 128 || !std::has_single_bit(static_cast<unsigned>(bits)))
    return refuse("num_bits_per_copy must be 8, 16, 32, 64 or 128, not ", bits);
  return {};
}

Status EpilogueFunction::parse(std::string_view source, const Closure& closure,
                               const EpilogueFunction*& function) {
  static Known& known = *new Known;
  const std::scoped_lock lock(known.mutex);
  std::string key = keyOf(source, closure);
  auto found = known.functions.find(key);
  if (found == known.functions.end()) {
    EpilogueFunction read;
    CUTEC_TRY(readEpilogue(source, closure, read));
    found = known.functions.emplace(std::move(key), std::move(read)).first;
  }
  function = &found->second;
  return {};
}

Status EpilogueArguments::make(const EpilogueFunction& function,
                               std::vector<EpilogueValue> keywords, EpilogueArguments& arguments) {
  std::vector<EpilogueValue> values;
  values.reserve(function.parameters.size());
  for (const EpilogueFunction::Parameter& parameter : function.parameters) {
    const std::string& name = parameter.name;
    const bool isInput = parameter.isInput, isOutput = parameter.isOutput;
    const auto found = std::ranges::find(keywords, name, &EpilogueValue::name);
    if (found == keywords.end())
      return refuse("Argument ", name,
                    " is not provided in the kwargs of the EpilogueArguments constructor");
    const std::optional<Movement> movement = found->movement;
    if (std::holds_alternative<double>(found->value) && (isOutput || movement))
      return refuse("'", name,
                    "' must be a tensor, since it is an output or is wrapped in Load or Store");
    if (movement) {
      CUTEC_TRY(movement->validate());
      if (movement->direction == Movement::Load && !isInput)
        return refuse("Epilogue output '", name, "' was wrapped in Load: use Store for outputs");
      if (movement->direction == Movement::Store && !isOutput)
        return refuse("Epilogue input '", name, "' was wrapped in Store: use Load for inputs");
    }
    values.push_back(std::move(*found));
    keywords.erase(found);
  }
  if (!keywords.empty())
    return refuse("Unexpected keyword arguments for epilogue: ", keywords[0].name);
  arguments = {&function, std::move(values)};
  return {};
}

Status EpilogueArguments::make(std::string_view source, std::vector<EpilogueValue> keywords,
                               EpilogueArguments& arguments) {
  const EpilogueFunction* function = nullptr;
  CUTEC_TRY(EpilogueFunction::parse(source, {}, function));
  return make(*function, std::move(keywords), arguments);
}

}  // namespace cutec::ops
