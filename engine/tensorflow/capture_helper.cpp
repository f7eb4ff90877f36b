#include "engine/tensorflow/capture_helper.h"

#include "embedded/millrace_capture.h"
#include "engine/io/atomic_file.h"

namespace millrace {

std::filesystem::path writeCaptureHelper(const std::filesystem::path& folder) {
  std::filesystem::path path = folder / "millrace_capture.py";
  writeFileAtomically(path, captureModule);
  return path;
}

} // namespace millrace
