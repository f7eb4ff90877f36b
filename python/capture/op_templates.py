"""The ordinary call that means the same as each of TensorFlow's ops, where one line says it.

A field is an input or an attribute by its name in the op. After a colon, `c` asks for the input's constant value, `t`
for a tensor even where a plain number would do, and `o` for an operand. {dtype0} is the type of the first output.
"""

from __future__ import annotations


def each(template: str, names: str) -> dict[str, str]:
    """`names` has Op=function pairs, and the template has @ for the function."""
    return {pair.split("=", 1)[0]: template.replace("@", pair.split("=", 1)[1]) for pair in names.split()}


TEMPLATES = {
    **each("{x:o} @ {y:o}", "Add=+ AddV2=+ Sub=- Mul=* RealDiv=/ FloorDiv=// FloorMod=% Less=< Greater=>"),
    **each("{x:o} @ {y:o}", "LessEqual=<= GreaterEqual=>="),
    **each(
        "tf.@({x}, {y})",
        """Equal=equal NotEqual=not_equal Maximum=maximum Minimum=minimum Pow=pow DivNoNan=math.divide_no_nan
        SquaredDifference=math.squared_difference LogicalAnd=logical_and LogicalOr=logical_or
        BitwiseAnd=bitwise.bitwise_and BitwiseOr=bitwise.bitwise_or BitwiseXor=bitwise.bitwise_xor
        LeftShift=bitwise.left_shift RightShift=bitwise.right_shift""",
    ),
    **each(
        "tf.@({x})",
        """Abs=abs ComplexAbs=abs Neg=negative Sign=sign Square=square Sqrt=sqrt Rsqrt=math.rsqrt Exp=exp
        Expm1=math.expm1 Log=math.log Log1p=math.log1p Reciprocal=math.reciprocal Inv=math.reciprocal Sin=sin Cos=cos
        Tan=tan Asin=asin Acos=acos Atan=atan Tanh=tanh Erf=math.erf Sigmoid=sigmoid Floor=floor Ceil=math.ceil
        Rint=math.rint Round=round IsNan=math.is_nan IsInf=math.is_inf IsFinite=math.is_finite LogicalNot=logical_not
        Invert=bitwise.invert ZerosLike=zeros_like OnesLike=ones_like""",
    ),
    **each(
        "tf.@({input})",
        """Real=math.real Imag=math.imag Conj=math.conj Angle=math.angle FFT=signal.fft IFFT=signal.ifft
        FFT2D=signal.fft2d IFFT2D=signal.ifft2d Rank=rank Where=where StringStrip=strings.strip
        DecodeBase64=io.decode_base64""",
    ),
    **each("tf.signal.@({input}, {fft_length:c})", "RFFT=rfft IRFFT=irfft RFFT2D=rfft2d IRFFT2D=irfft2d"),
    **each(
        "tf.reduce_@({input}, {reduction_indices:c}, keepdims={keep_dims})",
        "Sum=sum Mean=mean Prod=prod Min=min Max=max All=all Any=any",
    ),
    **each("tf.@({input}, {dimension:c}, {dtype0})", "ArgMax=argmax ArgMin=argmin"),
    **each("tf.@({x}, {axis:c}, {exclusive}, {reverse})", "Cumsum=cumsum Cumprod=math.cumprod"),
    **each(
        "tf.math.unsorted_segment_@({data}, {segment_ids}, {num_segments})",
        "UnsortedSegmentSum=sum UnsortedSegmentMax=max UnsortedSegmentMin=min UnsortedSegmentProd=prod",
    ),
    **each("tf.nn.@({features})", "Relu=relu Softplus=softplus"),
    **each("tf.@({input}, {dtype0})", "Shape=shape Size=size Bitcast=bitcast"),
    **each("tf.@({x}, {dtype0})", "Unique=unique UniqueWithCounts=unique_with_counts"),
    **each("tf.searchsorted({sorted_inputs}, {values}, @, {dtype0})", 'LowerBound="left" UpperBound="right"'),
    **each("tf.matmul({x}, {y}, {adj_x}, {adj_y})@", "BatchMatMul= BatchMatMulV2= BatchMatMulV3="),
    **each("tf.tensor_scatter_nd_@({tensor}, {indices}, {updates})", "TensorScatterUpdate=update TensorScatterAdd=add"),
    **each("tf.image.@({images})", "RGBToHSV=rgb_to_hsv HSVToRGB=hsv_to_rgb"),
    **each("tf.strings.@({input}, {encoding})", "StringLower=lower StringUpper=upper"),
    **each("tf.strings.regex_full_match({input}, {pattern@})", "StaticRegexFullMatch= RegexFullMatch=:c"),
    "AddN": "tf.add_n({inputs})",
    "Atan2": "tf.atan2({y}, {x})",
    "BiasAdd": "{value:o} + {bias:o}",
    "Cast": "tf.cast({x}, {dtype0})",
    "CheckNumerics": "tf.debugging.check_numerics({tensor}, {message})",
    "ClipByValue": "tf.clip_by_value({t}, {clip_value_min}, {clip_value_max})",
    "Complex": "tf.complex({real}, {imag})",
    "MatMul": "tf.matmul({a}, {b}, {transpose_a}, {transpose_b})",
    "Relu6": "tf.clip_by_value({features}, 0, 6)",
    "Softmax": "tf.nn.softmax({logits})",
    "TopKV2": "tf.math.top_k({input}, {k}, {sorted})",
    "SegmentSum": "tf.math.unsorted_segment_sum({data}, {segment_ids}, "
    "tf.maximum(tf.reduce_max({segment_ids}), -1) + 1)",
    # Shapes
    "BroadcastArgs": "tf.shape(tf.logical_or(tf.zeros({s0}, tf.bool), tf.zeros({s1}, tf.bool)), {dtype0})",
    "BroadcastTo": "tf.broadcast_to({input}, {shape})",
    "ConcatV2": "tf.concat({values}, {axis:c})",
    "EnsureShape": "tf.ensure_shape({input}, {shape})",
    "ExpandDims": "tf.expand_dims({input}, {dim:c})",
    "Fill": "tf.fill({dims}, {value})",
    "Gather": "tf.gather({params}, {indices})",
    "GatherNd": "tf.gather_nd({params}, {indices})",
    "GatherV2": "tf.gather({params}, {indices}, axis={axis:c}, batch_dims={batch_dims})",
    "InvertPermutation": "tf.cast(tf.argsort({x}), {dtype0})",
    "MirrorPad": "tf.pad({input}, {paddings}, {mode})",
    "OneHot": "tf.one_hot({indices}, {depth}, {on_value:t}, {off_value:t}, {axis})",
    "Pack": "tf.stack({values}, {axis})",
    "Pad": "tf.pad({input}, {paddings})",
    "PadV2": "tf.pad({input}, {paddings}, constant_values={constant_values:t})",
    "Range": "tf.range({start}, {limit}, {delta})",
    "Reshape": "tf.reshape({tensor}, {shape})",
    "ReverseV2": "tf.reverse({tensor}, {axis:c})",
    "Roll": "tf.roll({input}, {shift}, {axis:c})",
    "ScatterNd": "tf.scatter_nd({indices}, {updates}, {shape})",
    "SelectV2": "tf.where({condition}, {t}, {e})",
    "Slice": "tf.slice({input}, {begin}, {size})",
    "Split": "tf.split({value}, {num_split}, {split_dim:c})",
    "SplitV": "tf.split({value}, {size_splits:t}, {split_dim:c}, {num_split})",
    "Squeeze": "tf.squeeze({input}, {squeeze_dims:n})",
    "Tile": "tf.tile({input}, {multiples})",
    "Transpose": "tf.transpose({x}, {perm:c})",
    "Unpack": "tf.unstack({value}, {num}, {axis})",
    # Strings and files
    "AsString": "tf.as_string({input}, {precision}, {scientific}, {shortest}, {width}, {fill})",
    "DecodeRaw": "tf.io.decode_raw({bytes}, {dtype0}, {little_endian})",
    "DecodePaddedRaw": "tf.io.decode_raw({input_bytes}, {dtype0}, {little_endian}, {fixed_length:c})",
    "DecodeCSV": "tf.io.decode_csv({records}, {record_defaults:t}, {field_delim}, {use_quote_delim}, "
    "na_value={na_value}, select_cols={select_cols:n})",
    "DecodeWav": "tf.audio.decode_wav({contents}, {desired_channels}, {desired_samples})",
    "EncodeBase64": "tf.io.encode_base64({input}, {pad})",
    "ParseTensor": "tf.io.parse_tensor({serialized}, {dtype0})",
    "ReadFile": "tf.io.read_file({filename})",
    "ReduceJoin": "tf.strings.reduce_join({inputs}, {reduction_indices:c}, {keep_dims}, {separator})",
    "RegexReplace": "tf.strings.regex_replace({input}, {pattern:c}, {rewrite:c}, {replace_global})",
    "SerializeTensor": "tf.io.serialize_tensor({tensor})",
    "StaticRegexReplace": "tf.strings.regex_replace({input}, {pattern}, {rewrite}, {replace_global})",
    "StringJoin": "tf.strings.join({inputs}, {separator})",
    "StringLength": "tf.strings.length({input}, {unit})",
    "StringToHashBucket": "tf.strings.to_hash_bucket({string_tensor}, {num_buckets})",
    "StringToHashBucketFast": "tf.strings.to_hash_bucket_fast({input}, {num_buckets})",
    "StringToHashBucketStrong": "tf.strings.to_hash_bucket_strong({input}, {num_buckets}, {key})",
    "StringToNumber": "tf.strings.to_number({string_tensor}, {dtype0})",
    "Substr": "tf.strings.substr({input}, {pos}, {len}, {unit})",
    "UnsortedSegmentJoin": "tf.strings.unsorted_segment_join({inputs}, {segment_ids}, {num_segments}, {separator})",
    # Images
    "AdjustContrastv2": "tf.image.adjust_contrast({images}, {contrast_factor})",
    "AdjustHue": "tf.image.adjust_hue({images}, {delta})",
    "AdjustSaturation": "tf.image.adjust_saturation({images}, {scale})",
    "CropAndResize": "tf.image.crop_and_resize({image}, {boxes}, {box_ind}, {crop_size}, "
    "{method}, {extrapolation_value})",
    "DecodeAndCropJpeg": "tf.io.decode_and_crop_jpeg({contents}, {crop_window}, {channels}, {ratio}, "
    "{fancy_upscaling}, {try_recover_truncated}, {acceptable_fraction}, {dct_method})",
    "DecodeBmp": "tf.io.decode_bmp({contents}, {channels})",
    "DecodeGif": "tf.io.decode_gif({contents})",
    "DecodeImage": "tf.io.decode_image({contents}, {channels}, {dtype0}, expand_animations={expand_animations})",
    "DecodePng": "tf.io.decode_png({contents}, {channels}, {dtype0})",
    "ExtractImagePatches": "tf.image.extract_patches({images}, {ksizes}, {strides}, {rates}, {padding})",
    "ExtractJpegShape": "tf.io.extract_jpeg_shape({contents}, {dtype0})",
    "ImageProjectiveTransformV3": "tf.raw_ops.ImageProjectiveTransformV3(images={images}, transforms={transforms}, "
    "output_shape={output_shape}, fill_value={fill_value}, interpolation={interpolation}, fill_mode={fill_mode})",
    "ResizeArea": 'tf.image.resize({images}, {size}, "area")',
    # Draws. `key` stands for the seed that it was made from.
    "Multinomial": "tf.random.categorical({logits}, {num_samples}, {dtype0}{seeded})",
    "RandomGamma": "tf.random.gamma({shape}, {alpha:t}, dtype={dtype0}{seeded})",
    "RandomShuffle": "tf.random.shuffle({value}{seeded})",
    "RandomUniformInt": "tf.random.uniform({shape}, {minval}, {maxval}, {dtype0}{seeded})",
    **each(
        "tf.random.@({shape}, dtype={dtype0}{seeded})",
        "RandomUniform=uniform RandomStandardNormal=normal TruncatedNormal=truncated_normal",
    ),
    **each(
        "tf.random.stateless_@({shape}, {seed}, dtype={dtype0})",
        "StatelessRandomUniform=uniform StatelessRandomNormal=normal StatelessTruncatedNormal=truncated_normal",
    ),
    **each(
        "tf.random.stateless_@({shape}, {key:k}, dtype={dtype0})",
        "StatelessRandomUniformV2=uniform StatelessRandomNormalV2=normal StatelessTruncatedNormalV2=truncated_normal",
    ),
    "StatelessMultinomial": "tf.random.stateless_categorical({logits}, {num_samples}, {seed}, {dtype0})",
    "StatelessRandomGammaV2": "tf.random.stateless_gamma({shape}, {seed}, {alpha:t}, dtype={dtype0})",
    "StatelessRandomGammaV3": "tf.random.stateless_gamma({shape}, {key:k}, {alpha:t}, dtype={dtype0})",
    "StatelessRandomUniformFullIntV2": "tf.random.stateless_uniform({shape}, {key:k}, None, None, {dtype0})",
    "StatelessRandomUniformInt": "tf.random.stateless_uniform({shape}, {seed}, {minval}, {maxval}, {dtype0})",
    "StatelessRandomUniformIntV2": "tf.random.stateless_uniform({shape}, {key:k}, {minval}, {maxval}, {dtype0})",
    **each(
        "tf.image.@{min_object_covered:c}, {aspect_ratio_range}, {area_range}, {max_attempts}, "
        "{use_image_if_no_bounding_boxes})",
        "SampleDistortedBoundingBoxV2=sample_distorted_bounding_box({image_size},{bounding_boxes},{seed2}, "
        "StatelessSampleDistortedBoundingBox=stateless_sample_distorted_bounding_box({image_size},{bounding_boxes},{seed},",
    ),
    # Lists. They all grow, since TensorFlow resizes one just before it writes past its end.
    "TensorListGetItem": "{input_handle}.read({index})",
    "TensorListLength": "{input_handle}.size()",
    "TensorListPushBack": "{input_handle}.write({input_handle}.size(), {tensor:t})",
    "TensorListSetItem": "{input_handle}.write({index}, {item:t})",
    "TensorListStack": "{input_handle}.stack()",
}
# Their input passes through.
PASSING = {
    "Identity",
    "Snapshot",
    "StopGradient",
    "PreventGradient",
    "DeepCopy",
    "TensorListResize",
    "OptionsDataset",
    "Print",
}
# They compute nothing that a stage gives.
IGNORED = {"NoOp", "PrintV2", "DummyMemoryCache", "DummySeedGenerator", "StatelessRandomGetAlg"}
# The static shape of their result may have been set by hand, which leaves no op.
SHAPELESS = (
    "DecodeImage",
    "DecodeJpeg",
    "DecodePng",
    "DecodeRaw",
    "ParseTensor",
    "PyFunc",
    "EagerPyFunc",
    "TensorList",
)
# A template has no place for these attributes, so each must have its usual value.
USUAL_ATTRIBUTES = {
    "data_format": b"NHWC",
    "adjoint": False,
    "Truncate": False,
    "align_corners": False,
    "errors": b"replace",
    "replacement_char": 65533,
    "replace_control_characters": False,
    "input_encoding": b"UTF-8",
    "output_encoding": b"UTF-8",
}
