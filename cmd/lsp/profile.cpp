// Shows the last `cutec run --profile` beside the code.
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include <map>

#include "cmd/command_line.h"
#include "cmd/lsp/requests.h"

namespace cutec::lsp {
namespace {

// From the file's folder, or the nearest above it that has one. Null if none can be read.
json::Value readProfile(llvm::StringRef path) {
  namespace paths = llvm::sys::path;
  for (auto folder = paths::parent_path(path); !folder.empty();
       folder = paths::parent_path(folder)) {
    const auto file = llvm::MemoryBuffer::getFile(folder + "/" + cmd::profileName);
    if (file) return llvm::expectedToOptional(json::parse((*file)->getBuffer())).value_or(nullptr);
  }
  return nullptr;
}

const json::Array& itemsAt(const json::Value& parent, llvm::StringRef key) {
  static const json::Array none;
  const json::Array* found = parent.getAsObject() ? parent.getAsObject()->getArray(key) : nullptr;
  return found ? *found : none;
}

}  // namespace

json::Array profileHints(const Request& request, const SourceFile& source, uint32_t begin,
                         uint32_t end) {
  const json::Value profile = readProfile(source.path());
  const uint32_t lastLine = source.position(source.text().size()).line;
  // Of the kernels that share a line, the one with the most advice.
  std::map<int64_t, std::pair<size_t, json::Object>> worst;
  for (const json::Value& kernel : itemsAt(profile, "kernels")) {
    for (const json::Value& item : itemsAt(kernel, "lines")) {
      const json::Object* entry = item.getAsObject();
      const int64_t number = entry ? entry->getInteger("line").value_or(0) : 0;
      if (number < 1 || number > lastLine ||
          !llvm::sys::fs::equivalent(entry->getString("file").value_or(""), source.path()))
        continue;
      // A line that has been edited or moved since has no counts.
      const llvm::StringRef text = source.line(number).trim();
      const auto offset = static_cast<uint32_t>(text.end() - source.text().begin());
      if (entry->getString("text") != text || offset < begin || offset > end) continue;
      const size_t faults = itemsAt(item, "advice").size();
      if (worst.contains(number) && worst[number].first >= faults) continue;
      std::string advice;
      for (const json::Value& each : itemsAt(item, "advice"))
        advice += (advice.empty() ? "" : "\n") + each.getAsString().value_or("").str();
      json::Object hint{{"position", request.project.positionOf(source, offset)},
                        {"label", (advice.empty() ? "" : "slow: ") +
                                      entry->getString("summary").value_or("").str()},
                        {"paddingLeft", true}};
      if (!advice.empty()) hint["tooltip"] = advice;
      worst[number] = {faults, std::move(hint)};
    }
  }
  json::Array hints;
  for (auto& [number, hint] : worst) hints.push_back(std::move(hint.second));
  return hints;
}

}  // namespace cutec::lsp
