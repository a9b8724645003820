// `store_trees OUTPUT FILE…`: the build step that parses stdlib.
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

#include "frontend/stored_trees.h"

int main(int argc, char** argv) {
  const llvm::ExitOnError check("store_trees: ");
  cutec::Sources sources;
  for (const char* path : llvm::ArrayRef(argv, argc).drop_front(2))
    sources.add(path,
                check(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)))->getBuffer());
  check(llvm::writeToOutput(argv[1], [&](llvm::raw_ostream& out) {
    out << cutec::storeTrees(sources);
    return llvm::Error::success();
  }));
}
