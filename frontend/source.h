#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace cutec {

using FileId = uint32_t;

// A range of bytes in a source file's text. File 0 is no file.
struct Span {
  FileId file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;

  explicit operator bool() const { return file != 0; }
  bool operator==(const Span&) const = default;
};

// Both count from 1; the column counts code points.
struct LineColumn {
  uint32_t line;
  uint32_t column;
};

class SourceFile {
 public:
  // Drops a byte-order mark and turns every line ending into "\n".
  SourceFile(FileId id, std::string path, llvm::StringRef contents, bool isLibrary);

  FileId id() const { return id_; }
  const std::string& path() const { return path_; }
  llvm::StringRef text() const { return text_; }
  // Whether it belongs to stdlib, whose lines no diagnostic shows.
  bool isLibrary() const { return isLibrary_; }

  LineColumn position(uint32_t offset) const;
  // Without its line ending.
  llvm::StringRef line(uint32_t number) const;

 private:
  FileId id_;
  std::string path_;
  std::string text_;
  bool isLibrary_;
  std::vector<uint32_t> lineStarts_;
};

class Sources {
 public:
  const SourceFile& add(std::string path, llvm::StringRef contents, bool isLibrary = false) {
    return files_.emplace_back(files_.size() + 1, std::move(path), contents, isLibrary);
  }
  const SourceFile& operator[](FileId id) const { return files_[id - 1]; }
  llvm::StringRef text(Span span) const {
    return (*this)[span.file].text().slice(span.begin, span.end);
  }
  const std::deque<SourceFile>& files() const { return files_; }

 private:
  std::deque<SourceFile> files_;
};

}  // namespace cutec
