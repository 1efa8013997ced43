"""The private paths that the pickles of version 0.1.0 name. They are stored data: never rename or remove one."""

# For each public module, the names that it exports, by the module that defined them.
EXPORTED = {
    "stoker": {
        "stoker._native_operators": "get_include native_operator",
        "stoker._user_code.context": "sample_rng",
    },
    "stoker.auto_aug.core": {
        "stoker.auto_aug.core._bins": "signed_bin",
        "stoker.auto_aug.core._select": "select",
    },
    "stoker.cli": {
        "stoker.cli._main": "main",
    },
    "stoker.datasets": {
        "stoker.datasets._wrapping": "wrap_dataset_for_transforms_v2",
    },
    "stoker.ops": {
        "stoker.ops._compose": "Compose",
    },
    "stoker.pipeline": {
        "stoker._capture.callables": "do_not_convert",
        "stoker.pipeline._definition": "pipeline_def",
        "stoker.pipeline._hints": "OperatorConcurrency StreamPolicy",
    },
    "stoker.plugin.jax": {
        "stoker.plugin.jax._decorator": "data_iterator",
    },
    "stoker.plugin.pytorch": {
        "stoker.plugin.pytorch._ops": "TorchPythonFunction",
        "stoker.plugin.pytorch._tensors": "feed_ndarray",
    },
    "stoker.plugin.ray": {
        "stoker.plugin.ray._driver": "distribute",
    },
    "stoker.transforms": {
        "stoker.transforms._v1.color": """
            ColorJitter GaussianBlur Grayscale RandomAdjustSharpness RandomAutocontrast RandomEqualize RandomErasing
            RandomGrayscale RandomInvert RandomPosterize RandomSolarize
        """,
        "stoker.transforms._v1.containers": "Compose Lambda RandomApply RandomChoice RandomOrder RandomTransforms",
        "stoker.transforms._v1.conversion": """
            ConvertImageDtype LinearTransformation Normalize PILToTensor ToPILImage ToTensor
        """,
        "stoker.transforms._v1.geometry": """
            CenterCrop ElasticTransform FiveCrop Pad RandomAffine RandomCrop RandomHorizontalFlip RandomPerspective
            RandomResizedCrop RandomRotation RandomVerticalFlip Resize TenCrop
        """,
    },
    "stoker.transforms.v2": {
        "stoker.transforms.v2._auto_augment": "AugMix AutoAugment RandAugment TrivialAugmentWide",
        "stoker.transforms.v2._color": """
            ColorJitter Grayscale RGB RandomAdjustSharpness RandomAutocontrast RandomChannelPermutation RandomEqualize
            RandomGrayscale RandomInvert RandomPhotometricDistort RandomPosterize RandomSolarize
        """,
        "stoker.transforms.v2._containers": "Compose MultiView RandomApply RandomChoice RandomOrder",
        "stoker.transforms.v2._conversion": """
            ConvertImageDtype Identity Lambda Normalize PILToTensor ToDtype ToImage ToPILImage ToPureTensor ToTensor
        """,
        "stoker.transforms.v2._cropping": "CenterCrop FiveCrop Pad RandomCrop RandomIoUCrop RandomZoomOut TenCrop",
        "stoker.transforms.v2._degrading": "GaussianBlur GaussianNoise JPEG RandomErasing",
        "stoker.transforms.v2._drawing": "DrawCircles DrawLines DrawPolygons DrawRectangles DrawText",
        "stoker.transforms.v2._filtering": "BoxBlur CLAHE GridMask MedianBlur Sharpen",
        "stoker.transforms.v2._mixing": "CutMix MixUp",
        "stoker.transforms.v2._moving": "ToGPU",
        "stoker.transforms.v2._points": """
            ClampBoundingBoxes ClampKeyPoints ConvertBoundingBoxFormat SanitizeBoundingBoxes SanitizeKeyPoints
            SetClampingMode
        """,
        "stoker.transforms.v2._pointwise": """
            Add AdditiveGaussianNoise ContrastNormalization Dropout InvertPixels LookupTable Multiply SaltAndPepper
        """,
        "stoker.transforms.v2._queries": """
            check_type get_bounding_boxes get_keypoints has_all has_any query_chw query_size
        """,
        "stoker.transforms.v2._resizing": """
            RandomHorizontalFlip RandomResize RandomResizedCrop RandomShortestSize RandomVerticalFlip Resize ScaleJitter
        """,
        "stoker.transforms.v2._transform": "Transform",
        "stoker.transforms.v2._warping": "ElasticTransform RandomAffine RandomPerspective RandomRotation",
        "stoker.transforms.v2._with_torch": "LinearTransformation UniformTemporalSubsample",
    },
    "stoker.transforms.v2.functional": {
        "stoker.transforms.v2._queries": "is_pure_tensor",
        "stoker.transforms.v2.functional._color": """
            adjust_brightness adjust_brightness_image adjust_brightness_video adjust_contrast adjust_contrast_image
            adjust_contrast_video adjust_hue adjust_hue_image adjust_hue_video adjust_saturation adjust_saturation_image
            adjust_saturation_video adjust_sharpness adjust_sharpness_image adjust_sharpness_video grayscale_to_rgb
            grayscale_to_rgb_image permute_channels permute_channels_image permute_channels_video rgb_to_grayscale
            rgb_to_grayscale_image
        """,
        "stoker.transforms.v2.functional._conversion": """
            convert_image_dtype normalize normalize_image normalize_video pil_to_tensor to_dtype to_dtype_image
            to_dtype_video to_image to_pil_image to_tensor
        """,
        "stoker.transforms.v2.functional._degrading": """
            erase erase_image erase_video gaussian_blur gaussian_blur_image gaussian_blur_video gaussian_noise
            gaussian_noise_image gaussian_noise_video jpeg jpeg_image jpeg_video
        """,
        "stoker.transforms.v2.functional._framing": """
            center_crop crop five_crop horizontal_flip pad resize resized_crop ten_crop vertical_flip
        """,
        "stoker.transforms.v2.functional._levels": """
            adjust_gamma adjust_gamma_image adjust_gamma_video autocontrast autocontrast_image autocontrast_video
            equalize equalize_image equalize_video invert invert_image invert_video posterize posterize_image
            posterize_video solarize solarize_image solarize_video
        """,
        "stoker.transforms.v2.functional._measures": """
            get_dimensions get_image_size get_num_channels get_num_frames get_size
        """,
        "stoker.transforms.v2.functional._points": """
            clamp_bounding_boxes clamp_keypoints convert_bounding_box_format sanitize_bounding_boxes sanitize_keypoints
        """,
        "stoker.transforms.v2.functional._registry": "register_kernel",
        "stoker.transforms.v2.functional._temporal": "uniform_temporal_subsample uniform_temporal_subsample_video",
        "stoker.transforms.v2.functional._variants": """
            affine_bounding_boxes affine_image affine_keypoints affine_mask affine_video center_crop_bounding_boxes
            center_crop_image center_crop_keypoints center_crop_mask center_crop_video crop_bounding_boxes crop_image
            crop_keypoints crop_mask crop_video elastic_bounding_boxes elastic_image elastic_keypoints elastic_mask
            elastic_video five_crop_image five_crop_video get_dimensions_image get_dimensions_video
            get_num_channels_image get_num_channels_video get_num_frames_video get_size_bounding_boxes get_size_image
            get_size_keypoints get_size_mask get_size_video horizontal_flip_bounding_boxes horizontal_flip_image
            horizontal_flip_keypoints horizontal_flip_mask horizontal_flip_video pad_bounding_boxes pad_image
            pad_keypoints pad_mask pad_video perspective_bounding_boxes perspective_image perspective_keypoints
            perspective_mask perspective_video resize_bounding_boxes resize_image resize_keypoints resize_mask
            resize_video resized_crop_bounding_boxes resized_crop_image resized_crop_keypoints resized_crop_mask
            resized_crop_video rotate_bounding_boxes rotate_image rotate_keypoints rotate_mask rotate_video
            ten_crop_image ten_crop_video vertical_flip_bounding_boxes vertical_flip_image vertical_flip_keypoints
            vertical_flip_mask vertical_flip_video
        """,
        "stoker.transforms.v2.functional._warping": "affine elastic perspective rotate",
    },
    "stoker.tv_tensors": {
        "stoker.tv_tensors._base": "TVTensor set_return_type",
        "stoker.tv_tensors._formats": "BoundingBoxFormat is_rotated_bounding_format",
        "stoker.tv_tensors._kinds": "BoundingBoxes Image KeyPoints Label Mask Video",
        "stoker.tv_tensors._wrapping": "wrap",
    },
}

