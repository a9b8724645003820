// An export, which takes Python's values.
#pragma once

#include "runtime/calling/leaves.h"
#include "runtime/python/exports.h"

namespace cutec::python {

using plan::Parameter;

// By the digest of its bytes, if it has been kept. These two need no Python.
std::shared_ptr<const plan::Module> findModule(std::string_view key);
Status keepModule(std::string_view bytes, std::shared_ptr<const plan::Module>& kept);

class Function {
 public:
  Function(std::shared_ptr<const plan::Module> module, std::string key, size_t entry);

  std::string name() const { return std::string(module_->entryName(entry_)); }
  const plan::Module& module() const { return *module_; }
  const std::string& key() const { return key_; }
  size_t entry() const { return entry_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  // The same export, taking each struct's fields in its place.
  Function flattened() const;

  // `keywords` is a dict, or null.
  nb::object call(const nb::tuple& positional, nb::handle keywords) const;

 private:
  std::shared_ptr<const plan::Module> module_;
  std::string key_;
  size_t entry_;
  std::vector<Parameter> parameters_;
  size_t leafCount_, tensorCount_, resultCount_;
};

// An integer if the text is one.
nb::object numberOrText(const std::string& text);

// A result or a default. It takes its leaves from the start of `bits`.
nb::object valueOf(const Parameter& parameter, std::span<const uint64_t>& bits);

}  // namespace cutec::python
