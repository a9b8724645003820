#include "runtime/plan/module.h"

#include <optional>

#include "runtime/plan/encoding.h"
#include "runtime/plan/interpreter.h"
#include "runtime/plan/steps.h"

namespace cutec::plan {

struct Module::State {
  Plan plan;
  std::vector<rt::Image> images;
  std::vector<rt::Part> parts;
  std::vector<const char*> kernelNames;
  std::optional<rt::Program> program;

  ~State() {
    if (program) program->unload();
  }
};

Module::Module() = default;
Module::Module(Module&&) noexcept = default;
Module& Module::operator=(Module&&) noexcept = default;
Module::~Module() = default;

Status Module::load(std::string_view bytes) {
  auto state = std::make_unique<State>();
  CUTEC_TRY(decode(bytes, state->plan));
  for (Entry& entry : state->plan.entries) addSteps(entry);
  const auto code = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
  for (const Image& image : state->plan.images)
    state->images.push_back(
        {image.sm, static_cast<char>(image.suffix), code(image.cubin), code(image.ptx)});
  for (const Part& part : state->plan.parts)
    state->parts.push_back({part.firstKernel, part.kernelCount, code(part.cubin), code(part.ptx)});
  for (const std::string& name : state->plan.kernels) state->kernelNames.push_back(name.c_str());
  state->program.emplace(state->images.data(), state->images.size(), state->kernelNames.data(),
                         state->kernelNames.size(), state->parts.data(), state->parts.size());
  state_ = std::move(state);
  return {};
}

size_t Module::entryCount() const { return state_ ? state_->plan.entries.size() : 0; }

std::string_view Module::entryName(size_t entry) const { return state_->plan.entries[entry].name; }

std::span<const Parameter> Module::parameters(size_t entry) const {
  return state_->plan.entries[entry].parameters;
}

std::span<const Parameter> Module::results(size_t entry) const {
  return state_->plan.entries[entry].results;
}

std::string_view Module::documentation(size_t entry) const {
  return state_->plan.entries[entry].documentation;
}

std::string_view Module::cubin() const {
  return state_->plan.images.empty() ? "" : std::string_view(state_->plan.images[0].cubin);
}

std::string_view Module::ptx() const {
  return state_->plan.images.empty() ? "" : std::string_view(state_->plan.images[0].ptx);
}

Status Module::call(size_t entry, std::span<const uint64_t> leaves, OpenDriver openDriver,
                    std::span<uint64_t> results) const {
  if (entry >= entryCount())
    return rt::fail(Status::InvalidArgument, {}, "the module has no entry {}", {entry});
  return interpret(state_->plan, state_->plan.entries[entry], leaves, results, *state_->program,
                   openDriver);
}

}  // namespace cutec::plan
