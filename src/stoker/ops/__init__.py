"""Operators as classes: arguments go to the constructor, and inputs to the call."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.graph.compose import Compose
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.boxes import crops as _box_crops
from stoker._frontends.dali.operators.boxes import encoding as _box_encoding
from stoker._frontends.dali.operators.boxes import geometry as _boxes
from stoker._frontends.dali.operators.color import adjustments as _adjustments
from stoker._frontends.dali.operators.color import camera as _camera
from stoker._frontends.dali.operators.color import histograms as _histograms
from stoker._frontends.dali.operators.color import tables as _tables
from stoker._frontends.dali.operators.color import twist as _color
from stoker._frontends.dali.operators.drawing import erasing as _erasing
from stoker._frontends.dali.operators.filters import blur as _blur
from stoker._frontends.dali.operators.filters import linear as _filters
from stoker._frontends.dali.operators.geometry import collage as _collage
from stoker._frontends.dali.operators.geometry import cropping as _cropping
from stoker._frontends.dali.operators.geometry import distortions as _distortions
from stoker._frontends.dali.operators.geometry import matrices as _matrices
from stoker._frontends.dali.operators.geometry import padding as _padding
from stoker._frontends.dali.operators.geometry import resize_variants as _resize_variants
from stoker._frontends.dali.operators.geometry import resizing as _resizing
from stoker._frontends.dali.operators.geometry import warping as _warping
from stoker._frontends.dali.operators.io import coco as _coco
from stoker._frontends.dali.operators.io import decoders as _decoders
from stoker._frontends.dali.operators.io import files as _files
from stoker._frontends.dali.operators.io import numpy_files as _numpy_files
from stoker._frontends.dali.operators.io import readers as _readers
from stoker._frontends.dali.operators.io import records as _records
from stoker._frontends.dali.operators.random import choices as _draws
from stoker._frontends.dali.operators.random import distributions as _random
from stoker._frontends.dali.operators.tensor import axes as _axes
from stoker._frontends.dali.operators.tensor import batches as _batches
from stoker._frontends.dali.operators.tensor import filling as _filling
from stoker._frontends.dali.operators.tensor import normalizing as _normalizing
from stoker._frontends.dali.operators.tensor import shaping as _shaping
from stoker._frontends.dali.operators.user_code import external as _external
from stoker._frontends.dali.operators.user_code import python as _python
from stoker._frontends.dali.operators.video import readers as _video_readers
from stoker._frontends.dali.operators.video import sequences as _sequences
from stoker.ops import decoders, draw, experimental, io, noise, random, readers, reductions, segmentation, transforms

Resize = operator_class(_resizing.resize, "Resize")
RandomResizedCrop = operator_class(_resizing.random_resized_crop, "RandomResizedCrop")
Crop = operator_class(_cropping.crop, "Crop")
Slice = operator_class(_cropping.slice_, "Slice")
Flip = operator_class(_cropping.flip, "Flip")
CropMirrorNormalize = operator_class(_cropping.crop_mirror_normalize, "CropMirrorNormalize")
ColorTwist = operator_class(_color.color_twist, "ColorTwist")
Hsv = operator_class(_color.hsv, "Hsv")
BrightnessContrast = operator_class(_color.brightness_contrast, "BrightnessContrast")
ColorSpaceConversion = operator_class(_color.color_space_conversion, "ColorSpaceConversion")
GaussianBlur = operator_class(_blur.gaussian_blur, "GaussianBlur")
Cast = operator_class(_shaping.cast, "Cast")
Cat = operator_class(_shaping.cat, "Cat")
Stack = operator_class(_shaping.stack, "Stack")
Transpose = operator_class(_shaping.transpose, "Transpose")
Reshape = operator_class(_shaping.reshape, "Reshape")
PeekImageShape = operator_class(_decoders.peek_image_shape, "PeekImageShape")
ExternalSource = operator_class(_external.external_source, "ExternalSource")
PythonFunction = operator_class(_python.python_function, "PythonFunction")
DLTensorPythonFunction = operator_class(_python.dl_tensor_python_function, "DLTensorPythonFunction")
WarpAffine = operator_class(_warping.warp_affine, "WarpAffine")
Rotate = operator_class(_warping.rotate, "Rotate")
Water = operator_class(_distortions.water, "Water")
Sphere = operator_class(_distortions.sphere, "Sphere")
Jitter = operator_class(_distortions.jitter, "Jitter")
CoordTransform = operator_class(_matrices.coord_transform, "CoordTransform")
Filter = operator_class(_filters.filter_, "Filter")
Laplacian = operator_class(_filters.laplacian, "Laplacian")
BoxBlur = operator_class(_filters.box_blur, "BoxBlur")
Sharpen = operator_class(_filters.sharpen, "Sharpen")
JpegCompressionDistortion = operator_class(_camera.jpeg_compression_distortion, "JpegCompressionDistortion")
Debayer = operator_class(_camera.debayer, "Debayer")
Brightness = operator_class(_adjustments.brightness, "Brightness")
Contrast = operator_class(_adjustments.contrast, "Contrast")
Hue = operator_class(_adjustments.hue, "Hue")
Saturation = operator_class(_adjustments.saturation, "Saturation")
LookupTable = operator_class(_tables.lookup_table, "LookupTable")
ApplyTable = operator_class(_tables.apply_table, "ApplyTable")
Invert = operator_class(_tables.invert, "Invert")
Solarize = operator_class(_tables.solarize, "Solarize")
Posterize = operator_class(_tables.posterize, "Posterize")
PermuteChannels = operator_class(_tables.permute_channels, "PermuteChannels")
Equalize = operator_class(_histograms.equalize, "Equalize")
Clahe = operator_class(_histograms.clahe, "Clahe")
Normalize = operator_class(_normalizing.normalize, "Normalize")
RandomCropGenerator = operator_class(_draws.random_crop_generator, "RandomCropGenerator")
BatchPermutation = operator_class(_batches.batch_permutation, "BatchPermutation")
PermuteBatch = operator_class(_batches.permute_batch, "PermuteBatch")
Constant = operator_class(_filling.constant, "Constant")
Full = operator_class(_filling.full, "Full")
FullLike = operator_class(_filling.full_like, "FullLike")
Zeros = operator_class(_filling.zeros, "Zeros")
ZerosLike = operator_class(_filling.zeros_like, "ZerosLike")
Ones = operator_class(_filling.ones, "Ones")
OnesLike = operator_class(_filling.ones_like, "OnesLike")
OneHot = operator_class(_filling.one_hot, "OneHot")
Squeeze = operator_class(_axes.squeeze, "Squeeze")
ExpandDims = operator_class(_axes.expand_dims, "ExpandDims")
Reinterpret = operator_class(_axes.reinterpret, "Reinterpret")
CastLike = operator_class(_axes.cast_like, "CastLike")
Copy = operator_class(_axes.copy, "Copy")
Shapes = operator_class(_axes.shapes, "Shapes")
Pad = operator_class(_padding.pad, "Pad")
Paste = operator_class(_padding.paste, "Paste")
MultiPaste = operator_class(_collage.multi_paste, "MultiPaste")
Erase = operator_class(_erasing.erase, "Erase")
GridMask = operator_class(_erasing.grid_mask, "GridMask")
ResizeCropMirror = operator_class(_resize_variants.resize_crop_mirror, "ResizeCropMirror")
TensorResize = operator_class(_resize_variants.tensor_resize, "TensorResize")
BbFlip = operator_class(_boxes.bb_flip, "BbFlip")
BBoxPaste = operator_class(_boxes.bbox_paste, "BBoxPaste")
BBoxRotate = operator_class(_boxes.bbox_rotate, "BBoxRotate")
CoordFlip = operator_class(_boxes.coord_flip, "CoordFlip")
BoxEncoder = operator_class(_box_encoding.box_encoder, "BoxEncoder")
RandomBBoxCrop = operator_class(_box_crops.random_bbox_crop, "RandomBBoxCrop")
ROIRandomCrop = operator_class(_box_crops.roi_random_crop, "ROIRandomCrop")
SSDRandomCrop = operator_class(_box_crops.ssd_random_crop, "SSDRandomCrop")
GetProperty = operator_class(_files.get_property, "GetProperty")
DumpImage = operator_class(_files.dump_image, "DumpImage")
PerFrame = operator_class(_sequences.per_frame, "PerFrame")
ElementExtract = operator_class(_sequences.element_extract, "ElementExtract")
SequenceRearrange = operator_class(_sequences.sequence_rearrange, "SequenceRearrange")
FrameDifference = operator_class(_sequences.frame_difference, "FrameDifference")

# DALI's old names.
FileReader = operator_class(_readers.file, "FileReader")
ImageDecoder = operator_class(_decoders.image, "ImageDecoder")
ImageDecoderCrop = operator_class(_decoders.image_crop, "ImageDecoderCrop")
ImageDecoderRandomCrop = operator_class(_decoders.image_random_crop, "ImageDecoderRandomCrop")
ImageDecoderSlice = operator_class(_decoders.image_slice, "ImageDecoderSlice")
CoinFlip = operator_class(_random.coin_flip, "CoinFlip")
Uniform = operator_class(_random.uniform, "Uniform")
NormalDistribution = operator_class(_random.normal, "NormalDistribution")
COCOReader = operator_class(_coco.coco, "COCOReader")
MXNetReader = operator_class(_records.mxnet, "MXNetReader")
NumpyReader = operator_class(_numpy_files.numpy, "NumpyReader")
TFRecordReader = operator_class(_records.tfrecord, "TFRecordReader")
TransformTranslation = operator_class(_matrices.translation, "TransformTranslation")
FastResizeCropMirror = operator_class(_resize_variants.fast_resize_crop_mirror, "FastResizeCropMirror")
VideoReader = operator_class(_video_readers.video, "VideoReader")
VideoReaderResize = operator_class(_video_readers.video_resize, "VideoReaderResize")
SequenceReader = operator_class(_sequences.sequence, "SequenceReader")

__getattr__ = refusing(__name__)

__all__ = [
    "ApplyTable",
    "BBoxPaste",
    "BBoxRotate",
    "BatchPermutation",
    "BbFlip",
    "BoxBlur",
    "BoxEncoder",
    "Brightness",
    "BrightnessContrast",
    "COCOReader",
    "Cast",
    "CastLike",
    "Cat",
    "Clahe",
    "CoinFlip",
    "ColorSpaceConversion",
    "ColorTwist",
    "Compose",
    "Constant",
    "Contrast",
    "CoordFlip",
    "CoordTransform",
    "Copy",
    "Crop",
    "CropMirrorNormalize",
    "DLTensorPythonFunction",
    "Debayer",
    "DumpImage",
    "ElementExtract",
    "Equalize",
    "Erase",
    "ExpandDims",
    "ExternalSource",
    "FastResizeCropMirror",
    "FileReader",
    "Filter",
    "Flip",
    "FrameDifference",
    "Full",
    "FullLike",
    "GaussianBlur",
    "GetProperty",
    "GridMask",
    "Hsv",
    "Hue",
    "ImageDecoder",
    "ImageDecoderCrop",
    "ImageDecoderRandomCrop",
    "ImageDecoderSlice",
    "Invert",
    "Jitter",
    "JpegCompressionDistortion",
    "Laplacian",
    "LookupTable",
    "MXNetReader",
    "MultiPaste",
    "NormalDistribution",
    "Normalize",
    "NumpyReader",
    "OneHot",
    "Ones",
    "OnesLike",
    "Pad",
    "Paste",
    "PeekImageShape",
    "PerFrame",
    "PermuteBatch",
    "PermuteChannels",
    "Posterize",
    "PythonFunction",
    "ROIRandomCrop",
    "RandomBBoxCrop",
    "RandomCropGenerator",
    "RandomResizedCrop",
    "Reinterpret",
    "Reshape",
    "Resize",
    "ResizeCropMirror",
    "Rotate",
    "SSDRandomCrop",
    "Saturation",
    "SequenceReader",
    "SequenceRearrange",
    "Shapes",
    "Sharpen",
    "Slice",
    "Solarize",
    "Sphere",
    "Squeeze",
    "Stack",
    "TFRecordReader",
    "TensorResize",
    "TransformTranslation",
    "Transpose",
    "Uniform",
    "VideoReader",
    "VideoReaderResize",
    "WarpAffine",
    "Water",
    "Zeros",
    "ZerosLike",
    "decoders",
    "draw",
    "experimental",
    "io",
    "noise",
    "random",
    "readers",
    "reductions",
    "segmentation",
    "transforms",
]

_publish(__name__)
