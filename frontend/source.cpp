#include "frontend/source.h"

#include <algorithm>

namespace cutec {

SourceFile::SourceFile(FileId id, std::string path, llvm::StringRef contents, bool isLibrary)
    : id_(id), path_(std::move(path)), isLibrary_(isLibrary), lineStarts_{0} {
  contents.consume_front("\xEF\xBB\xBF");
  text_.reserve(contents.size());
  while (!contents.empty()) {
    const llvm::StringRef run = contents.take_front(contents.find('\r'));
    text_ += run;
    contents = contents.drop_front(run.size());
    if (contents.consume_front("\r\n") || contents.consume_front("\r")) text_ += '\n';
  }
  for (size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1)) {
    lineStarts_.push_back(end + 1);
  }
}

LineColumn SourceFile::position(uint32_t offset) const {
  const auto next = std::ranges::upper_bound(lineStarts_, offset);
  const auto startsCodePoint = [](char byte) { return (byte & 0xC0) != 0x80; };
  const auto before = std::ranges::count_if(text().slice(next[-1], offset), startsCodePoint);
  return {static_cast<uint32_t>(next - lineStarts_.begin()), static_cast<uint32_t>(before + 1)};
}

llvm::StringRef SourceFile::line(uint32_t number) const {
  if (number == 0 || number > lineStarts_.size()) return {};
  const size_t end = number < lineStarts_.size() ? lineStarts_[number] - 1 : text_.size();
  return text().slice(lineStarts_[number - 1], end);
}

}  // namespace cutec
