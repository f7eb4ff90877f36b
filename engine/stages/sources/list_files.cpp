#include "engine/io/file_pattern.h"
#include "engine/stages/sources/reader.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

Value expandListFiles(Call& call) {
  Value files = addStage("from_tensor_slices", {matchingFiles(call["file_pattern"])});
  if (call.has("shuffle") && !call.flag("shuffle")) {
    call.accept({"seed"});
    return files;
  }
  return addStage("shuffle", {files, unknownCardinality, call["seed"]});
}

} // namespace

Operand matchingFiles(const Value& patterns) {
  Trace::current().notePath(patterns);
  return emit(
      {toOperand(patterns, DType::String)}, {DType::String, {unknownDim}},
      [](KernelCall& in) {
        if (in[0].dtype() != DType::String || in[0].size() == 0) {
          refuseArgument("file_pattern", fmt::format("must be one or more strings, not {}", in[0].describe()));
        }
        const Environment& environment = *in.evaluation().environment;
        std::vector<std::string> paths;
        for (const std::string_view pattern : in[0].texts()) {
          const auto matches = matchFiles(environment, pattern);
          paths.insert(paths.end(), matches.begin(), matches.end());
        }
        if (paths.empty()) {
          invalid("{}", explainNoMatch(environment, in[0].texts().front()));
        }
        std::sort(paths.begin(), paths.end());
        return Tensor::strings(paths);
      },
      Purity::Fresh);
}

StageDescriptor listFilesStage() {
  return {.op = "list_files",
          .title = "List files",
          .category = StageCategory::Source,
          .help = "The names of the files that match a pattern.",
          .functionNames = "tf.data.Dataset.list_files",
          .parameters = {{.name = "file_pattern",
                          .type = ParameterType::Files,
                          .help = "A pattern with * and ?, or a list of them.",
                          .initialText = R"("*.tfrecord")"},
                         {"shuffle", ParameterType::Flag, "None", "Shuffle the names on each pass. None means True."},
                         seedParameter()},
          .flow = {.count = Count::Makes,
                   .handling = Handling::Changes,
                   .order = Order::Shuffles,
                   .draws = true,
                   .canFail = true},
          .expand = expandListFiles};
}

} // namespace millrace
