"""Operators as functions."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.boxes import crops as _crops
from stoker._frontends.dali.operators.boxes import encoding as _encoding
from stoker._frontends.dali.operators.boxes import geometry as _box_geometry
from stoker._frontends.dali.operators.color import adjustments as _adjustments
from stoker._frontends.dali.operators.color import camera as _camera
from stoker._frontends.dali.operators.color import histograms as _histograms
from stoker._frontends.dali.operators.color import tables as _tables
from stoker._frontends.dali.operators.color import twist as _twist
from stoker._frontends.dali.operators.drawing import erasing as _erasing
from stoker._frontends.dali.operators.filters import blur as _blur
from stoker._frontends.dali.operators.filters import linear as _linear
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
from stoker._frontends.dali.operators.random import choices as _choices
from stoker._frontends.dali.operators.random import distributions as _distributions
from stoker._frontends.dali.operators.tensor import axes as _axes
from stoker._frontends.dali.operators.tensor import batches as _batches
from stoker._frontends.dali.operators.tensor import filling as _filling
from stoker._frontends.dali.operators.tensor import normalizing as _normalizing
from stoker._frontends.dali.operators.tensor import shaping as _shaping
from stoker._frontends.dali.operators.user_code import external as _external
from stoker._frontends.dali.operators.user_code import python as _python
from stoker._frontends.dali.operators.video import readers as _video_readers
from stoker._frontends.dali.operators.video import sequences as _sequences
from stoker.fn import decoders, draw, experimental, io, noise, random, readers, reductions, segmentation, transforms

resize = function(_resizing.resize)
random_resized_crop = function(_resizing.random_resized_crop)
crop = function(_cropping.crop)
slice = function(_cropping.slice_)
flip = function(_cropping.flip)
crop_mirror_normalize = function(_cropping.crop_mirror_normalize)
color_twist = function(_twist.color_twist)
hsv = function(_twist.hsv)
brightness_contrast = function(_twist.brightness_contrast)
color_space_conversion = function(_twist.color_space_conversion)
gaussian_blur = function(_blur.gaussian_blur)
cast = function(_shaping.cast)
cat = function(_shaping.cat)
stack = function(_shaping.stack)
transpose = function(_shaping.transpose)
reshape = function(_shaping.reshape)
peek_image_shape = function(_decoders.peek_image_shape)
external_source = function(_external.external_source)
python_function = function(_python.python_function)
dl_tensor_python_function = function(_python.dl_tensor_python_function)
warp_affine = function(_warping.warp_affine)
rotate = function(_warping.rotate)
water = function(_distortions.water)
sphere = function(_distortions.sphere)
jitter = function(_distortions.jitter)
coord_transform = function(_matrices.coord_transform)
filter = function(_linear.filter_)
laplacian = function(_linear.laplacian)
box_blur = function(_linear.box_blur)
sharpen = function(_linear.sharpen)
jpeg_compression_distortion = function(_camera.jpeg_compression_distortion)
debayer = function(_camera.debayer)
brightness = function(_adjustments.brightness)
contrast = function(_adjustments.contrast)
hue = function(_adjustments.hue)
saturation = function(_adjustments.saturation)
lookup_table = function(_tables.lookup_table)
apply_table = function(_tables.apply_table)
invert = function(_tables.invert)
solarize = function(_tables.solarize)
posterize = function(_tables.posterize)
permute_channels = function(_tables.permute_channels)
equalize = function(_histograms.equalize)
clahe = function(_histograms.clahe)
normalize = function(_normalizing.normalize)
random_crop_generator = function(_choices.random_crop_generator)
batch_permutation = function(_batches.batch_permutation)
permute_batch = function(_batches.permute_batch)
constant = function(_filling.constant)
full = function(_filling.full)
full_like = function(_filling.full_like)
zeros = function(_filling.zeros)
zeros_like = function(_filling.zeros_like)
ones = function(_filling.ones)
ones_like = function(_filling.ones_like)
one_hot = function(_filling.one_hot)
squeeze = function(_axes.squeeze)
expand_dims = function(_axes.expand_dims)
reinterpret = function(_axes.reinterpret)
cast_like = function(_axes.cast_like)
copy = function(_axes.copy)
shapes = function(_axes.shapes)
pad = function(_padding.pad)
paste = function(_padding.paste)
multi_paste = function(_collage.multi_paste)
erase = function(_erasing.erase)
grid_mask = function(_erasing.grid_mask)
resize_crop_mirror = function(_resize_variants.resize_crop_mirror)
tensor_resize = function(_resize_variants.tensor_resize)
bb_flip = function(_box_geometry.bb_flip)
bbox_paste = function(_box_geometry.bbox_paste)
bbox_rotate = function(_box_geometry.bbox_rotate)
coord_flip = function(_box_geometry.coord_flip)
box_encoder = function(_encoding.box_encoder)
random_bbox_crop = function(_crops.random_bbox_crop)
roi_random_crop = function(_crops.roi_random_crop)
ssd_random_crop = function(_crops.ssd_random_crop)
get_property = function(_files.get_property)
dump_image = function(_files.dump_image)
per_frame = function(_sequences.per_frame)
element_extract = function(_sequences.element_extract)
sequence_rearrange = function(_sequences.sequence_rearrange)
frame_difference = function(_sequences.frame_difference)

# DALI's old names.
file_reader = function(_readers.file)
image_decoder = function(_decoders.image)
image_decoder_crop = function(_decoders.image_crop)
image_decoder_random_crop = function(_decoders.image_random_crop)
image_decoder_slice = function(_decoders.image_slice)
coin_flip = function(_distributions.coin_flip)
uniform = function(_distributions.uniform)
normal_distribution = function(_distributions.normal)
coco_reader = function(_coco.coco)
mxnet_reader = function(_records.mxnet)
numpy_reader = function(_numpy_files.numpy)
tfrecord_reader = function(_records.tfrecord)
transform_translation = function(_matrices.translation)
fast_resize_crop_mirror = function(_resize_variants.fast_resize_crop_mirror)
video_reader = function(_video_readers.video)
video_reader_resize = function(_video_readers.video_resize)
sequence_reader = function(_sequences.sequence)

__all__ = [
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
__all__ += export_functions(__name__)
