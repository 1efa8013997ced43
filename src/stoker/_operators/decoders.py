from stoker._operators.declaration import operator


@operator("decoders.image")
def image():
    raise NotImplementedError


@operator("decoders.image_crop")
def image_crop():
    raise NotImplementedError


@operator("decoders.image_random_crop")
def image_random_crop():
    raise NotImplementedError


@operator("decoders.image_slice")
def image_slice():
    raise NotImplementedError


@operator("peek_image_shape")
def peek_image_shape():
    raise NotImplementedError
