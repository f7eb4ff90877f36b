#include "engine/kernels/kernels.h"

#include "engine/core/text.h"

namespace millrace {

void stateFunctionFacts(Library& library) {
  const auto drawsWith = [&](std::string_view ops, std::string_view names) {
    library.state(names, [&](FunctionDescriptor& function) {
      for (const std::string_view op : splitText(ops, ' ')) {
        function.statefulOps.emplace_back(op);
      }
    });
  };
  drawsWith("RandomUniform RandomUniformInt", "tf.random.uniform");
  drawsWith("RandomUniform", "tf.image.random_{flip_left_right,flip_up_down,brightness,contrast,saturation,hue}");
  drawsWith("RandomUniformInt", "tf.image.random_{crop,jpeg_quality}");
  drawsWith("RngReadAndSkip", "Generator.uniform_full_int");
  drawsWith("RandomStandardNormal", "tf.random.normal");
  drawsWith("TruncatedNormal", "tf.random.truncated_normal");
  drawsWith("RandomShuffle", "tf.random.shuffle");
  drawsWith("RandomGamma", "tf.random.gamma");
  drawsWith("Multinomial", "tf.random.categorical");
  drawsWith("SampleDistortedBoundingBoxV2", "tf.image.sample_distorted_bounding_box");

  library.state(
      "tf.{add,subtract,multiply,truediv,maximum,minimum,abs,negative,square,sqrt,exp,tanh,sigmoid,sin,cos,"
      "floor,round,cast,equal,not_equal,less,less_equal,greater,greater_equal,logical_and,logical_or,"
      "logical_not,identity,shape,size,stack,expand_dims,one_hot,reduce_sum,reduce_mean,reduce_max,reduce_min,"
      "reduce_any,reduce_all} tf.math.{log,log1p} tf.strings.{length,strip,split,join,to_hash_bucket_fast}",
      [](FunctionDescriptor& function) { function.takesAnyValue = true; });

  library.setAfterVersion1("tf.{autograph.experimental.do_not_convert,repeat,ragged.concat,sparse.from_dense,"
                           "strings.ngrams,image.stateless_,io.RaggedFeature,io.gfile.join,keras.layers.Random} "
                           "tf.random.{Generator,experimental.stateless_,fold_in,split,stateless_gamma}");
}

} // namespace millrace
