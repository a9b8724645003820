// What is wrong with a simulated launch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cutec::sim {

// Lines and columns count from 1. The line is 0 if the PTX names none.
struct SourcePlace {
  std::string path;
  uint32_t line = 0;
  uint32_t column = 0;

  bool operator==(const SourcePlace&) const = default;
};

struct Dim3 {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;

  uint64_t volume() const { return uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

struct ThreadId {
  Dim3 block;
  Dim3 thread;
};

struct Note {
  SourcePlace place;
  std::string message;
};

struct Report {
  std::string code;
  // It names the block and the thread too.
  std::string message;
  // For a `launch-limit`, this is the kernel's first line.
  SourcePlace place;
  std::optional<ThreadId> thread;
  std::vector<Note> notes;
  bool isWarning = false;

  // Whether it is the same fault, perhaps in other threads.
  bool repeats(const Report& other) const;
};

// The report in the compiler's diagnostic format, with excerpts from the files that can be read.
std::string render(const Report& report);

void append(std::string& out, Dim3 index);
void append(std::string& out, const ThreadId& thread);

}  // namespace cutec::sim