# What was not exported under its own name, and what stands for it now: a path, or a tag of `stored_as`.
PRIVATE = {
    "stoker._capture.branching:ConditionError": "pipeline/condition-error",
    "stoker._core.batch:Batch": "types:SimpleNamespace",
    "stoker._core.errors:UnfitSampleError": "datasets/unfit-sample-error",
    "stoker._core.errors:UnreadableImageError": "datasets/unreadable-image-error",
    "stoker._core.ledger:Part": "pipeline/timed-part",
    "stoker._core.trades:Trades.chosen": "DataLoader/decoding-options",
    "stoker._io.clip_sources:Clips": "datasets/clip-numbers",
    "stoker._io.file_index:FileIndex": "datasets/file-index",
    "stoker._io.remote.faults:UnreachableError": "builtins:ConnectionError",
    "stoker._loading.state:State": "DataLoader/state",
    "stoker._operators.indexing:NewAxis": "pipeline/new-axis",
    "stoker._runtime.advice:Capacity": "pipeline/capacity",
    "stoker._runtime.external_step:NotFedError": "pipeline/not-fed-error",
    "stoker._runtime.stats:Stats": "pipeline/stats",
    "stoker._runtime.stats:Watch": "pipeline/timings",
    "stoker._user_code.arrays:WrongReturnError": "pipeline/wrong-return-error",
    "stoker._user_code.calls:WorkerDiedError": "pipeline/worker-died-error",
    # Cloudpickle stores the standard augmentations' code, and names the helpers that it calls.
    "stoker.auto_aug.augmentations:_moved": "stoker._frontends.dali.auto_aug.standard:_warp",
    "stoker.auto_aug.augmentations:_or_linear": "stoker._frontends.dali.auto_aug.standard:_default_to_linear",
    "stoker.auto_aug.core._augmentation:Augmentation": "stoker.auto_aug.core:_Augmentation",
    "stoker.datasets._video:_VideoFiles": "datasets/video-files",
    "stoker.datasets._video:_no_loader": "datasets/no-loader",
    "stoker.datasets._vision:StandardTransform": "datasets/standard-transform",
    "stoker.datasets._wrapping:_TypedCoco": "datasets/wrapped-coco",
    "stoker.datasets.folder:_Listing": "datasets/listing",
    "stoker.transforms._tracing.operators:Constant": "transforms/constant",
    "stoker.transforms.v2._labels:_find_labels": "transforms/find-labels",
    "stoker.transforms.v2._labels:_no_labels": "transforms/no-labels",
}
