"""Operators as functions."""

from stoker._frontends.dali.graph.calls import make_function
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

resize = make_function(_resizing.resize)
random_resized_crop = make_function(_resizing.random_resized_crop)
crop = make_function(_cropping.crop)
slice = make_function(_cropping.slice_)
flip = make_function(_cropping.flip)
crop_mirror_normalize = make_function(_cropping.crop_mirror_normalize)
color_twist = make_function(_twist.color_twist)
hsv = make_function(_twist.hsv)
brightness_contrast = make_function(_twist.brightness_contrast)
color_space_conversion = make_function(_twist.color_space_conversion)
gaussian_blur = make_function(_blur.gaussian_blur)
cast = make_function(_shaping.cast)
cat = make_function(_shaping.cat)
stack = make_function(_shaping.stack)
transpose = make_function(_shaping.transpose)
reshape = make_function(_shaping.reshape)
peek_image_shape = make_function(_decoders.peek_image_shape)
external_source = make_function(_external.external_source)
python_function = make_function(_python.python_function)
dl_tensor_python_function = make_function(_python.dl_tensor_python_function)
warp_affine = make_function(_warping.warp_affine)
rotate = make_function(_warping.rotate)
water = make_function(_distortions.water)
sphere = make_function(_distortions.sphere)
jitter = make_function(_distortions.jitter)
coord_transform = make_function(_matrices.coord_transform)
filter = make_function(_linear.filter_)
laplacian = make_function(_linear.laplacian)
box_blur = make_function(_linear.box_blur)
sharpen = make_function(_linear.sharpen)
jpeg_compression_distortion = make_function(_camera.jpeg_compression_distortion)
debayer = make_function(_camera.debayer)
brightness = make_function(_adjustments.brightness)
contrast = make_function(_adjustments.contrast)
hue = make_function(_adjustments.hue)
saturation = make_function(_adjustments.saturation)
lookup_table = make_function(_tables.lookup_table)
apply_table = make_function(_tables.apply_table)
invert = make_function(_tables.invert)
solarize = make_function(_tables.solarize)
posterize = make_function(_tables.posterize)
permute_channels = make_function(_tables.permute_channels)
equalize = make_function(_histograms.equalize)
clahe = make_function(_histograms.clahe)
normalize = make_function(_normalizing.normalize)
random_crop_generator = make_function(_choices.random_crop_generator)
batch_permutation = make_function(_batches.batch_permutation)
permute_batch = make_function(_batches.permute_batch)
constant = make_function(_filling.constant)
full = make_function(_filling.full)
full_like = make_function(_filling.full_like)
zeros = make_function(_filling.zeros)
zeros_like = make_function(_filling.zeros_like)
ones = make_function(_filling.ones)
ones_like = make_function(_filling.ones_like)
one_hot = make_function(_filling.one_hot)
squeeze = make_function(_axes.squeeze)
expand_dims = make_function(_axes.expand_dims)
reinterpret = make_function(_axes.reinterpret)
cast_like = make_function(_axes.cast_like)
copy = make_function(_axes.copy)
shapes = make_function(_axes.shapes)
pad = make_function(_padding.pad)
paste = make_function(_padding.paste)
multi_paste = make_function(_collage.multi_paste)
erase = make_function(_erasing.erase)
grid_mask = make_function(_erasing.grid_mask)
resize_crop_mirror = make_function(_resize_variants.resize_crop_mirror)
tensor_resize = make_function(_resize_variants.tensor_resize)
bb_flip = make_function(_box_geometry.bb_flip)
bbox_paste = make_function(_box_geometry.bbox_paste)
bbox_rotate = make_function(_box_geometry.bbox_rotate)
coord_flip = make_function(_box_geometry.coord_flip)
box_encoder = make_function(_encoding.box_encoder)
random_bbox_crop = make_function(_crops.random_bbox_crop)
roi_random_crop = make_function(_crops.roi_random_crop)
ssd_random_crop = make_function(_crops.ssd_random_crop)
get_property = make_function(_files.get_property)
dump_image = make_function(_files.dump_image)
per_frame = make_function(_sequences.per_frame)
element_extract = make_function(_sequences.element_extract)
sequence_rearrange = make_function(_sequences.sequence_rearrange)
frame_difference = make_function(_sequences.frame_difference)

# DALI's old names.
file_reader = make_function(_readers.file)
image_decoder = make_function(_decoders.image)
image_decoder_crop = make_function(_decoders.image_crop)
image_decoder_random_crop = make_function(_decoders.image_random_crop)
image_decoder_slice = make_function(_decoders.image_slice)
coin_flip = make_function(_distributions.coin_flip)
uniform = make_function(_distributions.uniform)
normal_distribution = make_function(_distributions.normal)
coco_reader = make_function(_coco.coco)
mxnet_reader = make_function(_records.mxnet)
numpy_reader = make_function(_numpy_files.numpy)
tfrecord_reader = make_function(_records.tfrecord)
transform_translation = make_function(_matrices.translation)
fast_resize_crop_mirror = make_function(_resize_variants.fast_resize_crop_mirror)
video_reader = make_function(_video_readers.video)
video_reader_resize = make_function(_video_readers.video_resize)
sequence_reader = make_function(_sequences.sequence)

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
